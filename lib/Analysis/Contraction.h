// Recognises products with constant weights.

#ifndef RNNEXPORT_LIB_ANALYSIS_CONTRACTION_H
#define RNNEXPORT_LIB_ANALYSIS_CONTRACTION_H

#include "Steps.h"
#include "Support/Remarks.h"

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

/// Whether the op sums products of two tensors of floats. With `mayWiden`,
/// their elements can be narrower than the sums.
bool isProduct(linalg::LinalgOp op, bool mayWiden = false);

/// A linalg op that amounts to `rows * weights`. A convolution is one: its rows
/// are the windows of its input.
struct Contraction {
  /// `op` must be a product.
  static OrDeclined<Contraction> match(linalg::LinalgOp op);

  /// The slice that gives it its rows, if it runs on every trip of that loop.
  OrDeclined<Step> inputStep();
  /// Empty if the rows of many steps could be multiplied as one matrix.
  StringRef whyNotHoistable();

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

/// Says nothing of a product that is in no loop.
void remarkStaysInLoop(const Contraction &contraction, StringRef reason);

} // namespace mlir::rnnexport

#endif // RNNEXPORT_LIB_ANALYSIS_CONTRACTION_H
