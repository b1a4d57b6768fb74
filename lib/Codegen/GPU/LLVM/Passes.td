#ifndef RNNEXPORT_LIB_CODEGEN_GPU_LLVM_PASSES_TD
#define RNNEXPORT_LIB_CODEGEN_GPU_LLVM_PASSES_TD

include "mlir/Pass/PassBase.td"

def CallDeviceMath : Pass<"rnngpu-call-device-math",
                          "::mlir::gpu::GPUModuleOp"> {
  let summary = "Call our library for the math that a GPU has no instruction for";
  let description = [{
    Half precision is computed as f32. In f32, `1 / (1 + exp(x))` becomes one
    call, which needs no division.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect",
      "::mlir::LLVM::LLVMDialect"];
}

def LowerKernelsToNVVM : Pass<"rnngpu-lower-kernels-to-nvvm",
                              "::mlir::gpu::GPUModuleOp"> {
  let summary = "Convert the kernels to the LLVM and NVVM dialects";
  let description = [{
    Each buffer parameter becomes one pointer to global memory, and each `i1`
    parameter a byte. Control flow must already be branches.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect",
      "::mlir::LLVM::LLVMDialect", "::mlir::NVVM::NVVMDialect",
      "::mlir::vector::VectorDialect"];
}

def LowerHostToLLVM : Pass<"rnngpu-lower-host-to-llvm", "::mlir::ModuleOp"> {
  let summary = "Convert host code to the LLVM dialect, calling the GPU runtime";
  let description = [{
    The kernels must have been converted. Each is known to the runtime by its
    position among them.
  }];
  let dependentDialects = ["::mlir::LLVM::LLVMDialect",
      "::mlir::vector::VectorDialect", "::mlir::ub::UBDialect"];
}

#endif // RNNEXPORT_LIB_CODEGEN_GPU_LLVM_PASSES_TD
