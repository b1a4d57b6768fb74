#ifndef RNNEXPORT_CODEGEN_GPU_PASSES_TD
#define RNNEXPORT_CODEGEN_GPU_PASSES_TD

include "mlir/Pass/PassBase.td"

class GpuPass<string name> : Pass<"rnngpu-" # name, "::mlir::ModuleOp">;

#endif // RNNEXPORT_CODEGEN_GPU_PASSES_TD
