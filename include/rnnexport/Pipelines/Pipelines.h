// The named stages of the compiler. Each runs on a `builtin.module`.

#ifndef RNNEXPORT_PIPELINES_PIPELINES_H
#define RNNEXPORT_PIPELINES_PIPELINES_H

#include "mlir/IR/DialectRegistry.h"
#include "mlir/Pass/PassManager.h"
#include "llvm/ADT/StringRef.h"

namespace mlir::rnnexport {

/// Who takes the result of `buildLowerToLinalgPipeline`. For our own back ends,
/// quantization ops stay, so that weights are kept narrow, and so does
/// `rnnexport.assert`, since `cf.assert` cannot report values. For a CPU,
/// stacks of layers also run in chunks.
enum class NextStage : uint8_t { Upstream, Cpu, Gpu };

/// Leaves a pure function in upstream dialects on tensors: mutated buffers are
/// lifted, and all other symbols become constants. `quantize` rounds large
/// weights to int8.
void buildLowerToLinalgPipeline(OpPassManager &pm,
                                NextStage next = NextStage::Upstream,
                                bool quantize = false);

/// Takes that form to the LLVM dialect, with the entry points that
/// `Runtime/ModelAbi.h` declares. `target` is a name that `CpuTarget` knows.
void buildLinalgToLLVMPipeline(OpPassManager &pm, llvm::StringRef target);

/// Takes that form to one `gpu.module`, and host code that launches its
/// kernels.
void buildLinalgToGPUPipeline(OpPassManager &pm);

/// Takes those kernels to the NVVM dialect, and the host code to the LLVM
/// dialect, with the calls that `Runtime/GpuAbi.h` declares.
void buildGPUToLLVMPipeline(OpPassManager &pm);

/// Adds our dialects, and the upstream dialects and interface implementations
/// that the pipelines use.
void registerDialects(DialectRegistry &registry);

/// Registers our passes and pipelines under their command-line names.
void registerPasses();

} // namespace mlir::rnnexport

#endif // RNNEXPORT_PIPELINES_PIPELINES_H
