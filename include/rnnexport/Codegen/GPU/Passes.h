// The passes that take linalg to kernels for a GPU, and to host code that
// launches them. They are steps of the pipelines, and not a stable interface.

#ifndef RNNEXPORT_CODEGEN_GPU_PASSES_H
#define RNNEXPORT_CODEGEN_GPU_PASSES_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace mlir::rnngpu {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "rnnexport/Codegen/GPU/Passes.h.inc"

} // namespace mlir::rnngpu

#endif // RNNEXPORT_CODEGEN_GPU_PASSES_H
