// A loop over time makes the trips that its inputs so far allow, and goes on
// from there in the next call.

#include "Rules.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;
using namespace mlir::rnnexport;
using namespace mlir::rnnexport::stream;

namespace {
/// A slice or an element of a tensor with a time axis.
struct Access {
  Operation *op;
  /// The operand that holds its position along time.
  unsigned offset;
  Reach first, last;
};

/// A tensor with a time axis that the loop carries, and writes as it goes. Trip
/// i touches `[i * stride + low, i * stride + high)`, and writes from
/// `i * stride + written` on.
struct Canvas {
  int64_t overlap() const { return high - low - stride; }

  Flow *initial = nullptr, *finished = nullptr;
  SmallVector<Access, 1> accesses;
  int64_t stride = 0, low = kHorizon, high = -kHorizon, written = kHorizon;
  Slot *slot = nullptr;
};

class TimeLoop {
public:
  TimeLoop(Planner &planner, LoopForOp loop, const Count &trips)
      : loop(loop), trips(trips.max(0) * planner.context.isActive),
        ready(trips), planner(&planner) {}

  /// Returns what is in the way, if anything is.
  Blame analyze();
  void addResults();
  /// Plans what comes after the loop's own step.
  void bindResults();
  void build(Emitter &e);

private:
  void hoistInvariants();
  void seedCounters();
  Blame visit(Operation *op);
  Blame visitAccess(OpOperand &use);
  Blame measure(Canvas &canvas, unsigned position);
  Value readCanvas(Emitter &e, const Canvas &canvas, const Span &span);
  void addConcatenation(unsigned position);

  LoopForOp loop;
  Count trips, ready;
  /// Only until the results are added.
  Planner *planner;
  Untimed needs;
  SmallVector<Access> reads;
  llvm::MapVector<unsigned, Canvas> canvases;
  /// The position of the canvas that a value in the body stands for.
  DenseMap<Value, unsigned> versions;
  DenseSet<Value> holdsLength;
  llvm::MapVector<unsigned, Slot *> states;
  /// For each concatenated result. Null if its pieces vary in size.
  SmallVector<Flow *> pieces;
  SmallVector<Flow *> sources;
  Flow *steps = nullptr;
};
} // namespace

/// So that the body sees each tensor with a time axis only through slices.
void TimeLoop::hoistInvariants() {
  for (auto [argument, init] :
       llvm::zip(loop.getRegionIterArgs(), loop.getInits()))
    if (planner->flowOf(init))
      argument.replaceUsesWithIf(init, [](OpOperand &use) {
        return isa<tensor::DimOp>(use.getOwner());
      });
  SmallVector<Operation *> ops;
  loop.getBody().walk<WalkOrder::PreOrder>(
      [&](Operation *op) { ops.push_back(op); });
  for (Operation *op : ops) {
    auto isOutside = [&](Value value) {
      return loop.isDefinedOutsideOfLoop(value);
    };
    auto isOfTime = [&](Value value) {
      return planner->flowOf(value) || planner->isLength(value);
    };
    if (op->getNumRegions() != 0 || op->hasTrait<OpTrait::IsTerminator>() ||
        !isMemoryEffectFree(op) ||
        !llvm::all_of(op->getOperands(), isOutside) ||
        (needsChecks(op) && !planner->flowOf(op->getOperand(0))) ||
        isa<rnnx::GatherOp, rnnx::ScatterOp>(op) ||
        (!isSpeculatable(op) && llvm::none_of(op->getOperands(), isOfTime)))
      continue;
    op->moveBefore(loop);
    planner->planOp(op);
  }
}

void TimeLoop::seedCounters() {
  planner->reaches.seed(loop.getIteration(), 0, 1);
  for (auto [argument, init, next] :
       llvm::zip(loop.getRegionIterArgs(), loop.getInits(),
                 loop.getContinue().getCarried())) {
    auto sum = next.getDefiningOp<arith::AddIOp>();
    APInt start, stride;
    if (sum && sum.getLhs() == argument &&
        matchPattern(init, m_ConstantInt(&start)) &&
        matchPattern(sum.getRhs(), m_ConstantInt(&stride)))
      planner->reaches.seed(argument, start.getSExtValue(),
                            stride.getSExtValue());
  }
}

Blame TimeLoop::visitAccess(OpOperand &use) {
  Operation *op = use.getOwner();
  auto version = versions.find(use.get());
  Flow *flow = version == versions.end() ? planner->flowOf(use.get())
                                         : canvases[version->second].initial;
  bool isWrite = isa<tensor::InsertSliceOp, tensor::InsertOp>(op);
  auto slice = dyn_cast<OffsetSizeAndStrideOpInterface>(op);
  if ((!isWrite && !isa<tensor::ExtractSliceOp, tensor::ExtractOp>(op)) ||
      use.getOperandNumber() != unsigned(isWrite) || !flow->fold.isPlain() ||
      (isWrite && (version == versions.end() || op->getParentOp() != loop)) ||
      (slice && !slice.isDynamicOffset(flow->axis)))
    return {op->getLoc(), "a trip of a loop over time uses all the steps of a "
                          "tensor, and not just those near its own"};
  unsigned offset = slice ? slice.getIndexOfDynamicOffset(flow->axis)
                          : 1 + isWrite + flow->axis;
  OpFoldResult one = Builder(op).getIndexAttr(1);
  std::optional<Reach> first =
      planner->reaches.of(op->getOperand(offset), trips);
  std::optional<Reach> size = planner->reaches.of(
      slice ? slice.getMixedSizes()[flow->axis] : one, trips);
  int64_t stride =
      getConstantIntValue(slice ? slice.getMixedStrides()[flow->axis] : one)
          .value_or(0);
  if (!first || !size || !first->isPosition() || !size->isPosition() ||
      stride <= 0 || !first->lower.grows() ||
      !lastOf(*first, *size, stride).upper.grows())
    return {op->getLoc(),
            "the step that a loop takes here does not move forward "
            "with its trips at a fixed rate"};
  Access access = {op, offset, *first, lastOf(*first, *size, stride)};
  ready = ready.min(access.last.ready)
              .min(countWithin(access.last.upper, flow->ready - 1));
  sources.push_back(flow);
  if (version == versions.end()) {
    reads.push_back(access);
    return {};
  }
  unsigned position = version->second;
  canvases[position].accesses.push_back(access);
  if (isWrite)
    versions[op->getResult(0)] = position;
  return {};
}

Blame TimeLoop::visit(Operation *op) {
  bool usesLength = false;
  for (OpOperand &use : op->getOpOperands()) {
    Value value = use.get();
    if (op == loop.getContinue() && versions.contains(value) &&
        loop.getContinue()
                .getCarriedMutable()[versions[value]]
                .getOperandNumber() == use.getOperandNumber())
      continue;
    if (planner->flowOf(value) || versions.contains(value)) {
      if (Blame fault = visitAccess(use); fault.place)
        return fault;
    } else if (holdsLength.contains(value) ||
               (planner->isLength(value) &&
                planner->needs(value).from == kAtEnd)) {
      usesLength = true;
    } else if (Untimed own = planner->needs(value); own.from > needs.from) {
      needs = own;
    }
  }
  if (!usesLength || isa<AssertOp>(op))
    return {};
  // A trip waits until no longer recording would give another answer.
  std::optional<Reach> reach =
      op->getNumResults() == 1 ? planner->reaches.of(op->getResult(0), trips)
                               : std::nullopt;
  if (!reach || !op->getResult(0).getType().isIntOrIndexOrFloat())
    return {op->getLoc(),
            "a trip of a loop over time depends on how long the recording is"};
  ready = ready.min(reach->ready);
  if (!(reach->length == 0))
    holdsLength.insert(op->getResult(0));
  return {};
}

Blame TimeLoop::measure(Canvas &canvas, unsigned position) {
  Blame fault = {loop.getLoc(),
                 "the loop does not fill a tensor evenly, from its start on"};
  for (const Access &access : canvas.accesses) {
    Line first = Line::below(access.first.lower),
         last = Line::above(access.last.upper);
    int64_t stride = std::exchange(canvas.stride, first.rate.gain);
    if (first.rate.steps != 1 || last.rate.steps != 1 ||
        last.rate.gain != canvas.stride ||
        (stride != 0 && stride != canvas.stride) || access.last.slack != 0)
      return fault;
    canvas.low = std::min(canvas.low, first.offset);
    canvas.high = std::max({canvas.high, last.offset + 1, last.floor + 1});
    if (isa<tensor::InsertSliceOp, tensor::InsertOp>(access.op))
      canvas.written = std::min(canvas.written, first.offset);
  }
  if (canvas.written < 0 || canvas.high < canvas.written + canvas.stride ||
      !versions.contains(loop.getContinue().getCarried()[position]))
    return fault;
  return {};
}

Blame TimeLoop::analyze() {
  if (loop.getProceed() &&
      !(matchPattern(loop.getProceed(), m_One()) &&
        matchPattern(loop.getContinue().getProceed(), m_One())))
    return {loop.getLoc(), "a loop over time may stop early, so its results do "
                           "not keep step with its input"};
  hoistInvariants();
  seedCounters();
  auto carrier = cast<CarryingLoopOpInterface>(*loop);
  for (auto [position, init] : llvm::enumerate(loop.getInits())) {
    if (carrier.mayResize(position))
      return {loop.getLoc(),
              "a loop over time carries a tensor that changes its "
              "size, so its state has no bound"};
    if (Flow *flow = planner->flowOf(init)) {
      canvases[position].initial = flow;
      versions[loop.getRegionIterArgs()[position]] = position;
    } else if (Untimed own = planner->needs(init); own.from > needs.from) {
      needs = own;
    }
  }
  Blame fault;
  loop.getBody().walk<WalkOrder::PreOrder>([&](Operation *op) {
    fault = visit(op);
    return fault.place ? WalkResult::interrupt() : WalkResult::advance();
  });
  for (auto &[position, canvas] : canvases)
    fault = fault.place ? fault : measure(canvas, position);
  for (auto [prefix, axis] : llvm::zip(loop.getPrefixes(), loop.getAxes())) {
    Flow *flow = planner->flowOf(prefix);
    if (!fault.place && (flow ? flow->axis != axis || !flow->fold.isPlain()
                              : !fixedSize(prefix, axis)))
      fault = {loop.getLoc(),
               "a loop over time appends to a tensor whose size is not known"};
  }
  return fault;
}

void TimeLoop::addConcatenation(unsigned position) {
  Value prefix = loop.getPrefixes()[position],
        result = loop.getConcatenated()[position];
  int64_t axis = loop.getAxes()[position];
  std::optional<int64_t> size =
      fixedSize(loop.getContinue().getPieces()[position], axis);
  Flow *start = planner->flowOf(prefix);
  bool isEmpty = !start && fixedSize(prefix, axis) == 0;
  if (!size) {
    pieces.push_back(nullptr);
    planner->plan.events[result] = axis;
    if (!isEmpty)
      planner->report(
          planner->blame("pieces that vary in size follow others here"));
    return;
  }
  pieces.push_back(planner->add({typeOf(result),
                                 axis,
                                 steps->length * *size,
                                 steps->ready * *size,
                                 {steps}}));
  if (isEmpty)
    return planner->bind(result, pieces.back());
  start = start ? start
                : flowOfBlock(*planner, prefix, axis, *fixedSize(prefix, axis));
  planner->bind(result,
                joined(*planner, {start, pieces.back()}, typeOf(result)));
}

void TimeLoop::addResults() {
  Flow counted = {RankedTensorType::get({0}, loop.getIteration().getType()), 0,
                  trips, planner->limited(ready, trips, needs.from)};
  counted.sources.assign(sources);
  steps = planner->add(std::move(counted), needs);
  for (auto [position, init] : llvm::enumerate(loop.getInits())) {
    if (canvases.contains(position))
      continue;
    auto type = dyn_cast<RankedTensorType>(init.getType());
    Type element =
        init.getType().isIndex() ? Builder(loop).getI64Type() : init.getType();
    states[position] = planner->addSlot(
        "state", type ? type : RankedTensorType::get({}, element));
    planner->plan.untimed[loop.getResult(position)] = planner->summaryOf(
        steps, "what this loop carries is final only when the recording ends, "
               "but other steps depend on it");
  }
  for (auto &[position, canvas] : canvases) {
    Flow *initial = canvas.initial;
    if (canvas.overlap() > 0)
      canvas.slot = planner->addSlot(
          "overlap",
          initial->typeWith(Builder(loop).getIndexAttr(canvas.overlap())));
    Count rest =
        trips.atLeast(1) * (canvas.high - canvas.stride - canvas.written);
    canvas.finished = planner->add({initial->type,
                                    initial->axis,
                                    trips * canvas.stride + rest,
                                    steps->ready * canvas.stride,
                                    {steps}});
  }
}

void TimeLoop::bindResults() {
  for (auto &[position, canvas] : canvases)
    planner->bind(
        loop.getResult(position),
        inserted(*planner, canvas.finished, canvas.initial, canvas.written, 1));
  for (unsigned position : llvm::seq(loop.getAxes().size()))
    addConcatenation(position);
}

static Value toSlot(Emitter &e, Value value) {
  if (value.getType().isIndex())
    value = arith::IndexCastOp::create(e, e.getI64Type(), value);
  return isa<RankedTensorType>(value.getType()) ? value : e.splat(value, {});
}

static Value fromSlot(Emitter &e, Value stored, Type type) {
  if (isa<RankedTensorType>(type))
    return e.castTo(type, stored);
  Value scalar = tensor::ExtractOp::create(e, stored, ValueRange());
  return type.isIndex() ? arith::IndexCastOp::create(e, type, scalar) : scalar;
}

/// Counts an access of the copied loop from `origin`.
static Operation *rebase(Emitter &e, const Access &access,
                         const IRMapping &copies, Value origin) {
  Operation *copy = copies.lookup(access.op);
  OpBuilder::InsertionGuard guard(e);
  e.setInsertionPoint(copy);
  copy->setOperand(access.offset, e.createOrFold<arith::SubIOp>(
                                      copy->getOperand(access.offset), origin));
  return copy;
}

Value TimeLoop::readCanvas(Emitter &e, const Canvas &canvas, const Span &span) {
  int64_t axis = canvas.initial->axis;
  Value part =
      e.read(canvas.initial,
             {span.start * canvas.stride + canvas.low,
              span.end * canvas.stride + (canvas.low + canvas.overlap())},
             canvas.slot ? Outside::Zeros : Outside::Never);
  if (!canvas.slot)
    return part;
  OpFoldResult zero = e.getIndexAttr(0);
  Value head = e.slice(part, axis, zero, e.getIndexAttr(canvas.overlap()));
  return e.insert(e.carried(canvas.slot, span.start, head), part, axis, zero);
}

void TimeLoop::build(Emitter &e) {
  Span span = e.spanOf(steps);
  IRMapping copies = e.operandsOf(loop);
  SmallVector<Value> inits(loop.getInits()), prefixes;
  for (auto [position, slot] : states)
    inits[position] = fromSlot(
        e, e.carried(slot, span.start, toSlot(e, e.untimed(inits[position]))),
        inits[position].getType());
  for (auto &[position, canvas] : canvases)
    inits[position] =
        e.castTo(inits[position].getType(), readCanvas(e, canvas, span));
  for (auto [prefix, axis] : llvm::zip(loop.getPrefixes(), loop.getAxes())) {
    Flow *flow = e.plan.flowOf.lookup(prefix);
    prefixes.push_back(
        e.slice(flow ? e.read(flow, e.spanOf(flow)) : e.untimed(prefix), axis,
                e.getIndexAttr(0), e.getIndexAttr(0)));
  }
  SmallVector<std::pair<Value, Value>> windows;
  for (const Access &access : reads) {
    Flow *flow = e.plan.flowOf.at(access.op->getOperand(0));
    Line last = Line::above(access.last.upper);
    Span window = {
        (Line::below(access.first.lower).at(span.start) - access.first.slack)
            .max(0),
        last.at(span.end - 1).max(last.floor) + 1};
    if (e.isFlush())
      window.end =
          span.size().atLeast(1).select(e.spanOf(flow).end, window.start);
    windows.emplace_back(
        e.read(flow, {window.start, window.end.min(e.spanOf(flow).end)}),
        window.start.value());
  }
  Value count = span.size().value(), start = span.start.value();

  auto copy = cast<LoopForOp>(e.clone(*loop, copies));
  copy.getTripCountMutable().assign(count);
  copy.getInitsMutable().assign(inits);
  copy.getPrefixesMutable().assign(prefixes);
  OpBuilder body = OpBuilder::atBlockBegin(&copy.getBody().front());
  auto step =
      arith::AddIOp::create(body, e.getLoc(), copy.getIteration(), start);
  copy.getIteration().replaceAllUsesExcept(step, step);
  for (auto [access, window] : llvm::zip(reads, windows))
    rebase(e, access, copies, window.second)->setOperand(0, window.first);
  for (auto &[position, canvas] : canvases) {
    e.setInsertionPoint(copy);
    Value origin = (span.start * canvas.stride + canvas.low).value();
    e.setInsertionPointAfter(copy);
    for (const Access &access : canvas.accesses)
      rebase(e, access, copies, origin);
    Value part = copy.getResult(position);
    int64_t axis = canvas.initial->axis;
    Span own = e.spanOf(canvas.finished);
    e.give(canvas.finished, own,
           e.slice(part, axis, e.getIndexAttr(canvas.written - canvas.low),
                   own.size().folded()));
    if (canvas.slot)
      e.keep(canvas.slot,
             e.slice(part, axis, (span.size() * canvas.stride).folded(),
                     e.getIndexAttr(canvas.overlap())));
  }
  for (auto [position, slot] : states) {
    e.keep(slot, toSlot(e, copy.getResult(position)));
    e.define(loop.getResult(position), copy.getResult(position));
  }
  for (auto [flow, original, result] :
       llvm::zip(pieces, loop.getConcatenated(), copy.getConcatenated()))
    flow ? e.give(flow, e.spanOf(flow), result) : e.define(original, result);
}

void stream::planLoopOverTime(Planner &planner, LoopForOp loop,
                              const Count &trips) {
  if (planWithoutBlocks(planner, loop, trips))
    return;
  auto own = std::make_shared<TimeLoop>(planner, loop, trips);
  if (Blame fault = own->analyze(); fault.place) {
    planner.report(fault);
    return planner.guessResults(loop);
  }
  own->addResults();
  planner.addStep([own](Emitter &e) { own->build(e); });
  own->bindResults();
}
