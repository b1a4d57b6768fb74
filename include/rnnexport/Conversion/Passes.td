#ifndef RNNEXPORT_CONVERSION_PASSES_TD
#define RNNEXPORT_CONVERSION_PASSES_TD

include "mlir/Pass/PassBase.td"

def ConvertRNNExportToSCF : Pass<"convert-rnnexport-to-scf"> {
  let summary = "Lower loops, conditionals and assertions to scf and cf";
  let description = [{
    Counted loops become `scf.for`. A carried tensor that keeps its size is
    yielded through `bufferization.materialize_in_destination`. Concatenated
    results are allocated before the loop where their size is known by then.
    Otherwise they, and carried tensors that append to themselves, live in a
    memref whose capacity doubles.
  }];
  let options = [
    Option<"keepAsserts", "keep-asserts", "bool", "false",
           "Keep rnnexport.assert, which reports values, instead of cf.assert">
  ];
  let dependentDialects = [
    "::mlir::arith::ArithDialect",
    "::mlir::bufferization::BufferizationDialect",
    "::mlir::cf::ControlFlowDialect", "::mlir::memref::MemRefDialect",
    "::mlir::scf::SCFDialect", "::mlir::tensor::TensorDialect"
  ];
}

def ConvertRNNXToLinalg : Pass<"convert-rnnx-to-linalg"> {
  let summary = "Lower the rnnx operators to linalg, scf and tensor";
  let options = [
    Option<"scanRows", "scan-rows", "bool", "false",
           "Accumulate along an outer axis a row at a time, as suits a CPU">
  ];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::linalg::LinalgDialect",
    "::mlir::math::MathDialect", "::mlir::scf::SCFDialect",
    "::mlir::tensor::TensorDialect"
  ];
}

def SplitComplex : Pass<"rnnexport-split-complex"> {
  let summary = "Turn each complex value into its real and its imaginary part";
  let description = [{
    An op that only moves elements is repeated for each part, and loops and
    branches carry both. Any other use of a complex type is an error.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect"];
}

def Stream : Pass<"rnnexport-stream", "::mlir::ModuleOp"> {
  let summary = "Rewrite a program for whole recordings to take them in chunks";
  let description = [{
    Each entry with an input axis of the given label then returns the steps that
    its input so far determines, and gains an entry that returns the rest. What
    needs the whole recording is an error, and all such places are reported.

    Integer constants say where windows lie, so symbols should have their data.
  }];
  let options = [
    Option<"axis", "axis", "std::string", [{"T"}], "The label of the time axis">,
    Option<"oneFrame", "one-frame", "bool", "true",
           "Add an entry of static sizes, for a chunk of exactly one frame">
  ];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::math::MathDialect",
    "::mlir::rnnexport::RNNExportDialect", "::mlir::rnnx::RNNXDialect",
    "::mlir::tensor::TensorDialect"
  ];
}

def EvaluateConstants : Pass<"rnnexport-evaluate-constants"> {
  let summary = "Compute what depends only on constants";
  let description = [{
    Broadcasts and widened weights stay as they are, unless something is
    computed from them. So does an op that would fail, that would take too long,
    or whose result is far larger than what it comes from.
  }];
  let dependentDialects = [
    "::mlir::affine::AffineDialect", "::mlir::arith::ArithDialect",
    "::mlir::func::FuncDialect", "::mlir::linalg::LinalgDialect",
    "::mlir::math::MathDialect", "::mlir::scf::SCFDialect",
    "::mlir::tensor::TensorDialect"
  ];
}

def LowerQuantization : Pass<"rnnexport-lower-quantization"> {
  let summary = "Lower each quantize and dequantize to one linalg.generic";
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::linalg::LinalgDialect",
    "::mlir::math::MathDialect", "::mlir::tensor::TensorDialect"
  ];
}

#endif // RNNEXPORT_CONVERSION_PASSES_TD
