#ifndef RNNEXPORT_LIB_CODEGEN_CPU_PASSES_TD
#define RNNEXPORT_LIB_CODEGEN_CPU_PASSES_TD

include "mlir/Pass/PassBase.td"

class CpuPass<string name> : Pass<"rnncpu-" # name, "::mlir::ModuleOp">;

def ChooseLayouts : CpuPass<"choose-layouts"> {
  let summary = "Put the channels of convolutions last, and cancel transposes";
  let dependentDialects = [
    "::mlir::affine::AffineDialect",
    "::mlir::rnnx::RNNXDialect",
    "::mlir::tensor::TensorDialect"
  ];
}

def PackWeights : CpuPass<"pack-weights"> {
  let summary = "Turn contractions with constant weights into packed products";
  let description = [{
    A product with the steps of a sequence, whether taken before a loop or
    inside it, becomes a product over a block of steps, which the loop refills
    as it goes.
  }];
  let dependentDialects = [
    "::mlir::rnnexport::rnncpu::RNNCpuDialect",
    "::mlir::affine::AffineDialect",
    "::mlir::tensor::TensorDialect"
  ];
}

def MarkSubnormals : CpuPass<"mark-subnormals"> {
  let summary = "Mark the ops in which flushing a subnormal number would show";
}

def ParallelizeLoops : CpuPass<"parallelize-loops"> {
  let summary = "Give threads whole loops, and shares of their batch rows";
  let description = [{
    Independent loops become one task. From the sizes and the thread limit of
    each call, a cost model picks between running that task on several threads,
    and running it once with products that use the threads.
  }];
  let dependentDialects = [
    "::mlir::rnnexport::rnnabi::AbiDialect",
    "::mlir::arith::ArithDialect",
    "::mlir::LLVM::LLVMDialect"
  ];
}

def InterleaveLoops : CpuPass<"interleave-loops"> {
  let summary = "Take the steps of two small independent loops in turn";
  let description = [{
    A small cell spends its step waiting for its own results. Beside another,
    such as the opposite direction of a layer, the processor works on both.
  }];
}

def KeepSubnormals : CpuPass<"keep-subnormals"> {
  let summary = "Stop the processor from flushing around the marked ops";
  let dependentDialects = [
    "::mlir::arith::ArithDialect",
    "::mlir::LLVM::LLVMDialect",
    "::mlir::math::MathDialect"
  ];
}

def FuseBands : CpuPass<"fuse-bands"> {
  let summary = "Run large ops and their neighbours on bands of rows, in threads";
  let description = [{
    A buffer that only passes from one op to the next shrinks to one band for
    each thread. An op with no such neighbour is just shared out.
  }];
  let dependentDialects = [
    "::mlir::rnnexport::rnnabi::AbiDialect",
    "::mlir::affine::AffineDialect",
    "::mlir::arith::ArithDialect",
    "::mlir::linalg::LinalgDialect",
    "::mlir::LLVM::LLVMDialect",
    "::mlir::scf::SCFDialect"
  ];
}

def JoinSums : CpuPass<"join-sums"> {
  let summary = "Have a product add to the results of another, to save memory";
  let description = [{
    Where two products are only ever added, as for the gates of an LSTM, the
    second starts from the first one's buffer and needs none of its own.
  }];
}

def Instrument : CpuPass<"instrument"> {
  let summary = "Have each op tell a sampler its number, and count multiply-adds";
  let options = [Option<"oneThread", "one-thread", "bool", "true",
                        "Tell apart the ops in a task, which takes one thread">];
  let dependentDialects = [
    "::mlir::affine::AffineDialect",
    "::mlir::arith::ArithDialect",
    "::mlir::LLVM::LLVMDialect",
    "::mlir::memref::MemRefDialect",
    "::mlir::scf::SCFDialect"
  ];
}

def OutlineOps : CpuPass<"outline-ops"> {
  let summary = "Move long ops and loops to functions of their own";
  let description = [{
    In a function or a loop with many ops, all but the tiniest move. A loop with
    few ops moves as a whole, so that its steps make no more calls.
  }];
  let dependentDialects = [
    "::mlir::rnnexport::rnnabi::AbiDialect",
    "::mlir::arith::ArithDialect",
    "::mlir::LLVM::LLVMDialect",
    "::mlir::memref::MemRefDialect"
  ];
}

def LowerProducts : CpuPass<"lower-products"> {
  let summary = "Generate register-tiled kernels for packed products";
  let dependentDialects = [
    "::mlir::rnnexport::rnnabi::AbiDialect",
    "::mlir::LLVM::LLVMDialect",
    "::mlir::math::MathDialect",
    "::mlir::memref::MemRefDialect",
    "::mlir::scf::SCFDialect",
    "::mlir::vector::VectorDialect"
  ];
}

def Vectorize : CpuPass<"vectorize"> {
  let summary = "Turn linalg ops and copies on buffers into vector loops";
  let dependentDialects = [
    "::mlir::affine::AffineDialect",
    "::mlir::linalg::LinalgDialect",
    "::mlir::math::MathDialect",
    "::mlir::scf::SCFDialect",
    "::mlir::vector::VectorDialect"
  ];
}

def ApproximateMath : CpuPass<"approximate-math"> {
  let summary = "Expand the float32 functions of activations into arithmetic";
  let dependentDialects = [
    "::mlir::arith::ArithDialect",
    "::mlir::LLVM::LLVMDialect",
    "::mlir::scf::SCFDialect",
    "::mlir::vector::VectorDialect"
  ];
}

#endif // RNNEXPORT_LIB_CODEGEN_CPU_PASSES_TD
