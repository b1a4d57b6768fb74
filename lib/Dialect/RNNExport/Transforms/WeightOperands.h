// Finds the weights of products and tables, for the passes that narrow them.

#ifndef RNNEXPORT_LIB_DIALECT_RNNEXPORT_TRANSFORMS_WEIGHTOPERANDS_H
#define RNNEXPORT_LIB_DIALECT_RNNEXPORT_TRANSFORMS_WEIGHTOPERANDS_H

#include "mlir/IR/Builders.h"

#include <optional>

namespace mlir::rnnexport {

/// Narrowing smaller weights would save next to nothing.
constexpr int64_t kFewestNarrowed = 4096;

/// A constant operand, and the axis along which its output channels lie.
struct WeightOperand {
  /// Sees through the cast of weights that are kept in 16 bits.
  static std::optional<WeightOperand> of(Operation *op);

  /// Whether they are many, and each is used so often that widening it is free.
  bool isWorthNarrowing() const;

  OpOperand *operand;
  DenseFPElementsAttr data;
  int64_t axis;
  bool convolvesOneChannel = false;
};

/// Makes an op on floats of another width compute in f32, between casts.
void computeInF32(Operation *op);

} // namespace mlir::rnnexport

#endif // RNNEXPORT_LIB_DIALECT_RNNEXPORT_TRANSFORMS_WEIGHTOPERANDS_H
