#include "Elementwise.h"

#include "Builders.h"
#include "Walks.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/BuiltinOps.h"

using namespace mlir;

Operation *rnnexport::moveIntoGeneric(Operation *op) {
  ImplicitLocOpBuilder builder(op->getLoc(), op);
  auto type = cast<RankedTensorType>(op->getResult(0).getType());
  SmallVector<Value> sizes;
  for (int64_t axis : llvm::seq(type.getRank()))
    if (type.isDynamicDim(axis))
      sizes.push_back(tensor::DimOp::create(builder, op->getOperand(0), axis));
  SmallVector<AffineMap> maps(op->getNumOperands(),
                              builder.getMultiDimIdentityMap(type.getRank()));
  Operation *scalar = nullptr;
  op->getResult(0).replaceAllUsesWith(buildElementwise(
      builder, op->getOperands(), maps,
      tensor::EmptyOp::create(builder, type, sizes), [&](ValueRange elements) {
        scalar = builder.clone(*op);
        scalar->setOperands(elements.take_front(op->getNumOperands()));
        scalar->getResult(0).setType(type.getElementType());
        return scalar->getResult(0);
      }));
  op->erase();
  return scalar;
}

SmallVector<Operation *> rnnexport::findUnsafeToFold(Operation *root) {
  return llvm::filter_to_vector(
      collectOps<Operation *>(root), [](Operation *op) {
        if (!isa<arith::CmpIOp, arith::SubIOp, arith::XOrIOp>(op))
          return false;
        auto type = dyn_cast<RankedTensorType>(op->getResult(0).getType());
        return type && !type.hasStaticShape();
      });
}

LogicalResult
rnnexport::avoidingUnsafeFolds(Operation *root,
                               function_ref<LogicalResult()> simplify) {
  // A cast of two values to one does not fold.
  for (Operation *op : findUnsafeToFold(root)) {
    OpBuilder builder(op);
    Value operand = op->getOperand(1);
    op->setOperand(1, UnrealizedConversionCastOp::create(
                          builder, op->getLoc(), operand.getType(),
                          ValueRange{operand, operand})
                          .getResult(0));
  }
  LogicalResult result = simplify();
  for (auto cast : collectOps<UnrealizedConversionCastOp>(root)) {
    if (cast->getNumOperands() != 2 || cast->getNumResults() != 1 ||
        !llvm::all_equal(cast->getOperands()) ||
        cast->getOperand(0).getType() != cast->getResult(0).getType())
      continue;
    cast->getResult(0).replaceAllUsesWith(cast->getOperand(0));
    cast.erase();
  }
  return result;
}
