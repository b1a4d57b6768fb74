#include "Emitter.h"

#include "rnnexport/Dialect/RNNExport/IR/Utils.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;
using namespace mlir::rnnexport;
using namespace mlir::rnnexport::stream;

RankedTensorType Flow::typeWith(OpFoldResult size) const {
  return resized(type, axis, size);
}

Emitter::Emitter(const Plan &plan, Memory &memory, Mode mode,
                 const OpBuilder &builder, Value before, Value after)
    : TensorBuilder(before.getLoc(), builder), plan(plan), mode(mode),
      clock(mode == Mode::Frame ? Clock(*this, before, after, memory.frame)
                                : Clock(*this, before, after)),
      memory(memory),
      leastValid(plan.isValid
                     .select(Count::identity().min(plan.isValid.settled() +
                                                   plan.isValid.rate().steps),
                             kHorizon)
                     .least()
                     .value_or(0)),
      scopes(1) {}

Span Emitter::spanOf(const Count &ready, const Count &length) {
  if (!isFlush())
    return {clock.before(ready), clock.after(ready)};
  // A length that the source refuses gives no steps on its way to that check.
  Position start = clock.before(ready);
  return {start,
          clock.before(plan.isValid).select(clock.before(length), start)};
}

Position Emitter::final(const Count &count) {
  return isFlush() ? clock.before(count) : constant(count.tail().at(0));
}

Position Emitter::extentOf(const Position &steps, const Fold &fold) {
  Position extent = steps * fold.outer;
  for (Value size : llvm::concat<const Value>(fold.outerSizes, fold.innerSizes))
    extent = extent * clock.opaque(untimed(size));
  return extent;
}

Value Emitter::find(Flow *flow, const Span &span) const {
  for (const Scope &scope : scopes)
    if (auto found = scope.steps.find(flow); found != scope.steps.end())
      for (const auto &[other, steps] : found->second)
        if (other == span)
          return steps;
  return nullptr;
}

void Emitter::give(Flow *flow, const Span &span, Value steps) {
  Position size = flow->kind == Flow::Kind::Uniform
                      ? span.size()
                      : extentOf(span.size(), flow->fold);
  scopes.back().steps[flow].emplace_back(
      span, castTo(flow->typeWith(size.folded()), steps));
}

Value Emitter::produce(Flow *flow, const Span &span) {
  if (Value steps = find(flow, span))
    return steps;
  RankedTensorType none = flow->typeWith(getIndexAttr(0));
  Location outer = getLoc();
  setLoc(flow->place);
  if (span.size().known() == 0 && none.hasStaticShape())
    give(flow, span, tensor::EmptyOp::create(*this, none, ValueRange()));
  else
    give(flow, span, flow->produce(*this, span));
  setLoc(outer);
  return find(flow, span);
}

void Emitter::compute(Flow *flow) { produce(flow, spanOf(flow)); }

Value Emitter::readAs(Flow *flow, const Span &span, const Fold &fold) {
  if (flow->kind != Flow::Kind::Uniform)
    return read(flow, span);
  return produce(flow, {constant(0), extentOf(span.size(), fold)});
}

Value Emitter::read(Flow *flow, const Span &span, Outside outside) {
  if (flow->kind == Flow::Kind::Computed) {
    Value steps = find(flow, span);
    if (!steps || outside == Outside::Zeros) {
      steps = readComputed(flow, span, outside);
      steps = castTo(flow->typeWith(extentOf(span.size(), flow->fold).folded()),
                     steps);
    }
    return steps;
  }
  if (flow->kind == Flow::Kind::View)
    return produce(flow, span);
  if (outside != Outside::Never)
    return readPadded(flow, span, zero(flow->type.getElementType()));
  return flow->kind == Flow::Kind::Uniform ? readAs(flow, span, flow->fold)
                                           : produce(flow, span);
}

Value Emitter::readPadded(Flow *flow, const Span &span, Value fill) {
  Span inner = {span.start.max(0), span.end.min(spanOf(flow).end)};
  Position low = (inner.start - span.start).min(span.size());
  Position high = span.size() - low - inner.size();
  return pad(read(flow, inner), flow->axis, low.folded(), high.folded(), fill);
}

Value Emitter::buildInteger(Value value, const Extent &extent,
                            const Count &count) {
  Position number = clock.after(count);
  for (Value factor : extent.factors)
    number = number * clock.opaque(getValueOrCreateCastToIndexLike(
                          *this, getLoc(), getIndexType(), untimed(factor)));
  if (value.getType().isInteger(1))
    return number.truth();
  return getValueOrCreateCastToIndexLike(*this, getLoc(), value.getType(),
                                         number.value());
}

Value Emitter::untimed(Value value) {
  for (const Scope &scope : llvm::reverse(scopes))
    if (Value built = scope.values.lookup(value))
      return built;
  // Code that sizes guard stays safe while the recording is still too short.
  const Extent &extent = plan.extents.at(value);
  Count isLongEnough = Count::identity().atLeast(leastValid);
  return buildInteger(
      value, extent,
      isLongEnough.select(extent.count, extent.count.at(leastValid)));
}

OpFoldResult Emitter::untimed(OpFoldResult value) {
  return isa<Attribute>(value) ? value : untimed(cast<Value>(value));
}

Sizes Emitter::untimed(ArrayRef<OpFoldResult> values) {
  return llvm::map_to_vector(
      values, [&](OpFoldResult value) { return untimed(value); });
}

Value Emitter::output(Value value) {
  if (auto found = plan.extents.find(value); found != plan.extents.end())
    return buildInteger(value, found->second, found->second.count);
  Operation *op = value.getDefiningOp();
  if (!isa_and_nonnull<tensor::FromElementsOp, tensor::SplatOp,
                       arith::SIToFPOp>(op) ||
      plan.untimed.lookup(value).needsSteps)
    return untimed(value);
  IRMapping operands = operandsOf(op);
  for (Value number : op->getOperands().take_front(
           isa<tensor::SplatOp>(op) ? 1 : op->getNumOperands()))
    operands.map(number, output(number));
  return clone(*op, operands)->getResult(0);
}

Value Emitter::soFar(Value value, Flow *flow) {
  Untimed known = plan.untimed.lookup(value);
  if (!flow || isFlush() || known.from != kAtEnd || known.needsSteps)
    return untimed(value);
  if (auto found = plan.extents.find(value); found != plan.extents.end()) {
    const Count &count = found->second.count;
    Rate own = count.rate(), other = flow->length.rate();
    int64_t times =
        other.gain == 0 ? 0 : own.gain * other.steps / (own.steps * other.gain);
    std::optional<int64_t> rest = (count - flow->length * times).eventual();
    return rest
               ? buildInteger(value, found->second, flow->ready * times + *rest)
               : untimed(value);
  }
  Operation *op = value.getDefiningOp();
  if (op->getNumRegions() != 0 || op->getNumResults() != 1 ||
      llvm::any_of(op->getOperands(),
                   [&](Value each) { return plan.flowOf.contains(each); }) ||
      !isSpeculatable(op))
    return untimed(value);
  IRMapping operands = operandsOf(op, flow);
  return clone(*op, operands)->getResult(0);
}

IRMapping Emitter::operandsOf(Operation *op, Flow *over) {
  SetVector<Value> used(op->operand_begin(), op->operand_end());
  getUsedValuesDefinedAbove(op->getRegions(), used);
  IRMapping mapping;
  for (Value value : used)
    if (!plan.flowOf.contains(value))
      mapping.map(value, soFar(value, over));
  return mapping;
}

void Emitter::inScope(const Span &span, function_ref<void()> body) {
  InsertionGuard guard(*this);
  scopes.emplace_back().span = span;
  body();
  scopes.pop_back();
}

Value Emitter::load(const Slot *slot) {
  return GetOp::create(*this, slot->type, memory.bufferOf(*slot));
}

Value Emitter::checkedLoad(const Slot *slot, ArrayRef<OpFoldResult> sizes) {
  Value value = load(slot);
  for (auto [axis, size] : llvm::enumerate(sizes))
    if (slot->type.isDynamicDim(axis))
      assertSize(
          *this, getLoc(), index(size),
          index(sizeOf(value, static_cast<int64_t>(axis))),
          "only time may change its size until the recording is flushed");
  return value;
}

Value Emitter::withSizes(Value tensor, ArrayRef<OpFoldResult> sizes) {
  if (typeOf(tensor).hasStaticShape())
    return tensor;
  return slice(tensor, fromStart(sizes));
}

Value Emitter::carried(const Slot *slot, const Position &start, Value initial) {
  initial = castTo(slot->type, initial);
  // Each recording finds its slots zeroed.
  if (slot->type.hasStaticShape() && (matchPattern(initial, m_PosZeroFloat()) ||
                                      matchPattern(initial, m_Zero())))
    return load(slot);
  Sizes sizes = sizesOf(initial);
  return choose(
      start.atLeast(1).truth(),
      [&] { return withSizes(checkedLoad(slot, sizes), sizes); },
      [&] { return initial; });
}

void Emitter::finish() {
  if (isFlush() || memory.isMeasuring)
    return;
  for (auto &[flow, history] : memory.histories)
    if (history.slot)
      keepHistory(flow, history);
  for (auto [slot, value] : kept)
    SetOp::create(*this, slot->place, memory.bufferOf(*slot),
                  castTo(slot->type, value));
}
