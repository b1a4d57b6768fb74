#include "Planner.h"

#include "Rules.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Transforms/RegionUtils.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace mlir::rnnexport;
using namespace mlir::rnnexport::stream;

/// A limit beyond this one stands for "no limit" in the source.
constexpr int64_t kLongestLimit = int64_t{1} << 30;

bool stream::needsChecks(Operation *op) {
  if (auto slice = dyn_cast<OffsetSizeAndStrideOpInterface>(op))
    return !slice.getOffsets().empty();
  if (isa<tensor::ExtractOp, tensor::InsertOp>(op))
    return llvm::any_of(op->getOperands(), [](Value operand) {
      return operand.getType().isIndex() && !getConstantIntValue(operand);
    });
  if (isa<arith::ArithDialect>(op->getDialect()))
    return !isSpeculatable(op);
  return isa<rnnx::GatherOp, rnnx::ScatterOp>(op);
}

SmallVector<Flow *> Planner::flowsIn(ValueRange values) const {
  SmallVector<Flow *> flows;
  for (Value value : values)
    if (Flow *flow = flowOf(value))
      flows.push_back(flow);
  return flows;
}

bool Planner::agree(const Count &a, const Count &b) const {
  Count isCounted = plan.isValid * context.isActive * Count::identity().min(1);
  return isCounted * (1 - a.equals(b)) == 0;
}

Untimed Planner::needs(ValueRange values) const {
  Untimed all;
  for (Value value : values) {
    Untimed one = plan.untimed.lookup(value);
    all.needsSteps |= one.needsSteps;
    all.over = all.over ? all.over : one.over;
    if (one.from > all.from || (one.from == all.from && !all.blame.place))
      std::tie(all.from, all.blame) = std::tie(one.from, one.blame);
  }
  return all;
}

Count Planner::limited(const Count &ready, const Count &length,
                       int64_t from) const {
  if (from == kAtEnd || context.isActive.eventual() != 1)
    return 0;
  from = std::max({from, context.isActive.settled(), int64_t{1}});
  return ready.min(length.leastAhead()).max(0) *
         Count::identity().atLeast(from);
}

static bool fallsBehind(const Flow &flow) {
  return (flow.length - flow.ready).grows();
}

Flow *Planner::add(Flow draft, const Untimed &needs) {
  Flow &flow = plan.flows.emplace_back(std::move(draft));
  flow.type = flow.typeWith(nullptr);
  flow.place = place;
  flow.from = std::max(flow.from, needs.from);
  if (flow.produce) {
    flow.length = flow.length.max(0) * context.isActive;
    flow.ready = limited(flow.ready, flow.length, flow.from);
  }
  if (!flow.length || !flow.ready) {
    report(blame("the strides up to here repeat only after too many steps"));
    flow.length = flow.ready = Count::identity();
  }
  if (needs.from == kAtEnd)
    flow.blame =
        needs.blame.place
            ? needs.blame
            : blame("the steps here depend on how long the recording is");
  for (Flow *source : flow.sources)
    if (source->blame.place && (fallsBehind(*source) || !flow.blame.place))
      flow.blame = source->blame;
  if (flow.length.eventual() ? flow.ready.eventual() == flow.length.eventual()
                             : !fallsBehind(flow) && flow.length.grows())
    flow.blame = {};
  if (fallsBehind(flow) && !flow.isSynthetic()) {
    report(flow.blame.place ? flow.blame
                            : blame("the steps here need the whole recording"));
    flow.ready = flow.length.leastAhead();
    flow.blame = {};
  }
  if (context.isAcross && !flow.isPointwise)
    report(blame("within a loop or a branch that is not over time, only ops "
                 "that take each step by itself can run on chunks"));
  if (flow.kind == Flow::Kind::Computed && flow.produce) {
    if (context.isAcross)
      flow.kind = Flow::Kind::View;
    else
      addStep([flow = &flow](Emitter &emitter) { emitter.compute(flow); });
  }
  return &flow;
}

Flow Planner::align(ArrayRef<Flow *> sources, RankedTensorType type,
                    int64_t axis) {
  auto isUniform = [](Flow *flow) { return flow->kind == Flow::Kind::Uniform; };
  Flow *const *found = llvm::find_if_not(sources, isUniform);
  Flow *lead = found == sources.end() ? sources.front() : *found;
  Flow flow = {type, axis,       lead->length, lead->length,
               {},   lead->fold, lead->kind};
  flow.sources.assign(sources.begin(), sources.end());
  flow.isPointwise = true;
  for (Flow *source : sources) {
    if (isUniform(source)) {
      flow.from = std::max(flow.from, source->from);
      continue;
    }
    if (!source->fold.isLike(lead->fold))
      report(
          blame("tensors meet here that fold time into an axis differently"));
    flow.length = flow.length.min(source->length);
    flow.ready = flow.ready.min(source->ready);
    if (!source->isSynthetic())
      flow.kind = Flow::Kind::Computed;
  }
  return flow;
}

Flow *Planner::pointwise(ArrayRef<Flow *> sources, RankedTensorType type,
                         int64_t axis, const Untimed &needs, BuildSteps build) {
  Flow flow = align(sources, type, axis);
  Fold fold = flow.kind == Flow::Kind::Uniform ? Fold() : flow.fold;
  flow.produce = [sources = flow.sources, fold,
                  build = std::move(build)](Emitter &e, const Span &span) {
    auto steps = llvm::map_to_vector(
        sources, [&](Flow *source) { return e.readAs(source, span, fold); });
    return build(e, steps, e.extentOf(span.size(), fold).folded());
  };
  return add(std::move(flow), needs);
}

Untimed Planner::summaryOf(Flow *flow, const Twine &reason) const {
  std::optional<int64_t> steps = flow->length.eventual();
  if (steps && flow->ready.eventual() == steps)
    return {std::max(flow->ready.settled(), flow->length.settled()), true,
            flow};
  return {kAtEnd, true, flow, flow->blame.place ? flow->blame : blame(reason)};
}

void Planner::bindWhole(Value value, Flow *flow, int64_t steps,
                        std::function<Value(Emitter &, Value)> finish) {
  if (context.isAcross || !flow->fold.isPlain())
    report(blame("single steps cannot be taken here"));
  plan.untimed[value] = summaryOf(
      flow, "the last steps are known only when the recording ends, but other "
            "steps depend on them");
  // An arm for short recordings must not keep the start of a long one.
  Count taken =
      context.isActive.eventual() == 1 ? steps : context.isActive * steps;
  addStep([=, finish = std::move(finish)](Emitter &e) {
    Position end = e.final(taken);
    Value whole =
        e.pad(e.read(flow, {e.constant(0), end}, Outside::Zeros), flow->axis,
              e.getIndexAttr(0), (e.constant(steps) - end).folded(),
              e.zero(flow->type.getElementType()));
    e.define(value,
             finish(e, e.castTo(flow->typeWith(e.getIndexAttr(steps)), whole)));
  });
}

void Planner::bind(Value value, Flow *flow) {
  RankedTensorType type = typeOf(value);
  if (!type.isDynamicDim(flow->axis))
    return bindWhole(
        value, flow, type.getDimSize(flow->axis),
        [=](Emitter &e, Value whole) { return e.castTo(type, whole); });
  plan.flowOf[value] = flow;
  if (!flow->isSynthetic() || !flow->isPointwise || !fallsBehind(*flow))
    return;
  // A position that is clamped to the length is known long before the length.
  std::optional<Reach> reach = reaches.of(value, flow->length);
  if (reach && reach->length == 0 && flow->fold.isPlain()) {
    flow->ready = limited(reach->ready, flow->length);
    flow->from = 0;
    if (!fallsBehind(*flow))
      flow->blame = {};
  }
}

Slot *Planner::addSlot(StringRef purpose, RankedTensorType type) {
  if (context.isAcross)
    report(blame("state along time cannot be kept for each trip of a loop that "
                 "is not over time, or in a branch that only the data decide"));
  return &plan.slots.emplace_back(Slot{purpose, type, place});
}

void Planner::addStep(Step step) {
  bool isForFlush = context.isActive.eventual() != 1;
  context.steps->push_back(
      [isForFlush, place = place, step = std::move(step)](Emitter &emitter) {
        emitter.setLoc(place);
        if (emitter.isFlush() || !isForFlush)
          step(emitter);
      });
}

void Planner::report(const Blame &blame) {
  if (llvm::none_of(plan.obstacles, [&](const Blame &other) {
        return other.place == blame.place && other.reason == blame.reason;
      }))
    plan.obstacles.push_back(blame);
}

void Planner::refuse(Operation *op, const Twine &reason) {
  report(blame(reason));
  guessResults(op);
}

void Planner::guessResults(Operation *op) {
  SmallVector<Flow *> sources = flowsIn(op->getOperands());
  for (Value result : op->getResults()) {
    auto type = dyn_cast<RankedTensorType>(result.getType());
    if (!type || type.hasStaticShape())
      continue;
    Flow flow = {type, 0, Count::identity(), Count::identity()};
    while (!type.isDynamicDim(flow.axis))
      ++flow.axis;
    if (!sources.empty()) {
      Flow *source = sources.front();
      flow.ready = (flow.length = source->length).leastAhead();
      flow.fold = source->fold;
      if (source->type.getRank() == type.getRank() &&
          type.isDynamicDim(source->axis))
        flow.axis = source->axis;
    }
    flow.isPointwise = true;
    plan.flowOf[result] = add(std::move(flow));
  }
}

void Planner::planUntimed(Operation *op) {
  SetVector<Value> used(op->operand_begin(), op->operand_end());
  getUsedValuesDefinedAbove(op->getRegions(), used);
  bool usesLength = llvm::any_of(used, [&](Value v) { return isLength(v); });
  if (usesLength && needsChecks(op) && !(context.isActive == 1))
    return refuse(op, "in a branch on the recording's length, that length is "
                      "used as an index");
  Untimed known = needs(used.getArrayRef());
  for (Value result : op->getResults())
    plan.untimed[result] = known;
  addStep([op, known](Emitter &e) {
    IRMapping operands =
        e.operandsOf(op, known.needsSteps ? known.over : nullptr);
    for (auto [result, built] :
         llvm::zip(op->getResults(), e.clone(*op, operands)->getResults()))
      e.define(result, built);
  });
}

void Planner::planOp(Operation *op) {
  llvm::SaveAndRestore<LocationAttr> here(place, op->getLoc());
  if (llvm::any_of(op->getOperands(),
                   [&](Value each) { return plan.events.contains(each); }))
    return refuse(op,
                  "pieces that vary in size can only be returned as they are");
  if (planSize(*this, op))
    return;
  bool hasTime =
      !flowsIn(op->getOperands()).empty() ||
      (llvm::any_of(op->getOperands(), [&](Value v) { return isLength(v); }) &&
       llvm::any_of(op->getResultTypes(), [](Type type) {
         return isa<ShapedType>(type) &&
                !cast<ShapedType>(type).hasStaticShape();
       }));
  if (isa<AssertOp, SetOp, WriteBackOp>(op))
    return planEffect(*this, op);
  if (op->getNumRegions() != 0 && !isa<StreamableOpInterface>(op))
    return planRegions(*this, op);
  if (!hasTime)
    return planUntimed(op);
  if (!planShape(*this, op) && !planCut(*this, op) && !planWindow(*this, op) &&
      !planSum(*this, op))
    planDescribed(*this, op);
}

void Planner::planBlock(Block &block) {
  // A rule may put ops before its own, or in its place, and then plans them
  // too.
  for (Operation &op : llvm::make_early_inc_range(block.without_terminator()))
    planOp(&op);
}

static void planEntry(Planner &planner) {
  Plan &plan = planner.plan;
  planner.context.steps = &plan.steps;
  for (auto &[input, time] : plan.lessons.inputs) {
    Count length = time.second.max(0);
    Flow *flow = planner.add(
        {typeOf(input), time.first, length, planner.limited(length, length)});
    flow->place = input.getLoc();
    plan.flowOf[input] = flow;
  }
  planner.planBlock(plan.source.front());
  keepPositionsPrecise(planner);
  for (Flow *output :
       planner.flowsIn(plan.source.front().back().getOperands())) {
    if (fallsBehind(*output))
      planner.report(output->blame);
    if (output->fold.outer != 1 || !output->fold.outerSizes.empty())
      planner.report({output->place,
                      "an output has time folded into its batch, so its chunks "
                      "could not be joined. Give time an axis of its own"});
  }
}

std::unique_ptr<Plan> stream::makePlan(func::FuncOp entry, Lessons lessons) {
  for (;;) {
    auto plan = std::make_unique<Plan>();
    plan->source = entry;
    plan->lessons = std::move(lessons);
    entry->getParentOp()->walk(
        [&](SetOp write) { plan->written.insert(write.getSymbol()); });
    Planner planner(*plan);
    planEntry(planner);
    lessons = plan->lessons;
    int64_t limit = plan->isValid.settled();
    if (planner.hasLearned)
      continue;
    if (plan->isValid.eventual() != 0 || limit >= lessons.limit) {
      if (lessons.limit > kLongestLimit)
        plan->lessons.limit = kHorizon;
      return plan;
    }
    lessons.limit = limit;
  }
}
