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

def ConvertSCFToRNNExport : Pass<"convert-scf-to-rnnexport"> {
  let summary = "Raise scf.for, scf.while and scf.if to our control flow";
  let description = [{
    A carried tensor keeps its size, and so its buffer, wherever the ops of the
    body imply that.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::rnnexport::RNNExportDialect"
  ];
}

def CountLoops : Pass<"rnnexport-count-loops"> {
  let summary = "Turn each while that counts to a fixed bound into a loop_for";
  let description = [{
    A loop that may end early stays, but holds its counters as scalars.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::tensor::TensorDialect"
  ];
}

def ConvertLinalgToRNNX : Pass<"convert-linalg-to-rnnx"> {
  let summary = "Raise products, elementwise ops and reshapes to our operators";
  let description = [{
    The passes that fold, merge and round weights then see them as they see
    those of an imported model. Other linalg ops stay as they are.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::math::MathDialect",
    "::mlir::rnnx::RNNXDialect", "::mlir::tensor::TensorDialect"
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

//===----------------------------------------------------------------------===//
// From upstream dialects, in the order of `--rnnexport-from-upstream`. None of
// them fails: what they cannot convert stays, for the verifier or for a host.
//===----------------------------------------------------------------------===//

class UpstreamPass<string name, list<string> dialects = []>
    : Pass<"rnnexport-" # name, "::mlir::ModuleOp"> {
  let dependentDialects = !foreach(dialect, dialects, "::mlir::" # dialect);
}

def ConvertSymbols : UpstreamPass<"convert-symbols", [
    "func::FuncDialect", "rnnexport::RNNExportDialect"]> {
  let summary = "Turn globals into parameters and buffers, and constants dense";
  let description = [{
    A module that only wraps another gives way to it, and `ml_program.func`
    becomes `func.func`.
  }];
}

def DropSigns : UpstreamPass<"drop-signs"> {
  let summary = "Make integer types signless, and note unsigned ones as dtypes";
}

def DecomposeUpstream : UpstreamPass<"decompose-upstream", [
    "linalg::LinalgDialect", "rnnexport::RNNExportDialect", "rnnx::RNNXDialect",
    "scf::SCFDialect"]> {
  let summary = "Spell out aggregate ops, affine ops and parallel loops";
}

def InlineCalls : UpstreamPass<"inline-calls"> {
  let summary = "Inline calls into the public functions, and erase the callees";
}

def AdaptEntries : UpstreamPass<"adapt-entries", ["tensor::TensorDialect"]> {
  let summary = "Give the public functions tensors for ports, and name those";
  let description = [{
    Names come from the attributes of other compilers, which are then dropped.
  }];
}

def SimplifyLinalg : UpstreamPass<"simplify-linalg", ["scf::SCFDialect"]> {
  let summary = "Leave only the forms of linalg ops that the back ends run";
  let description = [{
    Named ops other than `fill` and `transpose` become `generic`. One that makes
    tensors in its body, or writes only part of an output, becomes `scf` loops.
  }];
}

def AddChecks : UpstreamPass<"add-checks", [
    "cf::ControlFlowDialect", "rnnexport::RNNExportDialect",
    "rnnx::RNNXDialect", "scf::SCFDialect"]> {
  let summary = "Assert what ops require of sizes, indices and divisors";
  let description = [{
    A check that is known to hold is left out, and one that no trip changes goes
    before its loop. The module gains `rnnexport.checked`. One that has that
    attribute, or that has `rnnexport.version` and no op of linalg or scf, is
    left as it is.
  }];
  let options = [
    Option<"alwaysMark", "always-mark", "bool", "false",
           "Add rnnexport.checked also to a module that needed no checks">
  ];
}

def CheckContract : Pass<"rnnexport-check-contract", "::mlir::ModuleOp"> {
  let summary = "Report each op and type that is outside the input contract";
  let options = [
    Option<"list", "list", "bool", "false",
           "Instead, print whether each upstream op is taken or refused">
  ];
  let dependentDialects = [
    "::mlir::affine::AffineDialect", "::mlir::arith::ArithDialect",
    "::mlir::bufferization::BufferizationDialect",
    "::mlir::cf::ControlFlowDialect", "::mlir::func::FuncDialect",
    "::mlir::linalg::LinalgDialect", "::mlir::math::MathDialect",
    "::mlir::ml_program::MLProgramDialect", "::mlir::scf::SCFDialect",
    "::mlir::tensor::TensorDialect", "::mlir::ub::UBDialect"
  ];
}

#endif // RNNEXPORT_CONVERSION_PASSES_TD
