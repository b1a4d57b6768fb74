#ifndef RNNEXPORT_CODEGEN_PASSES_TD
#define RNNEXPORT_CODEGEN_PASSES_TD

include "mlir/Pass/PassBase.td"

class CpuPass<string name> : Pass<"rnncpu-" # name, "::mlir::ModuleOp">;

class TargetedPass<string name> : CpuPass<name> {
  let options = [Option<"target", "target", "std::string", "\"cpu\"",
                        "The processor to generate code for">];
}

def CheckTypes : CpuPass<"check-types"> {
  let summary = "Refuse the element types that no back end can hold";
}

def ChunkStacks : CpuPass<"chunk-stacks"> {
  let summary = "Run a stack of forward layers a chunk of steps at a time";
  let description = [{
    What passes between the layers then stays in the cache, and takes the same
    memory at any length.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect",
                           "::mlir::tensor::TensorDialect"];
}

def FoldScales : CpuPass<"fold-scales"> {
  let summary = "Fold constant scales and shifts into the layer before them";
  let dependentDialects = ["::mlir::arith::ArithDialect"];
}

def OutlineEntryPoints : CpuPass<"outline-entry-points"> {
  let summary = "Give the entry function the runtime's calling convention";
  let description = [{
    Also derives a second function, which computes the results' shapes and
    checks the assertions that follow from the arguments' shapes alone.
  }];
  let dependentDialects = ["::mlir::rnncpu::RNNCpuDialect",
      "::mlir::affine::AffineDialect", "::mlir::arith::ArithDialect",
      "::mlir::bufferization::BufferizationDialect", "::mlir::LLVM::LLVMDialect",
      "::mlir::tensor::TensorDialect"];
}

def PackWeights : TargetedPass<"pack-weights"> {
  let summary = "Turn contractions with constant weights into packed products";
  let description = [{
    A product with the steps of a sequence, whether taken before a loop or
    inside it, becomes a product over a block of steps, which the loop refills
    as it goes.
  }];
  let dependentDialects = ["::mlir::rnncpu::RNNCpuDialect",
      "::mlir::affine::AffineDialect", "::mlir::tensor::TensorDialect"];
}

def FuseElementwise : CpuPass<"fuse-elementwise"> {
  let summary = "Fuse elementwise ops, also those with several users";
  let dependentDialects = ["::mlir::affine::AffineDialect"];
}

def PlaceLoopState : CpuPass<"place-loop-state"> {
  let summary = "Write each carried tensor's next value over its current one";
  let dependentDialects = ["::mlir::linalg::LinalgDialect"];
}

def SinkInitializers : CpuPass<"sink-initializers"> {
  let summary = "Give each op that writes its own empty or filled tensor";
}

def PlaceResults : CpuPass<"place-results"> {
  let summary = "Compute results directly in the caller's memory";
  let dependentDialects = ["::mlir::memref::MemRefDialect"];
}

def HoistBoundedAllocations : CpuPass<"hoist-bounded-allocations"> {
  let summary = "Allocate a block's scratch space once, ahead of its loop";
  let dependentDialects = ["::mlir::arith::ArithDialect"];
}

def MarkSubnormals : CpuPass<"mark-subnormals"> {
  let summary = "Mark the ops in which flushing a subnormal number would show";
}

def KeepSubnormals : CpuPass<"keep-subnormals"> {
  let summary = "Stop the processor from flushing around the marked ops";
  let dependentDialects = ["::mlir::arith::ArithDialect",
      "::mlir::LLVM::LLVMDialect", "::mlir::math::MathDialect"];
}

def ParallelizeLoops : TargetedPass<"parallelize-loops"> {
  let summary = "Give threads whole loops, and shares of their batch rows";
  let description = [{
    Independent loops become one task. From the sizes and the thread limit of
    each call, a cost model picks between running that task on several threads,
    and running it once with products that use the threads.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect",
                           "::mlir::LLVM::LLVMDialect"];
}

def ExpandReshapes : CpuPass<"expand-reshapes"> {
  let summary = "Spell out the strides of reshapes with several dynamic sizes";
  let dependentDialects = ["::mlir::arith::ArithDialect"];
}

def LowerProducts : TargetedPass<"lower-products"> {
  let summary = "Generate register-tiled kernels for packed products";
  let dependentDialects = ["::mlir::LLVM::LLVMDialect",
      "::mlir::math::MathDialect", "::mlir::scf::SCFDialect",
      "::mlir::vector::VectorDialect"];
}

def Vectorize : TargetedPass<"vectorize"> {
  let summary = "Turn linalg ops and copies on buffers into vector loops";
  let dependentDialects = ["::mlir::affine::AffineDialect",
      "::mlir::linalg::LinalgDialect", "::mlir::math::MathDialect",
      "::mlir::scf::SCFDialect", "::mlir::vector::VectorDialect"];
}

def ApproximateMath : TargetedPass<"approximate-math"> {
  let summary = "Expand float32 exp, tanh, log, erf and erfc into arithmetic";
  let dependentDialects = ["::mlir::arith::ArithDialect",
                           "::mlir::vector::VectorDialect"];
}

def MarkStepLoops : CpuPass<"mark-step-loops"> {
  let summary = "Tell the program's own loops from those that linalg ops become";
}

def AddStopChecks : CpuPass<"add-stop-checks"> {
  let summary = "Ask the runtime whether to stop, after each millisecond or so";
  let description = [{
    A function counts down the operations that it has done. The innermost loop
    of a linalg op pays for all its trips at once, and so stays as it is.
  }];
  let dependentDialects = ["::mlir::rnncpu::RNNCpuDialect",
      "::mlir::arith::ArithDialect", "::mlir::LLVM::LLVMDialect",
      "::mlir::scf::SCFDialect"];
}

def LowerToModelAbi : CpuPass<"lower-to-model-abi"> {
  let summary = "Convert to the LLVM dialect, calling the model runtime";
  let dependentDialects = ["::mlir::LLVM::LLVMDialect",
      "::mlir::vector::VectorDialect", "::mlir::ub::UBDialect"];
}

#endif // RNNEXPORT_CODEGEN_PASSES_TD
