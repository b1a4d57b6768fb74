// Loops and branches. One that has nothing to do with time, such as a loop over
// frequencies, runs on each chunk if it takes each step by itself.

#include "Rules.h"

#include "mlir/Transforms/RegionUtils.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace mlir::rnnexport;
using namespace mlir::rnnexport::stream;

namespace {
class Across {
public:
  Across(Operation *op, Flow common) : op(op), common(std::move(common)) {}

  /// False if the op does not keep time where it is.
  bool plan(Planner &planner);
  /// Gives all the results.
  void build(Emitter &e, const Span &span) const;

  Operation *op;
  Flow common;
  /// For each result, a flow with its axis and its fold. Null if it has none.
  SmallVector<Flow *> like;
  SmallVector<Flow *> results;

private:
  Value operand(Emitter &e, Value value, const Span &span, Flow *place) const;
  Flow *addArgument(Planner &planner, Flow *init) const;

  std::deque<std::vector<Step>> steps;
};
} // namespace

Flow *Across::addArgument(Planner &planner, Flow *init) const {
  Flow flow = {init->type, init->axis, common.length,
               common.length.leastAhead()};
  flow.fold = init->fold;
  // A tensor of zeros takes on the fold of whatever has its size.
  if (init->kind == Flow::Kind::Uniform)
    for (Flow *source : common.sources)
      if (source->kind != Flow::Kind::Uniform &&
          source->fold.outerSizes.size() + source->fold.innerSizes.size() ==
              init->fold.outerSizes.size() &&
          planner.agree(source->length * source->fold.outer, init->length))
        flow.fold = source->fold;
  flow.isPointwise = true;
  return planner.add(std::move(flow));
}

/// What a region passes on, in the order of its op's results.
static SmallVector<Value> outgoing(Region &region) {
  Operation *end = &region.front().back();
  return llvm::to_vector_of<Value>(
      end->getOperands().take_back(region.getParentOp()->getNumResults()));
}

bool Across::plan(Planner &planner) {
  llvm::SaveAndRestore context(planner.context);
  planner.context.isAcross = true;
  like.resize(op->getNumResults());
  auto loop = dyn_cast<CarryingLoopOpInterface>(op);
  for (Region &region : op->getRegions()) {
    for (unsigned position : llvm::seq(loop ? loop.getNumCarried() : 0))
      if (Flow *init = planner.flowOf(loop.getCarriedInits()[position].get()))
        like[position] =
            planner.plan.flowOf[loop.getCarriedArguments(region)[position]] =
                addArgument(planner, init);
    planner.context.steps = &steps.emplace_back();
    planner.planBlock(region.front());
  }
  for (Region &region : op->getRegions())
    for (auto [place, value] : llvm::zip(like, outgoing(region)))
      if (Flow *flow = planner.flowOf(value);
          flow && (!place || place->kind == Flow::Kind::Uniform))
        place = flow;
  for (Region &region : op->getRegions())
    for (auto [position, place, value] :
         llvm::enumerate(like, outgoing(region))) {
      Flow *flow = planner.flowOf(value);
      bool isCarried = loop && position < loop.getNumCarried();
      if (!place && op->getResult(position).use_empty())
        continue;
      if (!flow || flow->axis != place->axis ||
          (flow->kind != Flow::Kind::Uniform &&
           !(flow->fold.isLike(place->fold) &&
             planner.agree(flow->length, common.length))) ||
          (isCarried &&
           !planner.flowOf(loop.getCarriedInits()[position].get())))
        return false;
      if (auto counted = dyn_cast<LoopForOp>(op);
          counted && !isCarried &&
          counted.getAxes()[position - loop.getNumCarried()] == flow->axis)
        return false;
    }
  return llvm::any_of(like, [](Flow *flow) { return flow; });
}

Value Across::operand(Emitter &e, Value value, const Span &span,
                      Flow *place) const {
  Flow *flow = e.plan.flowOf.lookup(value);
  if (!flow)
    return e.untimed(value);
  return e.castTo(resized(typeOf(value), flow->axis,
                          e.extentOf(span.size(), place->fold).folded()),
                  e.readAs(flow, span, place->fold));
}

void Across::build(Emitter &e, const Span &span) const {
  // The last operands go with the results, here and in each terminator.
  auto copyOperands = [&](Operation *from, size_t paired) {
    SmallVector<Value> values;
    size_t others = from->getNumOperands() - paired;
    for (auto [position, value] : llvm::enumerate(from->getOperands()))
      values.push_back(
          operand(e, value, span,
                  position < others ? nullptr : like[position - others]));
    return values;
  };
  // Steps that come from outside are read once, before the loop.
  for (Flow *source : common.sources)
    if (source->kind == Flow::Kind::Computed)
      e.give(source, span, e.read(source, span));
  SmallVector<Value> operands =
      copyOperands(op, isa<CondOp>(op) ? 0 : like.size());
  Operation *copy = e.insert(op->cloneWithoutRegions());
  copy->setOperands(operands);
  for (auto [result, place] : llvm::zip(copy->getResults(), like))
    if (place)
      result.setType(resized(typeOf(result), place->axis,
                             place->fold.outerSizes.empty() &&
                                     place->fold.innerSizes.empty() &&
                                     span.size().known()
                                 ? (span.size() * place->fold.outer).folded()
                                 : nullptr));
  for (auto [from, to, own] :
       llvm::zip(op->getRegions(), copy->getRegions(), steps))
    e.inScope(span, [&, &from = from, &to = to, &own = own] {
      Block *block = e.createBlock(&to);
      for (BlockArgument argument : from.getArguments()) {
        Flow *flow = e.plan.flowOf.lookup(argument);
        Value made = block->addArgument(
            flow ? copy->getResult(argument.getArgNumber() - isa<LoopForOp>(op))
                       .getType()
                 : argument.getType(),
            argument.getLoc());
        flow ? e.give(flow, span, made) : e.define(argument, made);
      }
      for (const Step &step : own)
        step(e);
      Operation *end = &from.front().back();
      SmallVector<Value> passed = copyOperands(end, like.size());
      e.clone(*end)->setOperands(passed);
    });
  for (auto [result, flow] : llvm::zip(copy->getResults(), results))
    if (flow)
      e.give(flow, span, result);
}

static void planAcross(Planner &planner, Operation *op, ArrayRef<Value> used) {
  SmallVector<Flow *> sources = planner.flowsIn(used);
  Flow *const *lead = llvm::find_if(
      sources, [](Flow *flow) { return flow->kind != Flow::Kind::Uniform; });
  Flow common = {
      {}, 0, (lead == sources.end() ? sources.front() : *lead)->length};
  common.ready = common.length;
  common.isPointwise = true;
  for (Flow *source : sources) {
    common.sources.push_back(source);
    common.from = std::max(common.from, source->from);
    if (source->kind != Flow::Kind::Uniform)
      common.ready = common.ready.min(source->ready);
  }
  // Sizes within are planned with the ops that take them.
  Untimed needs = planner.needs(llvm::filter_to_vector(used, [&](Value value) {
    return !planner.isLength(value) ||
           llvm::is_contained(op->getOperands(), value);
  }));
  auto across = std::make_shared<Across>(op, common);
  size_t obstacles = planner.plan.obstacles.size();
  bool keepsTime = across->plan(planner);
  if (isa<LoopForOp>(op) &&
      (!keepsTime || obstacles < planner.plan.obstacles.size()))
    planner.plan.obstructedLoops.push_back(op);
  if (!keepsTime)
    return planner.refuse(op,
                          obstacles < planner.plan.obstacles.size()
                              ? "this loop or branch is not over time, and "
                                "cannot take each step by itself"
                              : "this loop or branch is not over time, and not "
                                "all its results have the steps of its inputs");
  for (auto [result, place] : llvm::zip(op->getResults(), across->like)) {
    Flow flow = common;
    if (place) {
      std::tie(flow.type, flow.axis, flow.fold) =
          std::tuple(typeOf(result), place->axis, place->fold);
      flow.produce = [across, position = result.getResultNumber()](
                         Emitter &e, const Span &span) {
        across->build(e, span);
        return e.read(across->results[position], span);
      };
    }
    across->results.push_back(place ? planner.add(std::move(flow), needs)
                                    : nullptr);
    if (place)
      planner.bind(result, across->results.back());
  }
}

void stream::planRegions(Planner &planner, Operation *op) {
  SetVector<Value> used(op->operand_begin(), op->operand_end());
  getUsedValuesDefinedAbove(op->getRegions(), used);
  if (auto branch = dyn_cast<CondOp>(op); branch && !planner.context.isAcross)
    if (Count holds = planner.countOf(branch.getPredicate()))
      return planBranchOnLength(planner, branch, holds);
  if (auto loop = dyn_cast<LoopForOp>(op))
    if (Count trips = planner.countOf(loop.getTripCount()); trips.grows())
      return planLoopOverTime(planner, loop, trips);

  bool hasFlows = !planner.flowsIn(used.getArrayRef()).empty();
  bool usesLength =
      llvm::any_of(used, [&](Value value) { return planner.isLength(value); });
  bool isSized = llvm::any_of(op->getResultTypes(), [](Type type) {
    return isa<ShapedType>(type) && !cast<ShapedType>(type).hasStaticShape();
  });
  if (!hasFlows && !(usesLength && isSized))
    return planner.planUntimed(op);
  if (!isa<CondOp, LoopForOp, WhileOp>(op))
    return planner.refuse(op, "'" + op->getName().getStringRef() +
                                  "' does not implement StreamableOpInterface");
  if (!hasFlows ||
      (isa<WhileOp>(op) && usesLength && llvm::any_of(used, [&](Value value) {
         return planner.isLength(value) &&
                llvm::any_of(value.getUsers(), [&](Operation *user) {
                  return op->getRegion(0).isAncestor(user->getParentRegion());
                });
       })))
    return planner.refuse(
        op, "this loop or branch depends on the recording's length, "
            "but does not count its steps one by one");
  planAcross(planner, op, used.getArrayRef());
}
