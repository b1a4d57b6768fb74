#include "Elementwise.h"

#include "Builders.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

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
