// The named stages of the compiler. Each runs on a `builtin.module`.

#ifndef RNNEXPORT_PIPELINES_PIPELINES_H
#define RNNEXPORT_PIPELINES_PIPELINES_H

#include "mlir/IR/DialectRegistry.h"
#include "mlir/Pass/PassManager.h"
#include "llvm/ADT/StringRef.h"

namespace mlir::rnnexport {

/// Leaves a pure function in upstream dialects on tensors: mutated buffers are
/// lifted, and all other symbols become constants. `forCpu` prepares for the
/// next stage: stacks of layers run in chunks, quantization ops stay so that
/// weights are packed narrow, and so does `rnnexport.assert`, since `cf.assert`
/// cannot report values. `quantize` rounds large weights to
/// int8.
void buildLowerToLinalgPipeline(OpPassManager &pm, bool forCpu = false,
                                bool quantize = false);

/// Takes that form to the LLVM dialect, with the entry points that
/// `Runtime/ModelAbi.h` declares. `target` is a name that `CpuTarget` knows.
void buildLinalgToLLVMPipeline(OpPassManager &pm, llvm::StringRef target);

/// Adds our dialects, and the upstream dialects and interface implementations
/// that the pipelines use.
void registerDialects(DialectRegistry &registry);

/// Registers our passes and pipelines under their command-line names.
void registerPasses();

} // namespace mlir::rnnexport

#endif // RNNEXPORT_PIPELINES_PIPELINES_H
