// The entries that take a recording in chunks, and those that attend them.

#ifndef RNNEXPORT_LIB_TARGET_BACKENDS_CHUNKING_H
#define RNNEXPORT_LIB_TARGET_BACKENDS_CHUNKING_H

#include "Signature.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::rnnexport {

/// Links the methods of `signature`, which was read from `entries`, as their
/// `rnnexport.stream` says. Refuses what the runtime could not rely on.
LogicalResult readChunking(ArrayRef<func::FuncOp> entries,
                           Signature &signature);

} // namespace mlir::rnnexport

#endif // RNNEXPORT_LIB_TARGET_BACKENDS_CHUNKING_H
