// The passes on the operators around a recurrence.

#ifndef RNNEXPORT_LIB_DIALECT_RNNX_TRANSFORMS_PASSES_H
#define RNNEXPORT_LIB_DIALECT_RNNX_TRANSFORMS_PASSES_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace mlir::rnnexport {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "Dialect/RNNX/Transforms/Passes.h.inc"

} // namespace mlir::rnnexport

#endif // RNNEXPORT_LIB_DIALECT_RNNX_TRANSFORMS_PASSES_H
