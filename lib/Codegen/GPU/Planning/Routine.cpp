#include "Routine.h"

#include "Support/Index.h"
#include "Support/Remarks.h"
#include "Support/Walks.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;
using namespace mlir::rnnexport;
using namespace mlir::rnnexport::rnngpu;

bool rnngpu::hasStages(Operation *op) {
  return containsOp(op, llvm::IsaPred<StageOp>);
}

bool rnngpu::hasStores(Operation *op) {
  return containsOp(op, llvm::IsaPred<memref::StoreOp>);
}

SetVector<Operation *> rnngpu::sourcesOf(Operation *op,
                                         const DenseSet<Value> &among) {
  SetVector<Operation *> sources;
  auto addOperands = [&](Operation *user) {
    for (Value operand : user->getOperands())
      if (among.contains(operand))
        sources.insert(operand.getDefiningOp());
  };
  op->walk(addOperands);
  for (size_t next = 0; next < sources.size(); ++next)
    if (sources[next]->getNumRegions() == 0)
      addOperands(sources[next]);
  return sources;
}

int64_t rnngpu::countParameters(ArrayRef<Operation *> ops) {
  SetVector<Value> used;
  DenseSet<Value> parameters;
  for (Operation *op : ops) {
    used.insert_range(op->getOperands());
    getUsedValuesDefinedAbove(op->getRegions(), used);
    parameters.insert_range(op->getResults());
  }
  for (Value value : used) {
    if (!isa<MemRefType>(value.getType())) {
      if (!matchPattern(value, m_Constant()))
        parameters.insert(value);
      continue;
    }
    Layout layout = Layouts().of(value);
    parameters.insert(layout.root);
    parameters.insert_range(layout.offset.symbols());
    for (const Polynomial &number :
         llvm::concat<Polynomial>(layout.sizes, layout.strides))
      parameters.insert_range(number.symbols());
  }
  return parameters.size();
}

bool rnngpu::canRunInKernel(Operation *op) {
  if (isView(op) || isAssert(op) || isa<StageOp, linalg::LinalgOp>(op))
    return true;
  if (isa<memref::LoadOp, memref::StoreOp>(op)) {
    Value root = rootOf(op->getOperand(isa<memref::StoreOp>(op)));
    return !root.getDefiningOp<memref::AllocaOp>();
  }
  if (auto size = dyn_cast<memref::DimOp>(op))
    return size.getConstantIndex().has_value();
  auto isShaped = llvm::IsaPred<ShapedType>;
  bool isKnown =
      isa<scf::ForOp, scf::WhileOp, scf::IfOp, scf::YieldOp, scf::ConditionOp,
          linalg::IndexOp, linalg::YieldOp, ub::PoisonOp>(op) ||
      isa<arith::ArithDialect, math::MathDialect>(op->getDialect());
  return isKnown && !op->hasAttr(kStaysOnHost) &&
         llvm::none_of(op->getOperandTypes(), isShaped) &&
         llvm::none_of(op->getResultTypes(), isShaped);
}

/// Waiting for other blocks, or a launch, costs about as much as this much
/// work.
static constexpr int64_t kMostWorkPerBlock = 131072;

static SmallVector<Stage, 1> stagesIn(Operation *op) {
  return llvm::map_to_vector<1>(collectOps<StageOp>(op), [](StageOp stage) {
    return Stage(stage, Layouts());
  });
}

Crew Routine::crewOf(StageOp stage) const {
  if (!rows)
    return {team * kThreads, {}};
  if (!rows->stageAxes.contains(stage))
    return {kThreads, {}};
  return {team * kThreads, {rows->stageAxes.lookup(stage)}};
}

Value Routine::buildBoundTest(ImplicitLocOpBuilder &builder) const {
  Polynomial work;
  SmallVector<Stage, 1> stages = stagesIn(ops.front());
  for (const Stage &stage : stages)
    work = work + stage.work();
  return arith::CmpIOp::create(builder, arith::CmpIPredicate::ule,
                               work.build(builder),
                               Index(builder, kMostWorkPerBlock));
}

/// Finds the fewest blocks that hold the weights and keep a trip short.
static bool findTeam(Routine &routine, ArrayRef<Stage> stages) {
  constexpr int64_t kLargestTeam = 64;
  Operation *loop = routine.ops.front();
  Effects effects = effectsOnMemory(loop);
  // The host's way, which a team needs beside it, has no results.
  int64_t largest = loop->getNumResults() == 0 ? kLargestTeam : 1;
  // Each further stage has addresses and inputs that stay in registers too.
  constexpr int64_t kWordsPerStage = 16, kFewestWords = 64;
  int64_t spare =
      std::max(kFewestWords,
               kRegisterWords - (kWordsPerStage *
                                 (static_cast<int64_t>(stages.size()) - 1)));
  for (routine.team = 1; routine.team <= largest; ++routine.team) {
    int64_t words = 0, work = 0;
    for (const Stage &stage : stages) {
      Crew crew = routine.crewOf(stage.op);
      words += residentWords(stage, crew, effects);
      work += estimate(stage.work(crew.rowAxes));
    }
    // One block is so much faster than a team that it goes to the limit.
    routine.registerWords =
        routine.team > 1
            ? spare
            : std::clamp(words - kSharedWords, spare, kRegisterWords);
    routine.sharedWeightBytes =
        std::max<int64_t>(words - routine.registerWords, 0) * kThreads * 4;
    routine.residentBytes = words * 4 * kThreads * routine.team;
    if (words <= routine.registerWords + kSharedWords &&
        work <= kMostWorkPerBlock * routine.team)
      return true;
  }
  return false;
}

/// Where sizes are known, rows pay only if they keep a warp busy, and if no
/// block repeats another's work.
static bool rowsPay(const Rows &rows, ArrayRef<Stage> stages) {
  return rows.replicated.empty() &&
         llvm::any_of(stages, [&](const Stage &stage) {
           return rows.stageAxes.contains(stage.op) &&
                  estimate(stage.work(rows.stageAxes.lookup(stage.op))) >=
                      kWarp;
         });
}

OrDeclined<Routine> Routine::plan(Operation *op) {
  if (containsOp(op, std::not_fn(canRunInKernel)))
    return Declined{
        "it allocates, or holds something else that needs the host"};
  if (countParameters(op) > kMostParameters)
    return Declined{"it uses more values than a kernel can be given"};
  SmallVector<Stage, 1> stages = stagesIn(op);
  Routine whole;
  whole.ops = {op};
  if (stages.empty() || isa<scf::IfOp>(op)) {
    if (!llvm::all_of(stages, suitsOneBlock))
      return Declined{"it is too much work for one block"};
    return whole;
  }

  bool isFixed = llvm::all_of(stages, [](const Stage &stage) {
    return stage.points().constant().has_value();
  });
  Routine byRows = whole;
  byRows.rows = Rows::find(op, stages);
  if (byRows.rows && (!isFixed || rowsPay(*byRows.rows, stages)) &&
      findTeam(byRows, stages))
    return byRows;
  if (Routine team = whole; isFixed && findTeam(team, stages))
    return team;

  int64_t leastWork = 0, words = 0;
  whole.isBounded = !isFixed && op->getNumResults() == 0;
  for (const Stage &stage : stages) {
    whole.isBounded &= stage.work().isDefinedOutside(op);
    leastWork += stage.work().evaluate(1);
    words += residentWords(stage, whole.crewOf(stage.op), effectsOnMemory(op));
  }
  whole.residentBytes = words * 4 * kThreads;
  if (whole.isBounded && leastWork <= kMostWorkPerBlock &&
      words <= kRegisterWords)
    return whole;
  if (!isFixed && !byRows.rows)
    return Declined{"its sizes vary, and it has no independent rows"};
  return Declined{
      "its weights, or the work of a trip, are too much for a team of blocks"};
}

SmallVector<scf::ForOp> rnngpu::findParallelLoops(Operation *op) {
  if (op->getNumResults() != 0 || hasStages(op) || !hasStores(op) ||
      containsOp(op, isAssert))
    return {};
  auto isOutside = [&](Value value) { return isDefinedOutside(value, op); };
  struct Touch {
    Operation *op;
    Value view;
    ValueRange indices;
  };
  SmallVector<Touch> touches;
  Effects effects = effectsOnMemory(op);
  for (auto store : collectOps<memref::StoreOp>(op))
    touches.push_back({store, store.getMemRef(), store.getIndices()});
  for (auto load : collectOps<memref::LoadOp>(op))
    if (effects.mayWrite(rootOf(load.getMemRef())))
      touches.push_back({load, load.getMemRef(), load.getIndices()});

  auto separates = [&](scf::ForOp loop) {
    Value counter = loop.getInductionVar();
    if (loop.getNumResults() != 0 || !counter.getType().isIndex() ||
        !llvm::all_of(loop.getOperands(), isOutside))
      return false;
    for (const Touch &touch : touches) {
      auto axis = llvm::find(touch.indices, counter) - touch.indices.begin();
      if (!loop->isAncestor(touch.op) || !isOutside(touch.view) ||
          !llvm::is_contained(touch.indices, counter))
        return false;
      for (const Touch &other : touches)
        if (mayAlias(rootOf(touch.view), rootOf(other.view)) &&
            (touch.view != other.view || other.indices[axis] != counter))
          return false;
    }
    return true;
  };
  // The walk finds inner loops first.
  return llvm::filter_to_vector(llvm::reverse(collectOps<scf::ForOp>(op)),
                                separates);
}
