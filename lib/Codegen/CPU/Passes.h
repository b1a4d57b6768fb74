// The passes that take linalg to vector loops and tasks for a CPU.

#ifndef RNNEXPORT_LIB_CODEGEN_CPU_PASSES_H
#define RNNEXPORT_LIB_CODEGEN_CPU_PASSES_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace mlir::rnnexport {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "Codegen/CPU/Passes.h.inc"

} // namespace mlir::rnnexport

#endif // RNNEXPORT_LIB_CODEGEN_CPU_PASSES_H
