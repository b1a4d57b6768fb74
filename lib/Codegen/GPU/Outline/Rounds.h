// Nothing can stop a kernel, so none may hold a loop that might never end.

#ifndef RNNEXPORT_LIB_CODEGEN_GPU_OUTLINE_ROUNDS_H
#define RNNEXPORT_LIB_CODEGEN_GPU_OUTLINE_ROUNDS_H

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::rnnexport::rnngpu {

/// Gives each such loop a limit on its trips, and a loop on the host that
/// starts it again for as long as it reaches that.
void divideIntoRounds(func::FuncOp function);

} // namespace mlir::rnnexport::rnngpu

#endif // RNNEXPORT_LIB_CODEGEN_GPU_OUTLINE_ROUNDS_H
