// How a loop counts its trips, and takes a sequence one step at a time.

#ifndef RNNEXPORT_LIB_ANALYSIS_STEPS_H
#define RNNEXPORT_LIB_ANALYSIS_STEPS_H

#include "Support/Remarks.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Block.h"
#include "mlir/Interfaces/LoopLikeInterface.h"

namespace mlir::rnnexport {

/// The arguments of a loop's body that move by one fixed step on each trip.
/// There are none if the block is no body of an `scf.for` or an `scf.while`.
SmallVector<Value> countersOf(Block *body);

/// A slice by which a loop's body takes whole rows of a tensor from outside.
struct Step {
  /// `op` may be null.
  static OrDeclined<Step> match(Operation *op);

  /// The axis of which it takes one position, which moves by a fixed step. The
  /// rows of successive trips are then neighbours.
  std::optional<int64_t> timeAxis();

  tensor::ExtractSliceOp slice;
  LoopLikeOpInterface loop;
};

} // namespace mlir::rnnexport

#endif // RNNEXPORT_LIB_ANALYSIS_STEPS_H
