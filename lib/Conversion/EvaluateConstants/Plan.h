// Decides which of the ops that depend only on constants are worth evaluating.

#ifndef RNNEXPORT_LIB_CONVERSION_EVALUATECONSTANTS_PLAN_H
#define RNNEXPORT_LIB_CONVERSION_EVALUATECONSTANTS_PLAN_H

#include "mlir/IR/Operation.h"
#include "llvm/ADT/SetVector.h"

namespace mlir::rnnexport::constants {

/// The operands, and what the regions capture.
SetVector<Value> inputsOf(Operation *op);

/// The value of a constant whose elements can be read, or null.
TypedAttr literalOf(Value value);

struct Plan {
  /// `refused` are ops that must stay as they are. Those that would take too
  /// much room join them.
  Plan(Operation *root, DenseSet<Operation *> &refused);

  /// The ops to evaluate, each after its inputs.
  SmallVector<Operation *> steps;
  /// Those of their results that the rest of the program reads.
  DenseSet<Value> kept;
};

/// How many elements the constants under `root` hold.
double countLiteralElements(Operation *root);

void remarkLeftToRunTime(Operation *op, StringRef reason);

} // namespace mlir::rnnexport::constants

#endif // RNNEXPORT_LIB_CONVERSION_EVALUATECONSTANTS_PLAN_H
