// Slices, pads and joins. What each does to the other axes is taken apart from
// what it does along time.

#include "Rules.h"

#include "Support/Index.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::rnnexport;
using namespace mlir::rnnexport::stream;

constexpr StringLiteral kUnknownPosition =
    "a position along time depends on something other than the recording's "
    "length, or on how floats round it. "
    "Round up with integers: -(-length // 3)";

namespace {
/// The part of a tensor that a slice or an element covers.
struct Place {
  explicit Place(Operation *op);
  Place(ValueRange indices, Builder builder);

  /// The ranges of the other axes, with all of `size` along time.
  SmallVector<Range> across(Emitter &e, int64_t time, OpFoldResult size) const;
  Untimed needsAcross(const Planner &planner, int64_t time) const;
  bool coversAllAcross(RankedTensorType type, int64_t time) const;
  RankedTensorType fullType(Type element) const;
  /// Where an axis lies once the dropped ones are gone.
  int64_t kept(int64_t axis) const;

  SmallVector<Range> ranges;
  llvm::SmallBitVector dropped;
};
} // namespace

Place::Place(ValueRange indices, Builder builder)
    : dropped(indices.size(), true) {
  for (Value index : indices)
    ranges.push_back({index, builder.getIndexAttr(1), builder.getIndexAttr(1)});
}

Place::Place(Operation *op)
    : Place(isa<tensor::ExtractOp>(op)  ? op->getOperands().drop_front()
            : isa<tensor::InsertOp>(op) ? op->getOperands().drop_front(2)
                                        : op->getOperands().take_front(0),
            Builder(op)) {
  auto slice = dyn_cast<OffsetSizeAndStrideOpInterface>(op);
  if (!slice)
    return;
  for (auto [offset, size, stride] :
       llvm::zip(slice.getMixedOffsets(), slice.getMixedSizes(),
                 slice.getMixedStrides()))
    ranges.push_back({offset, size, stride});
  dropped = isa<tensor::ExtractSliceOp>(op)
                ? cast<tensor::ExtractSliceOp>(op).getDroppedDims()
                : cast<tensor::InsertSliceOp>(op).getDroppedDims();
}

SmallVector<Range> Place::across(Emitter &e, int64_t time,
                                 OpFoldResult size) const {
  auto own = llvm::map_to_vector(ranges, [&](const Range &range) {
    return Range{e.untimed(range.offset), e.untimed(range.size),
                 e.untimed(range.stride)};
  });
  own[time] = {e.getIndexAttr(0), size, e.getIndexAttr(1)};
  return own;
}

Untimed Place::needsAcross(const Planner &planner, int64_t time) const {
  SmallVector<Value> values;
  for (auto [axis, range] : llvm::enumerate(ranges))
    for (OpFoldResult part : {range.offset, range.size, range.stride})
      if (int64_t(axis) != time && isa<Value>(part))
        values.push_back(cast<Value>(part));
  return planner.needs(values);
}

bool Place::coversAllAcross(RankedTensorType type, int64_t time) const {
  return llvm::all_of(llvm::seq(type.getRank()), [&](int64_t axis) {
    return axis == time ||
           getConstantIntValue(ranges[axis].size) == type.getDimSize(axis);
  });
}

RankedTensorType Place::fullType(Type element) const {
  return TensorBuilder::typeFor(
      llvm::map_to_vector(ranges, std::mem_fn(&Range::size)), element);
}

int64_t Place::kept(int64_t axis) const {
  return llvm::count_if(llvm::seq(axis),
                        [&](int64_t k) { return !dropped[k]; });
}

static Value dropAxes(Emitter &e, Value tensor,
                      const llvm::SmallBitVector &dropped) {
  for (int64_t axis : llvm::reverse(llvm::seq<int64_t>(dropped.size())))
    if (dropped[axis])
      tensor = e.reshape(tensor, axis, 1, {});
  return tensor;
}

static Value restoreAxes(Emitter &e, Value tensor,
                         const llvm::SmallBitVector &dropped) {
  if (!isa<RankedTensorType>(tensor.getType()))
    tensor = e.splat(tensor, {});
  for (unsigned axis : dropped.set_bits())
    tensor = e.withUnitAxis(tensor, axis);
  return tensor;
}

static bool coversAllTime(const Planner &planner, const Range &range,
                          const Flow &flow) {
  std::optional<Extent> size = planner.extentOf(range.size);
  return size && isa<Value>(range.size) &&
         planner.agree(planner.countOf(range.offset), 0) &&
         isOneInteger(range.stride) &&
         size->factors.size() ==
             flow.fold.outerSizes.size() + flow.fold.innerSizes.size() &&
         planner.agree(size->count, flow.length * flow.fold.outer);
}

/// A step that is counted from the end has the value of the newest one so far.
static void
planLastSteps(Planner &planner, Value result, Flow *source, const Count &offset,
              int64_t size, int64_t distance,
              const std::function<Value(Emitter &, Value)> &finish) {
  planner.plan.untimed[result] = planner.summaryOf(
      source,
      "the last steps are known only when the recording ends, but other "
      "steps depend on them");
  planner.addStep([=](Emitter &e) {
    Position start =
        e.isFlush() ? e.final(offset) : e.spanOf(source).end - distance;
    e.define(result,
             finish(e, e.read(source, {start, start + size}, Outside::Zeros)));
  });
}

/// A slice of a table that is as long as the recording.
static Flow *flowOfTable(Planner &planner, Operation *op, const Place &place) {
  auto isTime = [&](const Range &range) {
    return planner.isLength(range.size);
  };
  int64_t axis = llvm::find_if(place.ranges, isTime) - place.ranges.begin();
  std::optional<int64_t> size = llvm::count_if(place.ranges, isTime) == 1
                                    ? fixedSize(op->getOperand(0), axis)
                                    : std::nullopt;
  if (!size) {
    planner.refuse(
        op, "the size of this slice depends on how long the recording is");
    return nullptr;
  }
  // The limit on the recording's length keeps the slice within its table.
  const Range &along = place.ranges[axis];
  Count end =
      planner.countOf(along.offset) +
      (planner.countOf(along.size) - 1) * planner.countOf(along.stride) + 1;
  return flowOfBlock(planner, op->getOperand(0), axis,
                     end.grows() ? end : *size);
}

static void planRead(Planner &planner, Operation *op) {
  Place place(op);
  Value result = op->getResult(0);
  Flow *flow = planner.flowOf(op->getOperand(0));
  if (!flow && llvm::none_of(place.ranges, [&](const Range &range) {
        return planner.isLength(range.size);
      }))
    return planner.planUntimed(op);
  if (!flow && !(flow = flowOfTable(planner, op, place)))
    return;
  int64_t time = flow->axis;
  const Range &along = place.ranges[time];
  auto cutAcross = [&] {
    if (!place.coversAllAcross(flow->type, time))
      flow = planner.pointwise(
          flow, place.fullType(flow->type.getElementType()), time,
          place.needsAcross(planner, time),
          [=](Emitter &e, ArrayRef<Value> steps, OpFoldResult size) {
            return e.slice(steps.front(), place.across(e, time, size));
          });
  };
  auto finish = [=](Emitter &e, Value steps) -> Value {
    steps = dropAxes(e, steps, place.dropped);
    if (isa<tensor::ExtractOp>(op))
      return tensor::ExtractOp::create(e, steps, ValueRange());
    return e.castTo(result.getType(), steps);
  };

  if (coversAllTime(planner, along, *flow)) {
    cutAcross();
  } else {
    Count offset = planner.countOf(along.offset),
          size = planner.countOf(along.size);
    int64_t stride = planner.countOf(along.stride).eventual().value_or(0);
    if (!requirePlain(planner, op, flow))
      return;
    if (!offset || !size || stride <= 0)
      return planner.refuse(op, kUnknownPosition);
    cutAcross();
    std::optional<int64_t> steps = getConstantIntValue(along.size);
    std::optional<int64_t> distance = (flow->length - offset).eventual();
    if (steps && distance && stride == 1 && !offset.eventual() &&
        !planner.context.isAcross && isa<Attribute>(along.size))
      return planLastSteps(planner, result, flow, offset, *steps, *distance,
                           finish);
    flow = sliced(planner, flow, offset, size, stride);
    if (isa<Attribute>(along.size))
      return planner.bindWhole(result, flow, *steps, finish);
  }
  if (place.dropped.any())
    flow =
        planner.pointwise(flow, typeOf(result), place.kept(time), {},
                          [=](Emitter &e, ArrayRef<Value> steps, OpFoldResult) {
                            return dropAxes(e, steps.front(), place.dropped);
                          });
  planner.bind(result, flow);
}

/// What an op writes, as a flow with the axes of what it writes to.
static Flow *flowOfPiece(Planner &planner, Operation *op, const Place &place,
                         const Flow &whole) {
  Value piece = op->getOperand(0);
  int64_t time = whole.axis;
  RankedTensorType type = place.fullType(whole.type.getElementType());
  if (Flow *flow = planner.flowOf(piece)) {
    if (place.dropped[time] || flow->axis != place.kept(time))
      return nullptr;
    return place.dropped.none()
               ? flow
               : planner.pointwise(
                     flow, type, time, {},
                     [=](Emitter &e, ArrayRef<Value> steps, OpFoldResult) {
                       return restoreAxes(e, steps.front(), place.dropped);
                     });
  }
  Count steps = planner.countOf(place.ranges[time].size);
  if (!steps.constant())
    return nullptr;
  Flow flow = {type, time, steps, steps};
  flow.kind = Flow::Kind::Synthetic;
  flow.produce = [=](Emitter &e, const Span &span) {
    return e.slice(restoreAxes(e, e.untimed(piece), place.dropped), time,
                   span.start.folded(), span.size().folded());
  };
  return planner.add(std::move(flow), planner.needs(piece));
}

static void planWrite(Planner &planner, Operation *op) {
  Place place(op);
  Flow *whole = planner.flowOf(op->getOperand(1));
  if (!whole && !planner.flowOf(op->getOperand(0)))
    return planner.planUntimed(op);
  Flow *piece = whole ? flowOfPiece(planner, op, place, *whole) : nullptr;
  if (!piece)
    return planner.refuse(op,
                          "steps are written into an axis that is not time");
  int64_t time = whole->axis;
  const Range &along = place.ranges[time];
  Untimed needs = place.needsAcross(planner, time);
  if (coversAllTime(planner, along, *whole))
    return planner.bind(
        op->getResult(0),
        planner.pointwise(
            {piece, whole}, whole->type, time, needs,
            [=](Emitter &e, ArrayRef<Value> steps, OpFoldResult size) {
              return e.insert(steps[0], steps[1], place.across(e, time, size));
            }));
  Count offset = planner.countOf(along.offset);
  int64_t stride = planner.countOf(along.stride).eventual().value_or(0);
  if (!requirePlain(planner, op, {piece, whole}))
    return;
  if (!offset || stride <= 0 || needs.from != 0)
    return planner.refuse(op, kUnknownPosition);
  planner.bind(
      op->getResult(0),
      inserted(planner, piece, whole, offset, stride, [=](Emitter &e, Value) {
        return place.across(e, time, nullptr);
      }));
}

static Value padAcross(Emitter &e, rnnx::PadOp op, Value steps, int64_t time,
                       OpFoldResult size) {
  IRMapping operands = e.operandsOf(op);
  operands.map(op.getInput(), steps);
  auto copy = cast<rnnx::PadOp>(e.clone(*op, operands));
  e.setInsertionPoint(copy);
  Value none = e.index(0);
  e.setInsertionPointAfter(copy);
  copy.getLowMutable()[time].set(none);
  copy.getHighMutable()[time].set(none);
  copy.getResult().setType(resized(op.getType(), time, size));
  return copy;
}

static void planPad(Planner &planner, rnnx::PadOp op) {
  Flow *flow = planner.flowOf(op.getInput());
  if (!flow)
    return planner.refuse(
        op, "the padding here depends on how long the recording is");
  int64_t time = flow->axis;
  Count low = planner.countOf(op.getLow()[time]),
        high = planner.countOf(op.getHigh()[time]);
  if (!low || !high)
    return planner.refuse(op, kUnknownPosition);
  SmallVector<Value> others;
  for (ValueRange amounts : {op.getLow(), op.getHigh()})
    for (auto [axis, amount] : llvm::enumerate(amounts))
      if (int64_t(axis) != time && !isZeroInteger(amount))
        others.push_back(amount);
  if (!others.empty()) {
    if (op.getValue())
      others.push_back(op.getValue());
    flow = planner.pointwise(
        flow, op.getType(), time, planner.needs(others),
        [=](Emitter &e, ArrayRef<Value> steps, OpFoldResult size) {
          return padAcross(e, op, steps.front(), time, size);
        });
  }
  if (!(low == 0 && high == 0)) {
    if (!requirePlain(planner, op, flow))
      return;
    flow = padded(planner, flow, low.max(0), high.max(0), op.getMode(),
                  op.getValue());
  }
  planner.bind(op, flow);
}

static bool planJoin(Planner &planner, tensor::ConcatOp op) {
  int64_t axis = op.getDimAttr().getInt();
  SmallVector<Flow *> pieces = planner.flowsIn(op.getInputs());
  if (llvm::any_of(pieces, [&](Flow *flow) { return flow->axis != axis; }))
    return false;
  if (!requirePlain(planner, op, pieces))
    return true;
  pieces.clear();
  for (Value input : op.getInputs()) {
    std::optional<int64_t> steps = fixedSize(input, axis);
    if (!planner.flowOf(input) && !steps) {
      planner.refuse(op, "a piece of this join has a size along time that only "
                         "the call decides. Fix that size");
      return true;
    }
    pieces.push_back(planner.flowOf(input)
                         ? planner.flowOf(input)
                         : flowOfBlock(planner, input, axis, *steps));
  }
  planner.bind(op, joined(planner, pieces, op.getType()));
  return true;
}

/// A few steps at either end can be reversed, as padding by hand does.
static bool planReversal(Planner &planner, rnnx::ReverseOp op) {
  Flow *source = planner.flowOf(op.getInput());
  if (!source->length.eventual() || !source->fold.isPlain() ||
      !llvm::is_contained(op.getAxes(), source->axis))
    return false;
  Flow flow = {
      op.getType(), source->axis, source->length, source->length, {source}};
  flow.produce = [=](Emitter &e, const Span &span) mutable {
    Value whole = e.read(source, {e.constant(0), e.final(source->length)},
                         Outside::Zeros);
    return e.slice(
        rnnx::ReverseOp::create(e, whole.getType(), whole, op.getAxes()),
        source->axis, span.start.folded(), span.size().folded());
  };
  planner.bind(
      op, planner.add(std::move(flow),
                      planner.summaryOf(source, "a reversal over time needs "
                                                "the end of the recording")));
  return true;
}

bool stream::planCut(Planner &planner, Operation *op) {
  if (isa<tensor::ExtractSliceOp, tensor::ExtractOp>(op))
    planRead(planner, op);
  else if (isa<tensor::InsertSliceOp, tensor::InsertOp>(op))
    planWrite(planner, op);
  else if (auto pad = dyn_cast<rnnx::PadOp>(op))
    planPad(planner, pad);
  else if (auto join = dyn_cast<tensor::ConcatOp>(op))
    return planJoin(planner, join);
  else
    return isa<rnnx::ReverseOp>(op) &&
           planReversal(planner, cast<rnnx::ReverseOp>(op));
  return true;
}
