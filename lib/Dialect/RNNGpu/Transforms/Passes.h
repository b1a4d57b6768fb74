// The passes that bring in the buffers of the GPU runtime.

#ifndef RNNEXPORT_LIB_DIALECT_RNNGPU_TRANSFORMS_PASSES_H
#define RNNEXPORT_LIB_DIALECT_RNNGPU_TRANSFORMS_PASSES_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace mlir::rnnexport::rnngpu {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "Dialect/RNNGpu/Transforms/Passes.h.inc"

} // namespace mlir::rnnexport::rnngpu

#endif // RNNEXPORT_LIB_DIALECT_RNNGPU_TRANSFORMS_PASSES_H
