// Cuts, joins and rearranges tensors, with static sizes wherever they are
// known.

#ifndef RNNEXPORT_LIB_CONVERSION_STREAM_EMIT_TENSORBUILDER_H
#define RNNEXPORT_LIB_CONVERSION_STREAM_EMIT_TENSORBUILDER_H

#include "mlir/IR/Builders.h"
#include "mlir/IR/BuiltinTypes.h"
#include "rnnexport/Dialect/RNNX/IR/RNNX.h"

namespace mlir::rnnexport::stream {

using Sizes = SmallVector<OpFoldResult>;

inline RankedTensorType typeOf(Value tensor) {
  return cast<RankedTensorType>(tensor.getType());
}

/// With a dynamic size unless `size` is a constant. Null counts as dynamic.
RankedTensorType resized(RankedTensorType type, int64_t axis,
                         OpFoldResult size);

class TensorBuilder : public ImplicitLocOpBuilder {
public:
  using ImplicitLocOpBuilder::ImplicitLocOpBuilder;
  using OpBuilder::insert;

  Value index(OpFoldResult number);
  Value index(int64_t number) { return index(getIndexAttr(number)); }
  OpFoldResult sizeOf(Value tensor, int64_t axis);
  Sizes sizesOf(Value tensor);
  Sizes sizesOf(Value tensor, int64_t axis, OpFoldResult size);
  static RankedTensorType typeFor(ArrayRef<OpFoldResult> sizes, Type element);
  static SmallVector<Value> dynamicOf(ArrayRef<OpFoldResult> sizes);

  Value empty(ArrayRef<OpFoldResult> sizes, Type element);
  Value splat(Value scalar, ArrayRef<OpFoldResult> sizes);
  Value zero(Type element);
  Value zeros(ArrayRef<OpFoldResult> sizes, Type element);
  /// A tensor of the sizes and the integer type of `like`.
  Value filled(Value like, OpFoldResult number);
  Value castTo(Type type, Value tensor);
  /// Changes the width of floats. Other tensors must have that type already.
  Value convert(Value tensor, Type element);

  SmallVector<Range> fromStart(ArrayRef<OpFoldResult> sizes);
  Value slice(Value tensor, ArrayRef<Range> ranges);
  Value slice(Value tensor, int64_t axis, OpFoldResult offset,
              OpFoldResult size);
  Value insert(Value piece, Value tensor, ArrayRef<Range> ranges);
  Value insert(Value piece, Value tensor, int64_t axis, OpFoldResult offset);
  Value concat(ArrayRef<Value> pieces, int64_t axis);
  /// `value` is null unless the mode is constant.
  Value pad(Value tensor, int64_t axis, OpFoldResult low, OpFoldResult high,
            Value value, rnnx::PadMode mode = rnnx::PadMode::Constant);
  /// Puts `sizes` in the place of `count` axes from `first` on.
  Value reshape(Value tensor, int64_t first, int64_t count,
                ArrayRef<OpFoldResult> sizes);
  Value withUnitAxis(Value tensor, int64_t axis);
  Value reduce(Value tensor, int64_t axis, rnnx::Combiner combiner,
               bool isUnsigned = false);
  Value transpose(Value tensor, ArrayRef<int64_t> order);

  /// Builds only the side that a constant condition picks.
  Value choose(Value condition, function_ref<Value()> then,
               function_ref<Value()> otherwise);
};

} // namespace mlir::rnnexport::stream

#endif // RNNEXPORT_LIB_CONVERSION_STREAM_EMIT_TENSORBUILDER_H
