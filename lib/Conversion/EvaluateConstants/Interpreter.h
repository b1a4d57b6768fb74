// Runs linalg, tensor, scf, arith and math ops on arrays.

#ifndef RNNEXPORT_LIB_CONVERSION_EVALUATECONSTANTS_INTERPRETER_H
#define RNNEXPORT_LIB_CONVERSION_EVALUATECONSTANTS_INTERPRETER_H

#include "Arrays.h"

#include "mlir/IR/Block.h"

namespace mlir::rnnexport::constants {

using Arrays = SmallVector<Array, 4>;
using Bindings = DenseMap<Value, Array>;

/// What is left to spend. Work counts one op on one element.
struct Budget {
  /// Takes nothing if it fails.
  LogicalResult spend(double amount) {
    if (amount > left) {
      ++refusals;
      return failure();
    }
    left -= amount;
    return success();
  }

  double left;
  int64_t refusals = 0;
};

/// The work of starting an op, on however few elements.
constexpr double kWorkPerOp = 64;

/// The operands of the block's terminator. Fails on an op that is unknown or
/// would be undefined at run time, and if the work runs out.
FailureOr<Arrays> interpret(Block &block, Arrays arguments, Budget &work);

} // namespace mlir::rnnexport::constants

#endif // RNNEXPORT_LIB_CONVERSION_EVALUATECONSTANTS_INTERPRETER_H
