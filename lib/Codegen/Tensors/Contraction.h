// Products with constant weights: recognising them, and packing the weights.

#ifndef RNNEXPORT_LIB_CODEGEN_TENSORS_CONTRACTION_H
#define RNNEXPORT_LIB_CODEGEN_TENSORS_CONTRACTION_H

#include "rnnexport/Codegen/CpuTarget.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"

#include <optional>

namespace mlir::rnnexport {

/// A linalg op that amounts to `rows * weights`. A convolution is one: its rows
/// are the windows of its input.
struct Contraction {
  static std::optional<Contraction> match(linalg::LinalgOp op);

  /// Whether `data` already is [rowLoops..., depthLoops...].
  bool hasPlainRows();
  /// Whether the result is [rowLoops..., columnLoop], and `pack` accounts for
  /// all of its initial value.
  bool hasPlainResult();
  int64_t columns();

  /// The `panels` operand of an `rnncpu.product`.
  DenseElementsAttr pack(const CpuTarget &target);

  linalg::LinalgOp op;
  OpOperand *data = nullptr;
  OpOperand *weights = nullptr;
  DenseElementsAttr weightValues;
  /// One initial value per column, or null where the op starts from others.
  DenseElementsAttr bias;
  SmallVector<unsigned> rowLoops;
  SmallVector<unsigned> depthLoops;
  unsigned columnLoop = 0;
};

/// Views a tensor as a matrix, whose rows span its first `rowRank` axes.
Value flattenToMatrix(ImplicitLocOpBuilder &builder, Value tensor,
                      int64_t rowRank);

/// Splits the rows of a matrix into axes of the given sizes.
Value unflattenRows(ImplicitLocOpBuilder &builder, Value matrix,
                    ArrayRef<OpFoldResult> sizes);

/// The number of columns that a product with these panels writes.
int64_t paddedColumns(Value panels);

} // namespace mlir::rnnexport

#endif // RNNEXPORT_LIB_CODEGEN_TENSORS_CONTRACTION_H
