#include "Reshapes.h"

#include "rnnexport/Dialect/RNNX/IR/RNNX.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;

Value rnnx::reshapeAround(ImplicitLocOpBuilder &b, Value tensor,
                          ArrayRef<int64_t> shape) {
  auto type = cast<RankedTensorType>(tensor.getType());
  if (type.getShape() == shape)
    return tensor;
  SmallVector<Value> sizes;
  SmallVector<int64_t> sameSizeAs(shape.size(), -1);
  int64_t from = 0;
  for (auto [size, same] : llvm::zip(shape, sameSizeAs)) {
    if (ShapedType::isStatic(size))
      continue;
    while (!type.isDynamicDim(from))
      ++from;
    same = from++;
    sizes.push_back(b.createOrFold<tensor::DimOp>(tensor, same));
  }
  return ReshapeOp::create(b, type.clone(shape), tensor, sizes,
                           sizes.empty() ? nullptr
                                         : b.getDenseI64ArrayAttr(sameSizeAs));
}
