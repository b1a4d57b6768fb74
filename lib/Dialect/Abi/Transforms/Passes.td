#ifndef RNNEXPORT_LIB_DIALECT_ABI_TRANSFORMS_PASSES_TD
#define RNNEXPORT_LIB_DIALECT_ABI_TRANSFORMS_PASSES_TD

include "mlir/Pass/PassBase.td"

class AbiPass<string name> : Pass<"rnnabi-" # name, "::mlir::ModuleOp">;

def SetTarget : AbiPass<"set-target"> {
  let summary = "Describe the target on the module";
  let description = [{
    Without a name, a description that is already there stays, and otherwise
    the name is that of the kind.
  }];
  let options = [
    Option<"name", "name", "std::string", "", "As for rnnexport-compile">,
    Option<"kind", "kind", "std::string", "\"cpu\"",
           "The kind that the target must be of: cpu or cuda">
  ];
  let dependentDialects = ["::mlir::rnnexport::rnnabi::AbiDialect"];
}

def OutlineEntryPoints : AbiPass<"outline-entry-points"> {
  let summary = "Give each entry function the runtime's calling convention";
  let description = [{
    Also derives a second function, which computes the results' shapes and
    checks the assertions that follow from the arguments' shapes alone.
  }];
  let dependentDialects = [
    "::mlir::rnnexport::rnnabi::AbiDialect",
    "::mlir::affine::AffineDialect",
    "::mlir::arith::ArithDialect",
    "::mlir::bufferization::BufferizationDialect",
    "::mlir::LLVM::LLVMDialect",
    "::mlir::tensor::TensorDialect"
  ];
}

def PlaceResults : AbiPass<"place-results"> {
  let summary = "Compute results directly in the caller's memory";
  let dependentDialects = ["::mlir::memref::MemRefDialect"];
}

#endif // RNNEXPORT_LIB_DIALECT_ABI_TRANSFORMS_PASSES_TD
