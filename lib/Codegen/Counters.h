// The values that count a loop's trips.

#ifndef RNNEXPORT_LIB_CODEGEN_COUNTERS_H
#define RNNEXPORT_LIB_CODEGEN_COUNTERS_H

#include "mlir/IR/Block.h"

namespace mlir::rnnexport {

/// The arguments of a loop's body that move by one fixed step on each trip.
/// There are none if the block is no body of an `scf.for` or an `scf.while`.
SmallVector<Value> countersOf(Block *body);

} // namespace mlir::rnnexport

#endif // RNNEXPORT_LIB_CODEGEN_COUNTERS_H
