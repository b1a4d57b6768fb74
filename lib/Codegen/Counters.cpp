#include "Counters.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;

SmallVector<Value> rnnexport::countersOf(Block *body) {
  if (auto counted = dyn_cast<scf::ForOp>(body->getParentOp()))
    return {counted.getInductionVar()};
  auto loop = dyn_cast<scf::WhileOp>(body->getParentOp());
  if (!loop || body != loop.getAfterBody())
    return {};
  SmallVector<Value> counters;
  for (auto [current, passed] :
       llvm::zip(body->getArguments(), loop.getConditionOp().getArgs())) {
    auto tested = dyn_cast<BlockArgument>(passed);
    if (!tested || tested.getOwner() != loop.getBeforeBody())
      continue;
    Operation *next =
        loop.getYieldOp().getOperand(tested.getArgNumber()).getDefiningOp();
    if (isa_and_nonnull<arith::AddIOp, arith::SubIOp>(next) &&
        next->getOperand(0) == current &&
        loop.isDefinedOutsideOfLoop(next->getOperand(1)))
      counters.push_back(current);
  }
  return counters;
}
