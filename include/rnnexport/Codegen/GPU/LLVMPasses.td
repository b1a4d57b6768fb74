#ifndef RNNEXPORT_CODEGEN_GPU_LLVMPASSES_TD
#define RNNEXPORT_CODEGEN_GPU_LLVMPASSES_TD

include "mlir/Pass/PassBase.td"

def LowerKernelsToNVVM : Pass<"rnngpu-lower-kernels-to-nvvm",
                              "::mlir::ModuleOp"> {
  let summary = "Convert the kernels to the LLVM and NVVM dialects";
  let description = [{
    Each buffer parameter becomes one pointer. Functions that the device has no
    instruction for become calls into our own library.
  }];
  let dependentDialects = ["::mlir::LLVM::LLVMDialect",
      "::mlir::NVVM::NVVMDialect", "::mlir::cf::ControlFlowDialect"];
}

#endif // RNNEXPORT_CODEGEN_GPU_LLVMPASSES_TD
