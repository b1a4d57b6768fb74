// The passes that take linalg on tensors to the LLVM dialect for a CPU. They
// are steps of `buildLinalgToLLVMPipeline`, and not a stable interface.

#ifndef RNNEXPORT_CODEGEN_PASSES_H
#define RNNEXPORT_CODEGEN_PASSES_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace mlir::rnnexport {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "rnnexport/Codegen/Passes.h.inc"

} // namespace mlir::rnnexport

#endif // RNNEXPORT_CODEGEN_PASSES_H
