// Ops whose steps read or write a moving part of another tensor's.

#include "Rules.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace mlir::rnnexport;
using namespace mlir::rnnexport::stream;

/// The index tensor that addresses the time axis of an op's input, or null.
template <typename OpT>
static Value timeIndices(OpT op, const Flow *input) {
  int64_t position = input ? input->axis - op.getAxisAttr().getInt() : -1;
  return position >= 0 && position < int64_t(op.getIndices().size())
             ? op.getIndices()[position]
             : Value();
}

static std::optional<Reach> reachOf(Planner &planner, Value indices) {
  Flow *flow = planner.flowOf(indices);
  std::optional<Reach> reach =
      flow ? planner.reaches.of(indices, flow->length) : std::nullopt;
  if (!reach || !flow->isSynthetic() || !reach->isPosition() ||
      !reach->upper.grows() || !reach->lower.grows())
    return std::nullopt;
  return reach;
}

/// Indices of those steps, counted from `origin`.
static Value relativeIndices(Emitter &e, Flow *indices, const Reach &reach,
                             const Span &span, const Position &origin) {
  // These are then constants for a frame.
  Position skipped = reach.isSteady ? span.start : e.constant(0);
  Value positions = e.read(indices, span - skipped);
  Position shift = origin - skipped * reach.lower.rate().gain;
  return e.createOrFold<arith::SubIOp>(positions,
                                       e.filled(positions, shift.folded()));
}

static void planGather(Planner &planner, rnnx::GatherOp op, Value along) {
  Flow *source = planner.flowOf(op.getInput()),
       *indices = planner.flowOf(along);
  SmallVector<Flow *> all = planner.flowsIn(op.getIndices());
  std::optional<Reach> reach = reachOf(planner, along);
  if (!reach || all.size() != op.getIndices().size())
    return indices && indices->blame.place
               ? planner.refuse(op,
                                "the positions that are read here depend on "
                                "how long the recording is")
               : planner.refuse(op, "the positions that are read here do not "
                                    "move forward with time at a fixed rate");
  Flow flow = planner.align(all, op.getType(),
                            op.getAxisAttr().getInt() + indices->axis);
  if (!requirePlain(planner, op, {source, indices}))
    return;
  flow.ready = flow.ready.min(countWithin(reach->upper, source->ready - 1));
  flow.sources.push_back(source);
  flow.isPointwise =
      reach->isSteady && reach->isExact() && reach->lower == Count::identity();
  if (!source->isSynthetic())
    flow.kind = Flow::Kind::Computed;
  Line first = Line::below(reach->lower), last = Line::above(reach->upper);
  flow.produce = [=, reach = *reach](Emitter &e, const Span &span) mutable {
    Span window = {first.at(span.start) - reach.slack,
                   last.at(span.end - 1) + 1};
    if (!reach.isSteady)
      window.end =
          window.end.max(last.floor + 1) + (e.isFlush() ? reach.slack : 0);
    Value steps = e.read(source, window,
                         reach.isSteady && reach.isExact() ? Outside::Never
                                                           : Outside::Anything);
    auto positions =
        llvm::map_to_vector(op.getIndices(), [&](Value each) -> Value {
          if (each != along)
            return e.read(e.plan.flowOf.at(each), span);
          Value own = relativeIndices(e, indices, reach, span, window.start);
          if (reach.isSteady)
            return own;
          own = arith::MinSIOp::create(
              e, own, e.filled(own, (window.size() - 1).folded()));
          return arith::MaxSIOp::create(e, own,
                                        e.filled(own, e.getIndexAttr(0)));
        });
    return rnnx::GatherOp::create(
        e,
        resized(op.getType(), op.getAxisAttr().getInt() + indices->axis,
                span.size().folded()),
        steps, positions, op.getAxis());
  };
  planner.bind(op, planner.add(std::move(flow)));
}

/// Each step of the result is made from all the updates that reach it.
static void planScatter(Planner &planner, rnnx::ScatterOp op, Value along) {
  Flow *whole = planner.flowOf(op.getInput()), *indices = planner.flowOf(along);
  Flow *updates = planner.flowOf(op.getUpdates());
  SmallVector<Flow *> all = planner.flowsIn(op->getOperands().drop_front());
  std::optional<Reach> reach = reachOf(planner, along);
  if (!reach || !reach->isSteady || all.size() + 1 != op->getNumOperands() ||
      updates->axis != op.getAxisAttr().getInt() + indices->axis)
    return planner.refuse(op, "the positions that are written here do not move "
                              "forward with time at a fixed rate");
  if (!requirePlain(planner, op, {whole, updates, indices}))
    return;
  Flow flow = planner.align(all, op.getType(), whole->axis);
  int64_t stride = reach->lower.rate().gain;
  int64_t low = reach->lower.at(0), high = reach->upper.at(0);
  Count count = flow.length;
  flow.ready = whole->ready.min(flow.ready * stride + low);
  flow.length = whole->length;
  flow.sources.push_back(whole);
  flow.isPointwise =
      stride == 1 && low == 0 && high == 0 && planner.agree(count, flow.length);
  if (!whole->isSynthetic())
    flow.kind = Flow::Kind::Computed;
  flow.produce = [=, reach = *reach, isPointwise = flow.isPointwise](
                     Emitter &e, const Span &span) mutable {
    Span rows = span, canvas = span;
    if (!isPointwise) {
      rows = {(span.start - high).ceilDiv(stride).max(0),
              (span.end - low).ceilDiv(stride)};
      if (e.isFlush() || count.eventual())
        rows.end = rows.end.min(e.final(count));
      canvas = {span.start - (high - low), span.end + (high - low)};
    }
    Value steps = e.read(whole, span);
    OpFoldResult margin = e.getIndexAttr(high - low);
    steps = e.pad(steps, whole->axis, margin, margin,
                  e.zero(whole->type.getElementType()));
    auto positions = llvm::map_to_vector(op.getIndices(), [&](Value each) {
      return each == along
                 ? relativeIndices(e, indices, reach, rows, canvas.start)
                 : e.read(e.plan.flowOf.at(each), rows);
    });
    Value written = rnnx::ScatterOp::create(
        e, steps.getType(), steps, e.read(updates, rows), positions,
        op.getAxisAttr(), op.getCombinerAttr(), op.getIsUnsignedAttr());
    return e.slice(written, whole->axis, margin, span.size().folded());
  };
  planner.bind(op, planner.add(std::move(flow)));
}

/// A step of the input finishes one stride of the result.
static void planTransposedConvolution(Planner &planner,
                                      rnnx::ConvTransposeOp op, Flow *source) {
  if (!requirePlain(planner, op, source))
    return;
  int64_t axis = source->axis, stride = op.getStrides()[axis - 2];
  int64_t reach = (op.getWeights().getType().getDimSize(axis) - 1) *
                      op.getDilations()[axis - 2] +
                  1;
  int64_t earlier = llvm::divideCeilSigned(reach, stride) - 1;
  Flow flow = {op.getType(),
               axis,
               source->length.atLeast(1) *
                   ((source->length - 1) * stride + reach),
               source->ready * stride,
               {source}};
  flow.produce = [=](Emitter &e, const Span &span) mutable {
    Span groups = {span.start.floorDiv(stride), span.end.ceilDiv(stride)};
    e.prefersChannelsLast(source);
    Value steps =
        e.read(source, {groups.start - earlier, groups.end + (reach < stride)},
               Outside::Zeros);
    IRMapping operands = e.operandsOf(op);
    operands.map(op.getInput(), steps);
    Value all = e.clone(*op, operands)->getResult(0);
    Position count = groups.size() + (earlier + (reach < stride));
    all.setType(
        resized(op.getType(), axis, ((count - 1) * stride + reach).folded()));
    return e.slice(
        all, axis,
        (span.start - groups.start * stride + earlier * stride).folded(),
        span.size().folded());
  };
  planner.bind(op,
               planner.add(std::move(flow), planner.needs(op->getOperands())));
}

bool stream::planWindow(Planner &planner, Operation *op) {
  Flow *source = planner.flowOf(op->getOperand(0));
  if (auto gather = dyn_cast<rnnx::GatherOp>(op))
    if (Value along = timeIndices(gather, source))
      return planGather(planner, gather, along), true;
  if (auto scatter = dyn_cast<rnnx::ScatterOp>(op))
    if (Value along = timeIndices(scatter, source))
      return planScatter(planner, scatter, along), true;
  auto convolution = dyn_cast<rnnx::ConvTransposeOp>(op);
  if (!convolution || !source || source->axis < 2 ||
      planner.flowsIn(op->getOperands()).size() > 1)
    return false;
  planTransposedConvolution(planner, convolution, source);
  return true;
}
