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

static Value initOfSameSize(Value tensor) {
  Operation *owner = isa<BlockArgument>(tensor)
                         ? tensor.getParentBlock()->getParentOp()
                         : tensor.getDefiningOp();
  if (auto loop = dyn_cast<scf::ForOp>(owner))
    return initOfSameSize(loop, tensor);
  if (auto loop = dyn_cast<scf::WhileOp>(owner))
    return initOfSameSize(loop, tensor);
  return nullptr;
}

static LogicalResult takeSizeFromInit(tensor::DimOp op,
                                      PatternRewriter &rewriter) {
  Value init = initOfSameSize(op.getSource());
  if (!init)
    return failure();
  rewriter.modifyOpInPlace(op, [&] { op.getSourceMutable().set(init); });
  return success();
}

/// The value that a tensor's dynamic size was made from on every path, or null.
static Value madeSize(Value tensor, int64_t axis) {
  if (Value init = initOfSameSize(tensor))
    return madeSize(init, axis);
  if (auto empty = tensor.getDefiningOp<tensor::EmptyOp>())
    return empty.getType().isDynamicDim(axis) ? empty.getDynamicSize(axis)
                                              : nullptr;
  if (auto update = tensor.getDefiningOp<DestinationStyleOpInterface>())
    return madeSize(update.getTiedOpOperand(cast<OpResult>(tensor))->get(),
                    axis);
  auto branch = tensor.getDefiningOp<scf::IfOp>();
  if (!branch)
    return nullptr;
  unsigned position = cast<OpResult>(tensor).getResultNumber();
  Value size = madeSize(branch.thenYield().getOperand(position), axis);
  return size && size == madeSize(branch.elseYield().getOperand(position), axis)
             ? size
             : nullptr;
}

static LogicalResult takeSizeFromBranches(tensor::DimOp op,
                                          PatternRewriter &rewriter) {
  std::optional<int64_t> axis = op.getConstantIndex();
  auto type = dyn_cast<RankedTensorType>(op.getSource().getType());
  if (!op.getSource().getDefiningOp<scf::IfOp>() || !type || !axis ||
      *axis < 0 || *axis >= type.getRank())
    return failure();
  Value size = madeSize(op.getSource(), *axis);
  if (!size)
    return failure();
  rewriter.replaceOp(op, size);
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
  patterns.add(takeSizeFromBranches);
}
