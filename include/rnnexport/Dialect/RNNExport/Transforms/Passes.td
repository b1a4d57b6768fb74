#ifndef RNNEXPORT_DIALECT_TRANSFORMS_PASSES_TD
#define RNNEXPORT_DIALECT_TRANSFORMS_PASSES_TD

include "mlir/Pass/PassBase.td"

def DecomposeRNN : Pass<"rnnexport-decompose-rnn"> {
  let summary = "Turn each layer into an input product and a loop over a cell";
  let dependentDialects = ["::mlir::rnnx::RNNXDialect"];
}

def ExpandCells : Pass<"rnnexport-expand-cells"> {
  let summary = "Turn each cell into matrix products and elementwise ops";
  let dependentDialects = [
    "::mlir::math::MathDialect", "::mlir::rnnx::RNNXDialect"
  ];
}

def KeepHalfWeights : Pass<"rnnexport-keep-half-weights"> {
  let summary = "Keep large 16-bit weights from being widened by folders";
  let description = [{
    A product with such weights is taken in f32, and their cast becomes a
    `rnnexport.dequantize`.
  }];
  let dependentDialects = ["::mlir::rnnexport::RNNExportDialect"];
}

def QuantizeWeights : Pass<"rnnexport-quantize-weights"> {
  let summary = "Round large constant weights to int8, or to 16-bit floats";
  let description = [{
    Applies to matrix products, convolutions and embedding tables, so it runs
    once symbols are inlined and cells are expanded. Integers have a scale for
    each output channel.
  }];
  let options = [Option<"format", "format", "std::string", [{"int8"}],
                        "int8, float16 or bfloat16">];
  let dependentDialects = ["::mlir::rnnexport::RNNExportDialect"];
}

def Lift : Pass<"rnnexport-lift", "::mlir::ModuleOp"> {
  let summary = "Turn symbols into arguments, and mutations into results";
  let options = [
    Option<"onlyMutable", "only-mutable", "bool", "false",
           "Leave alone the symbols that nothing sets">
  ];
  let dependentDialects = ["::mlir::rnnexport::RNNExportDialect"];
}

def Unlift : Pass<"rnnexport-unlift", "::mlir::ModuleOp"> {
  let summary = "Turn lifted arguments and results back into reads and writes";
  let dependentDialects = ["::mlir::rnnexport::RNNExportDialect"];
}

def FeedBack : Pass<"rnnexport-feed-back", "::mlir::ModuleOp"> {
  let summary = "Turn an input and the output that replaces it into a buffer";
  let description = [{
    Each pair is `INPUT=OUTPUT`, or just `INPUT` for one that the program
    writes back. Either name may follow `METHOD:`, and `\HH` is a byte in
    hexadecimal. Both leave the signature and the call structure.

    The buffer is named `INPUT` and stands for that input in every entry, or is
    named `METHOD.INPUT`. It starts as the input's `rnnexport.initial`, or as
    zeros with 1 for each dynamic size.
  }];
  let options = [
    ListOption<"pairs", "state", "std::string", "Each input and its output">,
    ListOption<"stored", "stored", "std::string",
               "The new buffers whose first values are in the weights file">
  ];
  let dependentDialects = ["::mlir::rnnexport::RNNExportDialect"];
}

def InlineSymbols : Pass<"rnnexport-inline-symbols", "::mlir::ModuleOp"> {
  let summary = "Replace the symbols with their data, once mutations are lifted";
}

def LoadWeights : Pass<"rnnexport-load-weights", "::mlir::ModuleOp"> {
  let summary = "Read the symbols' data from the program's safetensors file";
  let options = [
    Option<"folder", "folder", "std::string", "",
           "The folder that holds the file; by default the program's own">,
    Option<"file", "file", "std::string", "",
           "A file to read in place of the one that the program names">
  ];
}

def HideFolders : Pass<"rnnexport-hide-folders"> {
  let summary = "Cut each path in an assertion's message down to its file name";
  let description = [{
    Messages are shipped in a library, which must not tell where its author
    keeps files. Locations, which only the compiler reports, stay whole.
  }];
}

#endif // RNNEXPORT_DIALECT_TRANSFORMS_PASSES_TD
