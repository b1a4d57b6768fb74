#ifndef RNNEXPORT_LIB_DIALECT_RNNEXPORT_TRANSFORMS_RECURRENTBUILDER_H
#define RNNEXPORT_LIB_DIALECT_RNNEXPORT_TRANSFORMS_RECURRENTBUILDER_H

#include "mlir/IR/PatternMatch.h"
#include "rnnexport/Dialect/RNNExport/IR/RNNExport.h"

namespace mlir::rnnexport {

/// Builds the replacement of a layer or a cell. It checks that the operands
/// agree on the batch size, and gives all it returns one type for that size and
/// one element type of at least 32 bits.
class RecurrentBuilder : public ImplicitLocOpBuilder {
public:
  RecurrentBuilder(PatternRewriter &rewriter, RecurrentOpInterface op);

  Value getInput() const { return input; }
  Value getLengths() const { return lengths; }
  ArrayRef<Value> getStates() const { return states; }
  OpFoldResult getBatch();

  /// Converts a weight to the element type of the computation. Null stays null.
  Value widen(Value tensor);

  /// `lhs * weights^T + bias`, where `bias` may be null.
  Value multiply(Value lhs, Value weights, Value bias = {});

  /// Repeats a scalar, a row or a column to the shape of `like`, a [B, N].
  Value spread(Value value, Value like);

  /// A tensor of the type and shape of `like`, a [B, N], filled with `number`.
  Value fill(double number, Value like);

  /// Replaces the op, converting `results` to its types.
  void replaceWith(ValueRange results);

private:
  Value joinBatch(Value tensor, int64_t axis, StringRef name);

  PatternRewriter &rewriter;
  RecurrentOpInterface op;
  Type element;
  int64_t staticBatch = ShapedType::kDynamic;
  Value batch;
  Value input;
  Value lengths;
  SmallVector<Value, 2> states;
};

inline RankedTensorType typeOf(Value tensor) {
  return cast<RankedTensorType>(tensor.getType());
}

} // namespace mlir::rnnexport

#endif // RNNEXPORT_LIB_DIALECT_RNNEXPORT_TRANSFORMS_RECURRENTBUILDER_H
