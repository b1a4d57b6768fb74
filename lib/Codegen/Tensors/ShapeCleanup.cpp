#include "ShapeCleanup.h"

#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/MemRef/Transforms/Transforms.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;

/// Whether a loop's body yields `next` in a way that keeps `current`'s size.
static bool keepsSize(Value next, Value current) {
  auto marker = next.getDefiningOp<bufferization::MaterializeInDestinationOp>();
  return marker && marker.getDest() == current;
}

static Value initOfSameSize(scf::ForOp loop, Value value) {
  for (auto [init, current, next, result] :
       llvm::zip(loop.getInits(), loop.getRegionIterArgs(),
                 loop.getYieldedValues(), loop.getResults()))
    if ((value == current || value == result) && keepsSize(next, current))
      return init;
  return nullptr;
}

static Value initOfSameSize(scf::WhileOp loop, Value value) {
  for (auto [forwarded, current, result] :
       llvm::zip(loop.getConditionOp().getArgs(), loop.getAfterArguments(),
                 loop.getResults())) {
    auto tested = dyn_cast<BlockArgument>(forwarded);
    if (tested && tested.getOwner() == loop.getBeforeBody() &&
        (value == tested || value == current || value == result) &&
        keepsSize(loop.getYieldOp().getOperand(tested.getArgNumber()), current))
      return loop.getInits()[tested.getArgNumber()];
  }
  return nullptr;
}

static LogicalResult takeSizeFromInit(tensor::DimOp op,
                                      PatternRewriter &rewriter) {
  Value tensor = op.getSource();
  Operation *owner = isa<BlockArgument>(tensor)
                         ? tensor.getParentBlock()->getParentOp()
                         : tensor.getDefiningOp();
  Value init;
  if (auto loop = dyn_cast<scf::ForOp>(owner))
    init = initOfSameSize(loop, tensor);
  if (auto loop = dyn_cast<scf::WhileOp>(owner))
    init = initOfSameSize(loop, tensor);
  if (!init)
    return failure();
  rewriter.modifyOpInPlace(op, [&] { op.getSourceMutable().set(init); });
  return success();
}

void rnnexport::populateShapeCleanupPatterns(RewritePatternSet &patterns) {
  MLIRContext *context = patterns.getContext();
  for (Dialect *dialect : context->getLoadedDialects())
    dialect->getCanonicalizationPatterns(patterns);
  for (RegisteredOperationName op : context->getRegisteredOperations())
    op.getCanonicalizationPatterns(patterns, context);
  memref::populateResolveRankedShapedTypeResultDimsPatterns(patterns);
  patterns.add(takeSizeFromInit);
}
