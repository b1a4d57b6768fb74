#include "Program.h"

#include "../../Support.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;
using namespace mlir::rnngpu;
using rnnexport::collectOps;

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
  return isKnown && llvm::none_of(op->getOperandTypes(), isShaped) &&
         llvm::none_of(op->getResultTypes(), isShaped);
}

/// Whether the op touches only the row's own part of what the program writes.
static bool staysInRow(const Nest &nest, const Effects &effects,
                       Program &program) {
  auto op = cast<linalg::LinalgOp>(nest.op);
  AffineExpr row = getAffineDimExpr(nest.parallel.front(), op.getContext());
  for (auto [operand, access] : llvm::zip(op->getOpOperands(), nest.accesses)) {
    if (!access.root || !effects.mayWrite(access.root))
      continue;
    std::optional<unsigned> axis =
        op.getMatchingIndexingMap(&operand).getResultPosition(row);
    if (axis)
      axis = rootAxis(operand.get(), *axis);
    if (!axis ||
        program.rowAxes.try_emplace(access.root, *axis).first->second != *axis)
      return false;
  }
  return true;
}

/// Rows are the positions of each op's first loop, if they never meet.
static bool findRows(Program &program, ArrayRef<Stage> stages) {
  Operation *loop = program.ops.front();
  Effects effects = Effects::of(loop);
  auto seesWrites = [&](Operation *op) {
    auto load = dyn_cast<memref::LoadOp>(op);
    return load && effects.mayWrite(rootOf(load.getMemRef()));
  };
  if (hasStores(loop) || containsOp(loop, seesWrites) ||
      stages.front().domain.empty())
    return false;
  Polynomial rows = stages.front().domain.front();
  for (Value symbol : rows.symbols())
    if (loop->isAncestor(symbol.getParentBlock()->getParentOp()))
      return false;
  for (const Stage &stage : stages)
    for (const Nest &nest : stage.nests)
      if (nest.parallel.empty() || nest.sizes[nest.parallel.front()] != rows ||
          stage.domain.front() != rows || !staysInRow(nest, effects, program))
        return false;
  for (Value root : program.rowAxes.keys())
    for (Value other : program.rowAxes.keys())
      if (root != other && mayAlias(root, other))
        return false;
  program.rows = rows;
  return true;
}

/// Finds the fewest blocks that hold the weights and keep a trip short.
static bool findTeam(Program &program, ArrayRef<Stage> stages) {
  // Waiting for other blocks costs about as much as this much work.
  constexpr int64_t kMostWorkPerBlock = 131072, kLargestTeam = 32;
  Operation *loop = program.ops.front();
  Effects effects = Effects::of(loop);
  // A team may not fit the device. The host's way in its place has no results.
  int64_t largest = loop->getNumResults() == 0 ? kLargestTeam : 1;
  for (program.team = 1; program.team <= largest; ++program.team) {
    int64_t words = 0, work = 0;
    for (const Stage &stage : stages) {
      words += residentWords(stage, program.crew(), effects);
      int64_t points = estimate(stage.points(program.crew().hasRow));
      work += std::min<int64_t>(points * stage.workPerPoint(), INT32_MAX);
    }
    program.sharedWeightBytes =
        std::max<int64_t>(words - kRegisterWords, 0) * kThreads * 4;
    if (words <= kRegisterWords + kSharedWords &&
        work <= kMostWorkPerBlock * program.team)
      return true;
  }
  return false;
}

std::optional<Program> Program::plan(Operation *op) {
  if (containsOp(op, std::not_fn(canRunInKernel)) ||
      countParameters(op) > kMostParameters)
    return std::nullopt;
  auto stages = llvm::map_to_vector<1>(
      collectOps<StageOp>(op), [](StageOp op) { return Stage(op, Layouts()); });
  Program whole;
  whole.ops = {op};
  if (stages.empty() || isa<scf::IfOp>(op))
    return llvm::all_of(stages, suitsOneBlock) ? std::optional(whole)
                                               : std::nullopt;

  bool isFixed = llvm::all_of(stages, [](const Stage &stage) {
    return stage.points().constant().has_value();
  });
  bool hasLongRows = llvm::any_of(stages, [](const Stage &stage) {
    return !stage.domain.empty() &&
           estimate(stage.points(/*rows=*/true)) * stage.workPerPoint() >=
               kWarp;
  });
  Program byRows = whole;
  if ((hasLongRows || !isFixed) && findRows(byRows, stages) &&
      findTeam(byRows, stages))
    return byRows;
  if (isFixed && findTeam(whole, stages))
    return whole;
  return std::nullopt;
}

SmallVector<scf::ForOp> rnngpu::findParallelLoops(Operation *op) {
  if (op->getNumResults() != 0 || hasStages(op) || !hasStores(op) ||
      containsOp(op, isAssert))
    return {};
  auto isOutside = [&](Value value) {
    return !op->isAncestor(value.getParentBlock()->getParentOp());
  };
  struct Touch {
    Operation *op;
    Value view;
    ValueRange indices;
  };
  SmallVector<Touch> touches;
  Effects effects = Effects::of(op);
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
