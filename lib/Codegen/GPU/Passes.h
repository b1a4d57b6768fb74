// The passes that take linalg to kernels for a GPU, and to host code that
// launches them.

#ifndef RNNEXPORT_LIB_CODEGEN_GPU_PASSES_H
#define RNNEXPORT_LIB_CODEGEN_GPU_PASSES_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace mlir::rnnexport::rnngpu {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "Codegen/GPU/Passes.h.inc"

} // namespace mlir::rnnexport::rnngpu

#endif // RNNEXPORT_LIB_CODEGEN_GPU_PASSES_H
