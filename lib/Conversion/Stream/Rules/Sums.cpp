// Reductions and running sums over time, which keep their value so far.

#include "Rules.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace mlir::rnnexport;
using namespace mlir::rnnexport::stream;
using rnnx::Combiner;

constexpr StringLiteral kNeedsAll =
    "a reduction over time is known only when the recording ends, but other "
    "steps depend on it. A running one, such as cumsum, would stream";

/// A float sum of hours of steps needs more digits than its terms have.
static Type accumulatorFor(Type element, Combiner combiner) {
  return isa<FloatType>(element) &&
                 (combiner == Combiner::Add || combiner == Combiner::Mul)
             ? Float64Type::get(element.getContext())
             : element;
}

static Value neutralFor(Emitter &e, Type element, Combiner combiner,
                        bool isUnsigned) {
  using Kind = arith::AtomicRMWKind;
  bool isFloat = isa<FloatType>(element);
  isUnsigned |= element.isInteger(1);
  Kind kind = isFloat ? Kind::addf : Kind::addi;
  if (combiner == Combiner::Mul)
    kind = isFloat ? Kind::mulf : Kind::muli;
  if (combiner == Combiner::Max)
    kind = isFloat ? Kind::maximumf : isUnsigned ? Kind::maxu : Kind::maxs;
  if (combiner == Combiner::Min)
    kind = isFloat ? Kind::minimumf : isUnsigned ? Kind::minu : Kind::mins;
  return arith::getIdentityValue(kind, element, e, e.getLoc());
}

/// The steps, after one that stands for all those before.
static Value afterCarried(Emitter &e, const Slot *slot, const Span &span,
                          Value steps, int64_t axis, Value neutral) {
  Value none = e.splat(neutral, e.sizesOf(steps, axis, e.getIndexAttr(1)));
  return e.concat({e.carried(slot, span.start, none), steps}, axis);
}

/// `part` gives what a chunk adds, in the accumulator's type.
static void
planTotal(Planner &planner, Value result, Flow *steps, Combiner combiner,
          bool isUnsigned,
          std::function<Value(Emitter &, const Span &, Type)> part) {
  RankedTensorType type = typeOf(result);
  Type wide = accumulatorFor(type.getElementType(), combiner);
  Slot *slot = planner.addSlot(
      "total",
      RankedTensorType(
          RankedTensorType::Builder(type.clone(wide)).insertDim(1, 0)));
  planner.plan.untimed[result] = planner.summaryOf(steps, kNeedsAll);
  planner.addStep([=, part = std::move(part)](Emitter &e) {
    Span span = e.spanOf(steps);
    Value both =
        afterCarried(e, slot, span, e.withUnitAxis(part(e, span, wide), 0), 0,
                     neutralFor(e, wide, combiner, isUnsigned));
    Value total = e.reduce(both, 0, combiner, isUnsigned);
    e.keep(slot, e.withUnitAxis(total, 0));
    e.define(result, e.castTo(type, e.convert(total, type.getElementType())));
  });
}

static void planReduction(Planner &planner, rnnx::ReduceOp op, Flow *source) {
  planTotal(planner, op, source, op.getCombiner(), op.getIsUnsigned(),
            [=](Emitter &e, const Span &span, Type wide) mutable {
              return rnnx::ReduceOp::create(
                  e, op.getType().clone(wide),
                  e.convert(e.read(source, span), wide), op.getCombiner(),
                  op.getAxes(), op.getIsUnsigned());
            });
}

static void planProduct(Planner &planner, rnnx::MatmulOp op, Flow *lhs,
                        Flow *rhs) {
  Flow both = planner.align({lhs, rhs}, lhs->type, lhs->axis);
  both.length = both.length * planner.context.isActive;
  both.ready = planner.limited(both.ready, both.length, both.from);
  both.kind = Flow::Kind::Computed;
  Flow *steps = planner.add(std::move(both));
  planTotal(planner, op, steps, Combiner::Add, false,
            [=](Emitter &e, const Span &span, Type wide) mutable {
              return e.convert(
                  rnnx::MatmulOp::create(e, op.getType(),
                                         e.readAs(lhs, span, steps->fold),
                                         e.readAs(rhs, span, steps->fold),
                                         Value(), op.getTransposeRhs()),
                  wide);
            });
}

static void planBestPosition(Planner &planner, rnnx::ArgReduceOp op,
                             Flow *source) {
  int64_t axis = source->axis;
  Slot *best =
      planner.addSlot("best", source->typeWith(Builder(op).getIndexAttr(1)));
  Slot *where = planner.addSlot("best_step", op.getType());
  planner.plan.untimed[op] = planner.summaryOf(source, kNeedsAll);
  planner.addStep([=](Emitter &e) mutable {
    Span span = e.spanOf(source);
    Value all = afterCarried(e, best, span, e.read(source, span), axis,
                             neutralFor(e, source->type.getElementType(),
                                        op.getCombiner(), op.getIsUnsigned()));
    Value found = rnnx::ArgReduceOp::create(
        e, op.getType(), all, op.getCombiner(), axis, op.getIsUnsigned());
    Value zeros = e.filled(found, e.getIndexAttr(0));
    Value position = arith::SelectOp::create(
        e, arith::CmpIOp::create(e, arith::CmpIPredicate::eq, found, zeros),
        e.castTo(op.getType(), e.carried(where, span.start, zeros)),
        arith::AddIOp::create(e, found,
                              e.filled(found, (span.start - 1).folded())));
    e.keep(best, e.withUnitAxis(
                     e.reduce(all, axis, op.getCombiner(), op.getIsUnsigned()),
                     axis));
    e.keep(where, position);
    e.define(op, position);
  });
}

static void planRunningSum(Planner &planner, rnnx::CumulateOp op,
                           Flow *source) {
  int64_t axis = source->axis;
  Type element = source->type.getElementType();
  Type wide = accumulatorFor(element, op.getCombiner());
  Slot *slot = planner.addSlot(
      "total", source->typeWith(Builder(op).getIndexAttr(1)).clone(wide));
  Count length = source->length * planner.context.isActive;
  Flow *flow = planner.add({op.getType(),
                            axis,
                            length,
                            planner.limited(source->ready, length),
                            {source}});
  planner.addStep([=](Emitter &e) mutable {
    Span span = e.spanOf(flow);
    Value all = afterCarried(
        e, slot, span, e.convert(e.read(source, span), wide), axis,
        neutralFor(e, wide, op.getLog() ? Combiner::Max : op.getCombiner(),
                   op.getIsUnsigned()));
    Value sums =
        rnnx::CumulateOp::create(e, all.getType(), all, op.getCombiner(), axis,
                                 op.getIsUnsigned(), op.getLog());
    OpFoldResult one = e.getIndexAttr(1), size = span.size().folded();
    e.keep(slot, e.slice(sums, axis, size, one));
    e.give(flow, span, e.convert(e.slice(sums, axis, one, size), element));
  });
  planner.bind(op, flow);
}

bool stream::planSum(Planner &planner, Operation *op) {
  Flow *source = planner.flowOf(op->getOperand(0));
  if (!source)
    return false;
  if (auto sum = dyn_cast<rnnx::ReduceOp>(op)) {
    if (!llvm::is_contained(sum.getAxes(), source->axis))
      return false;
    if (!source->isSynthetic() || !(source->length - source->ready).grows())
      planReduction(planner, sum, source);
    else
      planner.report(source->blame);
    return true;
  }
  if (auto product = dyn_cast<rnnx::MatmulOp>(op)) {
    Flow *rhs = planner.flowOf(product.getRhs());
    if (!rhs || product.getBias() ||
        source->axis != source->type.getRank() - 1 ||
        rhs->axis != rhs->type.getRank() - (product.getTransposeRhs() ? 1 : 2))
      return false;
    planProduct(planner, product, source, rhs);
    return true;
  }
  if (!isa<rnnx::ArgReduceOp, rnnx::CumulateOp>(op) ||
      op->getAttrOfType<IntegerAttr>("axis").getInt() != source->axis)
    return false;
  if (!requirePlain(planner, op, source))
    return true;
  if (auto sums = dyn_cast<rnnx::CumulateOp>(op))
    planRunningSum(planner, sums, source);
  else
    planBestPosition(planner, cast<rnnx::ArgReduceOp>(op), source);
  return true;
}
