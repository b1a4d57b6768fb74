// Tensors that are made from sizes, and changes of shape.

#include "Rules.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

#include <numeric>

using namespace mlir;
using namespace mlir::rnnexport;
using namespace mlir::rnnexport::stream;

namespace {
/// An op whose last operands are the dynamic sizes of its result.
struct Shaped {
  Shaped(const Planner &planner, Operation *op);

  /// Builds it with that size of the time axis, and that input if it has one.
  Value build(Emitter &e, Value input, OpFoldResult size) const;
  Untimed needs(const Planner &planner) const;

  Operation *op;
  RankedTensorType type;
  Sizes sizes;
  /// The axes whose sizes depend on the recording's length.
  SmallVector<int64_t> timeAxes;
};

/// The product of some sizes, of which so many are dynamic.
struct Volume {
  void multiply(int64_t size) {
    dynamic += ShapedType::isDynamic(size);
    fixed *= ShapedType::isDynamic(size) ? 1 : size;
  }

  int64_t fixed = 1, dynamic = 0;
};
} // namespace

Shaped::Shaped(const Planner &planner, Operation *op)
    : op(op), type(typeOf(op->getResult(0))),
      sizes(
          getMixedValues(type.getShape(),
                         op->getOperands().take_back(type.getNumDynamicDims()),
                         op->getContext())) {
  for (int64_t axis : llvm::seq(type.getRank()))
    if (planner.isLength(sizes[axis]))
      timeAxes.push_back(axis);
}

Untimed Shaped::needs(const Planner &planner) const {
  SmallVector<Value> others(
      op->getOperands().drop_back(type.getNumDynamicDims()));
  for (auto [axis, size] : llvm::enumerate(sizes))
    if (isa<Value>(size) && !llvm::is_contained(timeAxes, axis))
      others.push_back(cast<Value>(size));
  return planner.needs(others);
}

Value Shaped::build(Emitter &e, Value input, OpFoldResult size) const {
  Sizes own = e.untimed(sizes);
  for (int64_t axis : timeAxes)
    own[axis] = size;
  SmallVector<Value> operands = TensorBuilder::dynamicOf(own);
  if (input)
    operands.insert(operands.begin(), input);
  return static_cast<OpBuilder &>(e)
      .create(e.getLoc(), op->getName().getIdentifier(), operands,
              TensorBuilder::typeFor(own, type.getElementType()),
              op->getAttrs())
      ->getResult(0);
}

static void planGenerator(Planner &planner, const Shaped &shaped) {
  int64_t axis = shaped.timeAxes.front();
  Operation *op = shaped.op;
  Extent extent = planner.plan.extents.at(cast<Value>(shaped.sizes[axis]));
  auto iota = dyn_cast<rnnx::IotaOp>(op);
  bool counts = iota && iota.getAxisAttr().getInt() == axis;
  if (counts && !extent.factors.empty())
    return planner.refuse(op, "positions are counted along an axis that holds "
                              "both time and a batch");
  Flow flow = {shaped.type, axis, extent.count, extent.count};
  flow.fold.outerSizes = extent.factors;
  flow.kind = counts ? Flow::Kind::Synthetic : Flow::Kind::Uniform;
  flow.isPointwise = true;
  flow.produce = [=](Emitter &e, const Span &span) -> Value {
    Value input = isa<rnnx::IotaOp, tensor::EmptyOp>(op)
                      ? Value()
                      : e.untimed(op->getOperand(0));
    Value steps = shaped.build(e, input, span.size().folded());
    if (!counts || span.start.known() == 0)
      return steps;
    return arith::AddIOp::create(e, steps,
                                 e.filled(steps, span.start.folded()));
  };
  planner.bind(op->getResult(0),
               planner.add(std::move(flow), shaped.needs(planner)));
}

static void planSameSteps(Planner &planner, const Shaped &shaped,
                          Flow *source) {
  planner.bind(shaped.op->getResult(0),
               planner.pointwise(
                   source, shaped.type, shaped.timeAxes.front(),
                   shaped.needs(planner),
                   [=](Emitter &e, ArrayRef<Value> steps, OpFoldResult size) {
                     return shaped.build(e, steps.front(), size);
                   }));
}

/// Finds the fold and the length of a reshape's result, and how many of its
/// steps go with how many of the source's.
static std::optional<Rate> regroup(const Planner &planner, rnnx::ReshapeOp op,
                                   const Flow &source, const Extent &extent,
                                   Flow &result) {
  std::array<Volume, 2> before, after;
  SmallVector<int64_t> from(source.type.getShape()), to(result.type.getShape());
  if (std::optional<ArrayRef<int64_t>> same = op.getSameSizeAs())
    for (auto [axis, partner] : llvm::enumerate(*same))
      if (partner >= 0 && partner != source.axis &&
          (partner < source.axis) == (int64_t(axis) < result.axis))
        from[partner] = to[axis] = 1;
  for (auto [side, shape, time] :
       {std::tuple(0, from, source.axis), std::tuple(1, to, result.axis)})
    for (auto [axis, size] : llvm::enumerate(shape))
      if (int64_t(axis) != time)
        (int64_t(axis) < time ? before : after)[side].multiply(size);
  before[0].fixed *= source.fold.outer;
  before[0].dynamic += int64_t(source.fold.outerSizes.size());
  after[0].dynamic += int64_t(source.fold.innerSizes.size());
  if (before[0].fixed * before[1].fixed * after[0].fixed * after[1].fixed == 0)
    return std::nullopt;

  auto ratio = [](const Count &a, const Count &b) {
    return Rate{a.rate().gain * b.rate().steps, b.rate().gain * a.rate().steps};
  };
  Rate rate = {after[0].fixed, after[1].fixed},
       outer = {before[0].fixed, before[1].fixed};
  bool isBeforeStatic = before[0].dynamic + before[1].dynamic == 0;
  bool isAfterStatic = after[0].dynamic + after[1].dynamic == 0;
  if (!isBeforeStatic && !isAfterStatic)
    return std::nullopt;
  if (!isBeforeStatic)
    outer = ratio(extent.count * rate.steps, source.length * rate.gain);
  if (outer.steps == 0 || outer.gain == 0 || outer.gain % outer.steps != 0)
    return std::nullopt;
  result.fold.outer = outer.gain / outer.steps;
  (isBeforeStatic ? result.fold.innerSizes : result.fold.outerSizes) =
      extent.factors;
  result.length = extent.count.floorDiv(result.fold.outer);
  if (!isAfterStatic)
    rate = ratio(result.length, source.length);
  if (rate.gain <= 0 || rate.steps <= 0 ||
      !planner.agree(result.length * result.fold.outer, extent.count))
    return std::nullopt;
  int64_t common = std::gcd(rate.gain, rate.steps);
  return Rate{rate.gain / common, rate.steps / common};
}

static void planReshape(Planner &planner, const Shaped &shaped, Flow *source) {
  auto op = cast<rnnx::ReshapeOp>(shaped.op);
  int64_t axis = shaped.timeAxes.front();
  Flow flow = {shaped.type, axis, {}, {}, {source}};
  std::optional<Rate> found =
      regroup(planner, op, *source,
              planner.plan.extents.at(cast<Value>(shaped.sizes[axis])), flow);
  if (!found)
    return planner.refuse(op, "this reshape spreads time over axes whose sizes "
                              "are not known until the recording ends");
  Rate rate = *found;
  flow.isPointwise = rate.gain == 1 && rate.steps == 1;
  if (flow.isPointwise && flow.fold.isLike(source->fold))
    return planSameSteps(planner, shaped, source);
  flow.ready = source->ready.floorDiv(rate.steps) * rate.gain;
  if (source->isSynthetic() && (flow.fold.isPlain() || rate.gain == 1))
    flow.kind = Flow::Kind::Synthetic;
  flow.produce = [=, fold = flow.fold](Emitter &e, const Span &span) {
    Span groups = {span.start.floorDiv(rate.gain), span.end.ceilDiv(rate.gain)};
    bool isWhole =
        Span{groups.start * rate.gain, groups.end * rate.gain} == span;
    Value steps = shaped.build(
        e,
        e.read(source, {groups.start * rate.steps, groups.end * rate.steps},
               isWhole || rate.gain == 1 ? Outside::Never : Outside::Anything),
        e.extentOf(groups.size() * rate.gain, fold).folded());
    if (isWhole || !fold.isPlain())
      return steps;
    return e.slice(steps, axis,
                   (span.start - groups.start * rate.gain).folded(),
                   span.size().folded());
  };
  planner.bind(op, planner.add(std::move(flow), shaped.needs(planner)));
}

static void planCast(Planner &planner, tensor::CastOp op, Flow *source) {
  if (!isa<RankedTensorType>(op.getType()))
    return planner.refuse(op, "a tensor with no rank has no time axis");
  RankedTensorType type = typeOf(op);
  planner.bind(op,
               planner.pointwise(
                   source, type, source->axis, {},
                   [=](Emitter &e, ArrayRef<Value> steps, OpFoldResult size) {
                     return e.castTo(resized(type, source->axis, size),
                                     steps.front());
                   }));
}

bool stream::planShape(Planner &planner, Operation *op) {
  Flow *source =
      op->getNumOperands() ? planner.flowOf(op->getOperand(0)) : nullptr;
  if (auto cast = dyn_cast<tensor::CastOp>(op)) {
    planCast(planner, cast, source);
    return true;
  }
  if (!isa<tensor::EmptyOp, tensor::SplatOp, rnnx::IotaOp, rnnx::BroadcastOp,
           rnnx::ReshapeOp>(op))
    return false;
  Shaped shaped(planner, op);
  std::optional<int64_t> steps =
      source ? source->length.eventual() : std::nullopt;
  if (shaped.timeAxes.empty() && steps && planner.agree(source->length, *steps))
    planner.bindWhole(
        op->getResult(0), source, *steps, [=](Emitter &e, Value whole) {
          return e.castTo(shaped.type, shaped.build(e, whole, nullptr));
        });
  else if (shaped.timeAxes.empty() && !source)
    planner.planUntimed(op);
  else if (shaped.timeAxes.size() > 1)
    planner.refuse(op, "each step meets every other here, as in attention, so "
                       "the past would have to be kept whole");
  else if (shaped.timeAxes.empty() || (isa<rnnx::ReshapeOp>(op) && !source))
    planner.refuse(op,
                   "a size here depends both on time and on something else");
  else if (!source)
    planGenerator(planner, shaped);
  else if (isa<rnnx::ReshapeOp>(op))
    planReshape(planner, shaped, source);
  else
    planSameSteps(planner, shaped, source);
  return true;
}
