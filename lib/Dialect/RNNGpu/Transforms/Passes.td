#ifndef RNNEXPORT_LIB_DIALECT_RNNGPU_TRANSFORMS_PASSES_TD
#define RNNEXPORT_LIB_DIALECT_RNNGPU_TRANSFORMS_PASSES_TD

include "mlir/Pass/PassBase.td"

class RNNGpuPass<string name> : Pass<"rnngpu-" # name, "::mlir::ModuleOp">;

def GatherWeights : RNNGpuPass<"gather-weights"> {
  let summary = "Put all constants in one array, which is uploaded once";
  let dependentDialects = [
    "::mlir::rnnexport::rnngpu::RNNGpuDialect",
    "::mlir::arith::ArithDialect"
  ];
}

#endif // RNNEXPORT_LIB_DIALECT_RNNGPU_TRANSFORMS_PASSES_TD
