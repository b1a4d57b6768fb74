// One walk in program order checks each op, and learns from what it checked.

#include "Checker.h"
#include "Conversion/FromUpstream/Contract.h"
#include "Support/Walks.h"
#include "rnnexport/Conversion/Passes.h"
#include "rnnexport/Dialect/RNNExport/IR/EntryAttributes.h"
#include "rnnexport/Dialect/RNNExport/IR/RNNExport.h"
#include "rnnexport/Dialect/RNNX/IR/RNNX.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::rnnexport {
#define GEN_PASS_DEF_ADDCHECKS
#include "rnnexport/Conversion/Passes.h.inc"
} // namespace mlir::rnnexport

using namespace mlir;
using namespace mlir::rnnexport;
using namespace mlir::rnnexport::upstream;

static void visitRegions(Facts &facts, Operation *op);

static void visit(Facts &facts, Operation *op) {
  if (!isTaken(op)) {
    if (!op->hasTrait<OpTrait::IsIsolatedFromAbove>())
      visitRegions(facts, op);
    return;
  }
  Checker checker(facts, op);
  checkPreconditions(checker, op);
  checkOperator(checker, op);
  facts.learnOfNewOps();
  OpFoldResult zero = checker.getIndexAttr(0);
  if (auto loop = dyn_cast<scf::ForOp>(op); loop && !loop.getUnsignedCmp())
    facts.learnCounter(loop.getInductionVar(), loop.getLowerBound(),
                       loop.getUpperBound());
  if (auto loop = dyn_cast<LoopForOp>(op))
    facts.learnCounter(loop.getIteration(), zero, loop.getTripCount());
  visitRegions(facts, op);
  facts.learn(op);
  if (auto index = dyn_cast<linalg::IndexOp>(op)) {
    auto nest = cast<linalg::LinalgOp>(op->getParentOp());
    facts.learnCounter(index, zero, loopSizes(facts, nest)[index.getDim()]);
  }
}

static void visitRegions(Facts &facts, Operation *op) {
  for (Region &region : op->getRegions())
    for (Block &block : region) {
      Facts::Scope scope(facts);
      for (Operation *inner : llvm::to_vector(llvm::make_pointer_range(block)))
        visit(facts, inner);
    }
}

static void addChecks(func::FuncOp function) {
  Facts facts;
  visitRegions(facts, function);
  facts.eraseUnusedOps();
  for (auto op : collectOps<linalg::LinalgOp>(function))
    hoistAssertsFromBody(op);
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
        addChecks(function);
    if (!isChecked || alwaysMark)
      module->setAttr(attr::kChecked, UnitAttr::get(&getContext()));
  }
};
} // namespace
