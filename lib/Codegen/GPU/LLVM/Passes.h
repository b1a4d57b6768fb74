// The passes that take kernels to the NVVM dialect, and the host code that
// launches them to the LLVM dialect.

#ifndef RNNEXPORT_LIB_CODEGEN_GPU_LLVM_PASSES_H
#define RNNEXPORT_LIB_CODEGEN_GPU_LLVM_PASSES_H

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace mlir::rnnexport::rnngpu {

/// The converted kernels, in the order that gives them their numbers.
SmallVector<LLVM::LLVMFuncOp> getLoweredKernels(gpu::GPUModuleOp module);

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "Codegen/GPU/LLVM/Passes.h.inc"

} // namespace mlir::rnnexport::rnngpu

#endif // RNNEXPORT_LIB_CODEGEN_GPU_LLVM_PASSES_H
