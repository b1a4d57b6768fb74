// The middle end: passes on tensors and on buffers that know no back end.

#ifndef RNNEXPORT_LIB_TRANSFORMS_PASSES_H
#define RNNEXPORT_LIB_TRANSFORMS_PASSES_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace mlir::rnnexport {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "Transforms/Passes.h.inc"

} // namespace mlir::rnnexport

#endif // RNNEXPORT_LIB_TRANSFORMS_PASSES_H
