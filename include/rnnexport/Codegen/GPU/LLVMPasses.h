// The passes that take kernels to the NVVM dialect, and the host code that
// launches them to the LLVM dialect. They are steps of
// `buildGPUToLLVMPipeline`, and not a stable interface.

#ifndef RNNEXPORT_CODEGEN_GPU_LLVMPASSES_H
#define RNNEXPORT_CODEGEN_GPU_LLVMPASSES_H

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace mlir::rnngpu {

/// The converted kernels, in the order that gives them their numbers.
SmallVector<LLVM::LLVMFuncOp> getLoweredKernels(gpu::GPUModuleOp module);

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "rnnexport/Codegen/GPU/LLVMPasses.h.inc"

} // namespace mlir::rnngpu

#endif // RNNEXPORT_CODEGEN_GPU_LLVMPASSES_H
