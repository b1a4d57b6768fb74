#ifndef RNNEXPORT_QUANTIZE_OPS_TD
#define RNNEXPORT_QUANTIZE_OPS_TD

include "rnnexport/Dialect/RNNExport/IR/RNNExportBase.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

defvar RealTensor = RankedTensorOf<[F32]>;
defvar StoredTensor = RankedTensorOf<[I8, I32, F16, BF16]>;
defvar QuantizationParameters = (ins
    Optional<RealTensor>:$scale, Optional<RankedTensorOf<[I8, I32]>>:$zero_point,
    OptionalAttr<I64Attr>:$axis, UnitAttr:$is_unsigned);

class RNNExport_QuantizationOp<string mnemonic>
    : RNNExport_Op<mnemonic, [AttrSizedOperandSegments, Pure,
          DeclareOpInterfaceMethods<ReifyRankedShapedTypeOpInterface,
                                    ["reifyResultShapes"]>]> {
  let assemblyFormat = [{
    $input (`scale` `(` $scale^ `)`)? (`zero_point` `(` $zero_point^ `)`)?
    attr-dict `:` functional-type(operands, results)
  }];
  let hasVerifier = 1;
  let hasFolder = 1;
}

def RNNExport_QuantizeOp : RNNExport_QuantizationOp<"quantize"> {
  let summary = "Rounds a tensor to a narrow storage type";
  let description = [{
    An integer element is `rint(input / scale) + zero_point`, as in ONNX. With
    `by_reciprocal` it is `rint(input * (1 / scale) + zero_point)`, as in
    PyTorch. `rint` rounds ties to even. The result is clamped to the range of
    the storage type, and NaN gives the lowest value. Storage in f16 or bf16 is
    a plain cast.

    ```mlir
    %q = rnnexport.quantize %x scale(%s) zero_point(%z) {is_unsigned}
        : (tensor<?x8xf32>, tensor<f32>, tensor<i8>) -> tensor<?x8xi8>
    ```

    Constraints, which `rnnexport.dequantize` shares:
    - (C1) The input and the result have one shape.
    - (C2) Integer storage needs a `scale`. Float storage takes no `scale`,
      `zero_point` or `axis`.
    - (C3) Only i8 storage may be `is_unsigned`.
    - (C4) `axis` is an axis of the input, and has a static size.
    - (C5) `scale` has one element per position along `axis`, or else rank 0.
    - (C6) `zero_point`, which defaults to zero, has the shape of `scale` and
      the storage type.
    - (C7) A constant `scale` is positive and finite.
  }];
  let arguments = !con((ins RealTensor:$input), QuantizationParameters,
                       (ins UnitAttr:$by_reciprocal));
  let results = (outs StoredTensor:$result);
}

def RNNExport_DequantizeOp : RNNExport_QuantizationOp<"dequantize"> {
  let summary = "The real values that a narrow tensor stands for";
  let description = [{
    An element is `(input - zero_point) * scale`, or a plain cast from floats.
    The constraints are those of `rnnexport.quantize`.

    Any op may take the result as its weights. A constant input stays narrow:
    only vectors and i32 storage fold to floats. With `integer_products`, a
    product with the result may round its other operand to 8 bits, with one
    scale per row.

    ```mlir
    %w = rnnexport.dequantize %q scale(%s) {axis = 0 : i64}
        : (tensor<32x8xi8>, tensor<32xf32>) -> tensor<32x8xf32>
    ```
  }];
  let arguments = !con((ins StoredTensor:$input), QuantizationParameters,
                       (ins UnitAttr:$integer_products));
  let results = (outs RealTensor:$result);
  let builders = [OpBuilder<(ins "::mlir::Type":$type, "::mlir::Value":$floats), [{
    build($_builder, $_state, type, floats, ::mlir::Value(), ::mlir::Value(),
          ::mlir::IntegerAttr());
  }]>];
  let hasCanonicalizer = 1;
}

#endif // RNNEXPORT_QUANTIZE_OPS_TD
