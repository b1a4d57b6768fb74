// Finds the floats that die away when a model's input falls silent.

#ifndef RNNEXPORT_LIB_CODEGEN_CPU_SUBNORMALS_RECURRENCES_H
#define RNNEXPORT_LIB_CODEGEN_CPU_SUBNORMALS_RECURRENCES_H

#include "Flow.h"

namespace mlir::rnnexport {

/// An ordinary factor or divisor is within this many powers of two of 1.
constexpr int kOrdinaryGain = 20;

struct Recurrences {
  explicit Recurrences(FlowGraph &graph);

  /// The nodes of cycles that scale what they carry.
  DenseSet<const FlowNode *> fading;
  /// Those of cycles that have a product of matrices and an activation.
  DenseSet<const FlowNode *> neural;
};

/// Whether the op is a multiplication or a division, but not a running product.
bool isScaling(Operation *op);

/// Whether the op's result is the same for every input close to zero.
bool isFlatAtZero(Operation *op);

/// Whether the op's result changes without bound, or jumps, as that operand
/// comes close to zero.
bool isSteepAtZero(Operation *op, unsigned operand);

/// Whether the node is a selection between values that tend to zero as the
/// value that it compares with zero does, such as a leaky ReLU.
bool isRectifier(const FlowGraph &graph, const FlowNode &node);

} // namespace mlir::rnnexport

#endif // RNNEXPORT_LIB_CODEGEN_CPU_SUBNORMALS_RECURRENCES_H
