// The passes that make the body of a loop as fast as a built-in cell, whoever
// wrote it. They work on our control flow and operators.

#ifndef RNNEXPORT_TRANSFORMS_PASSES_H
#define RNNEXPORT_TRANSFORMS_PASSES_H

#include "mlir/Pass/Pass.h"
#include "mlir/Pass/PassRegistry.h"

namespace mlir::rnnexport {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "rnnexport/Transforms/Passes.h.inc"

} // namespace mlir::rnnexport

#endif // RNNEXPORT_TRANSFORMS_PASSES_H
