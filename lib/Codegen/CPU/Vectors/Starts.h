// A reduction mostly follows an op that fills its result with zeros or a bias.
// Its registers can start from those values, which spares a pass over memory.

#ifndef RNNEXPORT_LIB_CODEGEN_CPU_VECTORS_STARTS_H
#define RNNEXPORT_LIB_CODEGEN_CPU_VECTORS_STARTS_H

#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace mlir::rnnexport {

struct Start {
  /// The op that wrote these values, and no longer has to.
  Operation *writer;
  /// A scalar or a buffer, and the element for each position of the loops.
  Value source;
  AffineMap map;
};

std::optional<Start> findStart(linalg::LinalgOp reduction);

} // namespace mlir::rnnexport

#endif // RNNEXPORT_LIB_CODEGEN_CPU_VECTORS_STARTS_H
