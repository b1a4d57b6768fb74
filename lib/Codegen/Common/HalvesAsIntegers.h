// LLVM 22 cannot select bfloat16 for WebAssembly. For float16 it calls a
// function on each lane, and may never finish.

#ifndef RNNEXPORT_LIB_CODEGEN_COMMON_HALVESASINTEGERS_H
#define RNNEXPORT_LIB_CODEGEN_COMMON_HALVESASINTEGERS_H

#include "mlir/IR/BuiltinOps.h"

namespace mlir::rnnexport {

/// Removes both types from a module in the LLVM dialect. Their numbers move as
/// i16, and are computed with as f32.
void holdHalvesAsIntegers(ModuleOp module);

} // namespace mlir::rnnexport

#endif // RNNEXPORT_LIB_CODEGEN_COMMON_HALVESASINTEGERS_H
