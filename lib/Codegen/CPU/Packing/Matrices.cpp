#include "Matrices.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::rnnexport;

static SmallVector<ReassociationIndices> matrixGroups(int64_t rowRank,
                                                      int64_t rank) {
  return {llvm::to_vector<2>(llvm::seq(rowRank)),
          llvm::to_vector<2>(llvm::seq(rowRank, rank))};
}

Value rnnexport::flattenToMatrix(ImplicitLocOpBuilder &builder, Value tensor,
                                 int64_t rowRank) {
  int64_t rank = cast<ShapedType>(tensor.getType()).getRank();
  if (rank == 2)
    return tensor;
  return tensor::CollapseShapeOp::create(builder, tensor,
                                         matrixGroups(rowRank, rank));
}

Value rnnexport::unflattenRows(ImplicitLocOpBuilder &builder, Value matrix,
                               ArrayRef<OpFoldResult> sizes) {
  if (sizes.size() == 1)
    return matrix;
  auto type = cast<RankedTensorType>(matrix.getType());
  auto allSizes = llvm::to_vector(sizes);
  allSizes.push_back(builder.getIndexAttr(type.getDimSize(1)));
  RankedTensorType expanded = type.clone(decomposeMixedValues(allSizes).first);
  auto groups = matrixGroups(expanded.getRank() - 1, expanded.getRank());
  Value typed = builder.createOrFold<tensor::CastOp>(
      tensor::CollapseShapeOp::inferCollapsedType(expanded, groups), matrix);
  return tensor::ExpandShapeOp::create(builder, expanded, typed, groups,
                                       allSizes);
}
