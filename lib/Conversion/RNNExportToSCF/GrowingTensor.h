#ifndef RNNEXPORT_LIB_CONVERSION_RNNEXPORTTOSCF_GROWINGTENSOR_H
#define RNNEXPORT_LIB_CONVERSION_RNNEXPORTTOSCF_GROWINGTENSOR_H

#include "mlir/IR/PatternMatch.h"
#include "rnnexport/Dialect/RNNExport/IR/RNNExport.h"

namespace mlir::rnnexport {

/// The offsets, sizes and strides of a part of a tensor or a memref.
struct Window {
  /// The part of the given sizes that starts at `offset` along `axis`.
  Window(Builder &builder, ArrayRef<OpFoldResult> sizes, int64_t axis,
         OpFoldResult offset);

  SmallVector<OpFoldResult> offsets, sizes, strides;
};

/// A tensor that grows along one axis, held at the front of a memref whose
/// capacity doubles. Tensors cannot do this: bufferization copies what an
/// `scf.while` yields unless it is always the same buffer.
struct GrowingTensor {
  /// Starts from a copy of `initial`. `type` gives the static sizes.
  static GrowingTensor create(ImplicitLocOpBuilder &b, Value initial,
                              RankedTensorType type, int64_t axis);

  /// Appends a piece. If `isFirst` is given and holds, and nothing is stored
  /// yet, the piece decides the other dynamic sizes.
  GrowingTensor append(ImplicitLocOpBuilder &b, Value piece,
                       Value isFirst = {}) const;

  /// The contents. Appending never changes them, so this makes no copy.
  Value read(ImplicitLocOpBuilder &b, Type type) const;

  Value storage;
  Value length;
  int64_t axis;
};

/// A growing tensor that a loop carries as two values.
class CarriedGrowth {
public:
  /// Adds the two values to `loop`, which it replaces.
  CarriedGrowth(RewriterBase &rewriter, CarryingLoopOpInterface &loop,
                const GrowingTensor &initial);

  GrowingTensor in(Region &region);
  GrowingTensor after();
  void passOn(Region &region, const GrowingTensor &next);

private:
  RewriterBase &rewriter;
  CarryingLoopOpInterface carrier;
  unsigned position;
  int64_t axis;
};

} // namespace mlir::rnnexport

#endif // RNNEXPORT_LIB_CONVERSION_RNNEXPORTTOSCF_GROWINGTENSOR_H
