// One walk in program order checks each op, and learns from what it checked.

#include "Checker.h"
#include "Conversion/FromUpstream/Contract.h"
#include "Support/Walks.h"
#include "rnnexport/Conversion/Passes.h"
#include "rnnexport/Dialect/RNNExport/IR/EntryAttributes.h"
#include "rnnexport/Dialect/RNNExport/IR/RNNExport.h"
#include "rnnexport/Dialect/RNNX/IR/RNNX.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/TypeUtilities.h"

namespace mlir::rnnexport {
#define GEN_PASS_DEF_ADDCHECKS
#include "rnnexport/Conversion/Passes.h.inc"
} // namespace mlir::rnnexport

using namespace mlir;
using namespace mlir::rnnexport;
using namespace mlir::rnnexport::upstream;

static bool isSafeAnywhere(Operation *op) {
  if (auto size = dyn_cast<tensor::DimOp>(op))
    return size.getConstantIndex().has_value();
  if (isa<tensor::ExtractOp>(op))
    return op->getNumOperands() == 1;
  // These count as pure, but trap on a zero divisor.
  return !isa<arith::FloorDivSIOp, arith::RemSIOp, arith::RemUIOp>(op) &&
         isa_and_present<arith::ArithDialect, affine::AffineDialect>(
             op->getDialect()) &&
         isPure(op) && op->getNumRegions() == 0 &&
         llvm::all_of(op->getResultTypes(),
                      [](Type type) { return type.isIntOrIndex(); });
}

/// An assertion would keep the loop from threads, and costs on each trip.
static void hoistInvariantAsserts(scf::ForOp loop) {
  DenseSet<Value> invariant;
  auto isInvariant = [&](Value value) {
    return invariant.contains(value) || loop.isDefinedOutsideOfLoop(value);
  };
  SmallVector<Operation *> movable;
  for (Operation &op : loop.getBody()->without_terminator()) {
    if (llvm::all_of(op.getOperands(), isInvariant) &&
        (isSafeAnywhere(&op) || (isa<AssertOp, cf::AssertOp>(op) &&
                                 op.getOperand(0).getType().isInteger(1)))) {
      movable.push_back(&op);
      invariant.insert_range(op.getResults());
    }
  }
  if (llvm::none_of(movable, llvm::IsaPred<AssertOp, cf::AssertOp>))
    return;
  ImplicitLocOpBuilder builder(loop.getLoc(), loop);
  Value neverRuns = builder.createOrFold<arith::CmpIOp>(
      arith::CmpIPredicate::sge, loop.getLowerBound(), loop.getUpperBound());
  for (Operation *op : movable) {
    if (isa<AssertOp, cf::AssertOp>(op))
      op->setOperand(
          0, builder.createOrFold<arith::OrIOp>(op->getOperand(0), neverRuns));
    op->moveBefore(loop);
  }
}

namespace {
class FunctionChecker {
public:
  void run(func::FuncOp function);

private:
  void visitOps(Block &block);
  void visitRegions(Operation *op);
  void visitLoop(scf::ForOp loop);
  void visitBranch(scf::IfOp branch);

  Facts facts;
};
} // namespace

void FunctionChecker::visitOps(Block &block) {
  for (Operation *op : llvm::to_vector(llvm::make_pointer_range(block))) {
    // A host's op may run its regions in any way, so what is known stops here.
    if (!isTaken(op)) {
      if (!op->hasTrait<OpTrait::IsIsolatedFromAbove>())
        visitRegions(op);
      continue;
    }
    Checker checker(facts, op);
    checkPreconditions(checker, op);
    checkOperator(checker, op);
    facts.learnOfNewOps();
    if (auto loop = dyn_cast<scf::ForOp>(op))
      visitLoop(loop);
    else
      visitRegions(op);
    if (auto branch = dyn_cast<scf::IfOp>(op))
      visitBranch(branch);
    facts.learn(op);
    if (auto index = dyn_cast<linalg::IndexOp>(op))
      facts.learnCounter(
          index, checker.getIndexAttr(0),
          loopSizes(facts,
                    cast<linalg::LinalgOp>(op->getParentOp()))[index.getDim()]);
  }
}

void FunctionChecker::visitRegions(Operation *op) {
  if (auto loop = dyn_cast<LoopForOp>(op))
    facts.learnCounter(loop.getIteration(), Builder(op).getIndexAttr(0),
                       loop.getTripCount());
  for (Region &region : op->getRegions())
    for (Block &block : region) {
      Facts::Scope scope(facts);
      visitOps(block);
    }
}

void FunctionChecker::visitLoop(scf::ForOp loop) {
  Facts::Scope scope(facts);
  if (!loop.getUnsignedCmp())
    facts.learnCounter(loop.getInductionVar(), loop.getLowerBound(),
                       loop.getUpperBound());
  visitOps(*loop.getBody());
  if (!llvm::all_of(loop.getResultTypes(),
                    [](Type type) { return whyRefused(type).empty(); }))
    return;
  // One that keeps its sizes may show that of another, which takes them from
  // it.
  SmallVector<unsigned> unsettled;
  for (auto [position, init] : llvm::enumerate(loop.getInits()))
    if (isa<RankedTensorType>(init.getType()))
      unsettled.push_back(position);
  auto settles = [&](unsigned position) {
    Value init = loop.getInits()[position],
          current = loop.getRegionIterArg(position);
    for (auto [axis, size] :
         llvm::enumerate(facts.sizesOf(loop.getYieldedValues()[position])))
      if (!facts.areEqual(size, facts.sizeOf(current, axis)) &&
          !facts.areEqual(size, facts.sizeOf(init, axis)))
        return false;
    facts.learnSameSizes(current, init);
    facts.learnSameSizes(loop.getResult(position), init);
    return true;
  };
  for (size_t before = 0;
       std::exchange(before, unsettled.size()) != unsettled.size();)
    llvm::erase_if(unsettled, settles);
}

void FunctionChecker::visitBranch(scf::IfOp branch) {
  for (OpResult result : branch.getResults()) {
    if (!isa<RankedTensorType>(result.getType()))
      continue;
    auto sizesIn = [&](scf::YieldOp yield) {
      return facts.sizesOf(yield.getOperand(result.getResultNumber()));
    };
    for (auto [axis, first, second] : llvm::enumerate(
             sizesIn(branch.thenYield()), sizesIn(branch.elseYield())))
      if (facts.areEqual(first, second))
        facts.learnEqual(facts.sizeOf(result, axis), first);
  }
}

void FunctionChecker::run(func::FuncOp function) {
  visitRegions(function);
  facts.eraseUnusedOps();
  for (auto op : collectOps<linalg::LinalgOp>(function))
    hoistAssertsFromBody(op);
  for (auto loop : collectOps<scf::ForOp>(function))
    if (!loop.getUnsignedCmp())
      hoistInvariantAsserts(loop);
}

namespace {
struct AddChecks : rnnexport::impl::AddChecksBase<AddChecks> {
  using Base::Base;

  void runOnOperation() override {
    ModuleOp module = getOperation();
    bool isChecked = hasOwnChecks(module);
    // A host has yet to lower its ops, which then need checks too.
    auto isForeign = [&](Operation *op) {
      return op != module && !isTaken(op);
    };
    if (!isChecked && !alwaysMark && containsOp(module, isForeign))
      return markAllAnalysesPreserved();
    if (isChecked)
      markAllAnalysesPreserved();
    else
      for (auto function : module.getOps<func::FuncOp>())
        FunctionChecker().run(function);
    if (!isChecked || alwaysMark)
      module->setAttr(attr::kChecked, UnitAttr::get(&getContext()));
  }
};
} // namespace
