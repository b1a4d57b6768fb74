// The passes on the code that runs on the host, for every back end.

#ifndef RNNEXPORT_LIB_CODEGEN_COMMON_PASSES_H
#define RNNEXPORT_LIB_CODEGEN_COMMON_PASSES_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace mlir::rnnexport {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "Codegen/Common/Passes.h.inc"

} // namespace mlir::rnnexport

#endif // RNNEXPORT_LIB_CODEGEN_COMMON_PASSES_H
