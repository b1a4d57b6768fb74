// Recognises products with constant weights.

#ifndef RNNEXPORT_LIB_CODEGEN_TENSORS_CONTRACTION_H
#define RNNEXPORT_LIB_CODEGEN_TENSORS_CONTRACTION_H

#include "mlir/Dialect/Linalg/IR/Linalg.h"

#include <optional>

namespace mlir::rnnexport {

/// Constant weights, as they are stored.
struct Weights {
  DenseElementsAttr values;
  /// For integer values: one entry, or one per column. There may be no zero
  /// points.
  DenseElementsAttr scales, zeroPoints;
  bool isUnsigned = false;
  bool allowsIntegerProducts = false;
  /// Whether the rows are a cell's hidden state.
  bool multipliesState = false;
};

/// A linalg op that amounts to `rows * weights`. A convolution is one: its rows
/// are the windows of its input.
struct Contraction {
  static std::optional<Contraction> match(linalg::LinalgOp op);

  /// Whether `data` already is [rowLoops..., depthLoops...].
  bool hasPlainRows();
  /// Whether the result is [rowLoops..., columnLoop], and `bias` accounts for
  /// all of its initial value.
  bool hasPlainResult();
  /// The axis of the weights that a loop runs along.
  int64_t weightAxis(unsigned loop);
  int64_t columns();
  int64_t depth() { return constants.values.size() / columns(); }

  linalg::LinalgOp op;
  OpOperand *data = nullptr;
  OpOperand *weights = nullptr;
  Weights constants;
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

} // namespace mlir::rnnexport

#endif // RNNEXPORT_LIB_CODEGEN_TENSORS_CONTRACTION_H
