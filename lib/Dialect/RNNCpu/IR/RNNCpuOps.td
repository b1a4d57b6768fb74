#ifndef RNNEXPORT_LIB_DIALECT_RNNCPU_IR_RNNCPUOPS_TD
#define RNNEXPORT_LIB_DIALECT_RNNCPU_IR_RNNCPUOPS_TD

include "mlir/IR/EnumAttr.td"
include "mlir/IR/OpBase.td"
include "mlir/Interfaces/DestinationStyleOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def RNNCpu_Dialect : Dialect {
  let name = "rnncpu";
  let cppNamespace = "::mlir::rnnexport::rnncpu";
  let summary = "What the CPU pipeline needs between linalg and LLVM (internal)";
}

class RNNCpu_Op<string mnemonic, list<Trait> traits = []>
    : Op<RNNCpu_Dialect, mnemonic, traits>;

def RNNCpu_Encoding : I32EnumAttr<"Encoding", "how weights are stored", [
    I32EnumAttrCase<"Float", 0, "float">,
    I32EnumAttrCase<"Half", 1, "half">,
    I32EnumAttrCase<"Bytes", 2, "bytes">,
    I32EnumAttrCase<"OffsetBytes", 3, "offset_bytes">,
    I32EnumAttrCase<"Dot", 4, "dot">,
    I32EnumAttrCase<"OffsetDot", 5, "offset_dot">,
    I32EnumAttrCase<"WordDot", 6, "word_dot">,
    I32EnumAttrCase<"OffsetWordDot", 7, "offset_word_dot">,
    I32EnumAttrCase<"BFloat", 8, "bfloat">]> {
  let cppNamespace = "::mlir::rnnexport::rnncpu";
}

def RNNCpu_ProductOp : RNNCpu_Op<"product", [DestinationStyleOpInterface,
    DeclareOpInterfaceMethods<MemoryEffectsOpInterface>]> {
  let summary = "Rows times packed weights, plus a bias";
  let description = [{
    `rows` is [M, K] and `out` is [M, P * W], which is overwritten.
    `panels` is [P, lines, W]: each panel holds the biases and the weights of W
    columns, in the order that a kernel reads them. If `out` is narrower, the
    last panels are padding.

    `half`, `bfloat`, `bytes` and `offset_bytes` (with a zero point) are narrow
    weights, widened in registers.

    With the kinds of `dot`, weights are bytes and the rows are integers too.
    `row_scales` has an entry for each row, or rank 0.

    - `dot`: rows of bytes, whose zero point is fixed.
    - `offset_dot`: rows of bytes. An entry of `row_scales` is an i64, with the
      bits of the scale, and above them the zero point.
    - `word_dot`: rows of 16 bits.
    - `offset_word_dot`: the same, for weights with a zero point.

    With `skips_zeros`, rows that are all zero, as an initial state usually is,
    give the bias and read no weights. It needs finite weights, and no scale of
    rank 0.

    `lacks_bias` says that the biases are all zero. With `accumulates`, which is
    only for buffers, what `out` holds takes their place.

    With `windows`, the rows are read in place from an operand of any rank, and
    `out` is dense, with several axes of rows. The map takes a position on each
    of those, then on each axis of `depth`, to an element of the operand.
  }];
  let arguments = (ins AnyShaped:$rows, AnyShaped:$panels,
                       Optional<AnyShaped>:$row_scales, AnyShaped:$out,
                       RNNCpu_Encoding:$encoding, UnitAttr:$skips_zeros,
                       OptionalAttr<AffineMapAttr>:$windows,
                       OptionalAttr<DenseI64ArrayAttr>:$depth,
                       UnitAttr:$lacks_bias, UnitAttr:$accumulates);
  let results = (outs Optional<AnyRankedTensor>:$result);
  let assemblyFormat = [{
    $encoding $rows `,` $panels (`,` $row_scales^)? `into` $out attr-dict `:`
    functional-type(operands, results)
  }];
  let builders = [OpBuilder<(ins "::mlir::Type":$result, "::mlir::Value":$rows,
      "::mlir::Value":$panels, "::mlir::Value":$rowScales, "::mlir::Value":$out,
      "Encoding":$encoding, "bool":$skipsZeros), [{
    build($_builder, $_state, result, rows, panels, rowScales, out, encoding,
          skipsZeros, /*windows=*/nullptr, /*depth=*/nullptr,
          /*lacks_bias=*/false, /*accumulates=*/false);
  }]>];
  let extraClassDeclaration = [{
    ::mlir::MutableOperandRange getDpsInitsMutable() { return getOutMutable(); }
  }];
  let hasVerifier = 1;
}

#endif // RNNEXPORT_LIB_DIALECT_RNNCPU_IR_RNNCPUOPS_TD
