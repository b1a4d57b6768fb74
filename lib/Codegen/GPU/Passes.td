#ifndef RNNEXPORT_LIB_CODEGEN_GPU_PASSES_TD
#define RNNEXPORT_LIB_CODEGEN_GPU_PASSES_TD

include "mlir/Pass/PassBase.td"

class GpuPass<string name> : Pass<"rnngpu-" # name, "::mlir::ModuleOp">;

def HoistProducts : GpuPass<"hoist-products"> {
  let summary = "Take the product with each step of a sequence before the loop";
  let description = [{
    Also stores constant matrices with the axis that is summed innermost.
  }];
  let dependentDialects = ["::mlir::tensor::TensorDialect"];
}

def PrepareBuffers : GpuPass<"prepare-buffers"> {
  let summary = "Leave only linalg ops that stages can hold, and scalar loops";
  let dependentDialects = [
    "::mlir::affine::AffineDialect",
    "::mlir::linalg::LinalgDialect",
    "::mlir::scf::SCFDialect"
  ];
}

def FormStages : GpuPass<"form-stages"> {
  let summary = "Group products and reductions with the ops around them";
  let description = [{
    Where a step overwrites the state that its product reads, the product gets
    a copy that alternates between two buffers.
  }];
  let dependentDialects = [
    "::mlir::rnnexport::rnngpu::RNNGpuDialect",
    "::mlir::arith::ArithDialect",
    "::mlir::linalg::LinalgDialect"
  ];
}

def OutlineKernels : GpuPass<"outline-kernels"> {
  let summary = "Move all work on buffers into kernels";
  let description = [{
    A loop moves whole where one block, or a team of blocks, can take each of
    its rows. Runs of small ops share one kernel. The host waits for the device
    only for a value that decides a size or its own control flow.
  }];
}

#endif // RNNEXPORT_LIB_CODEGEN_GPU_PASSES_TD
