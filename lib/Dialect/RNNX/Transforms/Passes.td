#ifndef RNNEXPORT_LIB_DIALECT_RNNX_TRANSFORMS_PASSES_TD
#define RNNEXPORT_LIB_DIALECT_RNNX_TRANSFORMS_PASSES_TD

include "mlir/Pass/PassBase.td"

class RNNXPass<string name> : Pass<"rnnx-" # name, "::mlir::ModuleOp">;

def FoldScales : RNNXPass<"fold-scales"> {
  let summary = "Fold constant scales and shifts into the layer before them";
  let dependentDialects = ["::mlir::arith::ArithDialect"];
}

#endif // RNNEXPORT_LIB_DIALECT_RNNX_TRANSFORMS_PASSES_TD
