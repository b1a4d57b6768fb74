#ifndef RNNEXPORT_LIB_CODEGEN_COMMON_PASSES_TD
#define RNNEXPORT_LIB_CODEGEN_COMMON_PASSES_TD

include "mlir/Pass/PassBase.td"

class CommonPass<string name> : Pass<"rnn-" # name, "::mlir::ModuleOp">;

def MarkStepLoops : CommonPass<"mark-step-loops"> {
  let summary = "Tell the program's own loops from those that linalg ops become";
}

def WidenIndices : CommonPass<"widen-indices"> {
  let summary = "Compute in 64 bits what an index of 32 might get wrong";
  let dependentDialects = [
    "::mlir::arith::ArithDialect",
    "::mlir::cf::ControlFlowDialect"
  ];
}

class FunctionsPass<string name> : CommonPass<name> {
  let dependentDialects = [
    "::mlir::rnnexport::rnnabi::AbiDialect",
    "::mlir::arith::ArithDialect",
    "::mlir::LLVM::LLVMDialect",
    "::mlir::memref::MemRefDialect"
  ];
}

def ShareFunctions : FunctionsPass<"share-functions"> {
  let summary = "Keep one of each set of equal private functions";
  let description = [{
    Functions that differ only in the globals that they read are left as calls
    of one function, which takes the addresses of those.
  }];
}

def SplitFunctions : FunctionsPass<"split-functions"> {
  let summary = "Cut the long blocks of entry points into functions";
  let options = [Option<"length", "length", "int64_t", "1000",
                        "About how many instructions make a section">];
}

def NameFunctions : CommonPass<"name-functions"> {
  let summary = "Name each private function after its layer or source line";
}

def AddStopChecks : CommonPass<"add-stop-checks"> {
  let summary = "Ask the runtime whether to stop, after each millisecond or so";
  let description = [{
    A function counts down the operations that it has done. The innermost loop
    of a linalg op pays for all its trips at once, and so stays as it is.
  }];
  let dependentDialects = [
    "::mlir::rnnexport::rnnabi::AbiDialect",
    "::mlir::arith::ArithDialect",
    "::mlir::LLVM::LLVMDialect",
    "::mlir::scf::SCFDialect"
  ];
}

def LowerToModelAbi : CommonPass<"lower-to-model-abi"> {
  let summary = "Convert to the LLVM dialect, calling the model runtime";
  let dependentDialects = [
    "::mlir::LLVM::LLVMDialect",
    "::mlir::vector::VectorDialect",
    "::mlir::ub::UBDialect"
  ];
}

#endif // RNNEXPORT_LIB_CODEGEN_COMMON_PASSES_TD
