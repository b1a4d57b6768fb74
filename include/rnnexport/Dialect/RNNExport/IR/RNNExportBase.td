#ifndef RNNEXPORT_BASE_TD
#define RNNEXPORT_BASE_TD

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/EnumAttr.td"
include "mlir/IR/OpBase.td"

def RNNExport_Dialect : Dialect {
  let name = "rnnexport";
  let cppNamespace = "::mlir::rnnexport";
  let summary = "Recurrent layers, control flow and named state on tensors";
  let description = [{
    This reference is generated from the op definitions by the build target
    `update-op-docs`. [dialect.md](dialect.md) explains the design.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::tensor::TensorDialect"
  ];
  let useDefaultAttributePrinterParser = 1;
  let hasCanonicalizer = 1;
  let hasConstantMaterializer = 1;
  let hasOperationAttrVerify = 1;
  let hasRegionArgAttrVerify = 1;
  let hasRegionResultAttrVerify = 1;
}

def RNNExport_KnownAttributes : NativeOpTrait<"KnownAttributes"> {
  let cppNamespace = "::mlir::rnnexport";
}

class RNNExport_Op<string mnemonic, list<Trait> traits = []>
    : Op<RNNExport_Dialect, mnemonic, traits # [RNNExport_KnownAttributes]>;

def RNNExport_ActivationKind : I32Enum<"ActivationKind", "activation function", [
    I32EnumCase<"Sigmoid", 0, "sigmoid">,
    I32EnumCase<"Tanh", 1, "tanh">,
    I32EnumCase<"Relu", 2, "relu">,
    I32EnumCase<"Affine", 3, "affine">,
    I32EnumCase<"LeakyRelu", 4, "leaky_relu">,
    I32EnumCase<"ThresholdedRelu", 5, "thresholded_relu">,
    I32EnumCase<"ScaledTanh", 6, "scaled_tanh">,
    I32EnumCase<"HardSigmoid", 7, "hard_sigmoid">,
    I32EnumCase<"Elu", 8, "elu">,
    I32EnumCase<"Softsign", 9, "softsign">,
    I32EnumCase<"Softplus", 10, "softplus">]> {
  let cppNamespace = "::mlir::rnnexport";
}

def RNNExport_ActivationAttr : AttrDef<RNNExport_Dialect, "Activation"> {
  let mnemonic = "activation";
  let summary = "An activation function and its coefficients";
  let description = [{
    A function lists exactly the coefficients it takes, alpha before beta:
    `#rnnexport.activation<tanh>`, `#rnnexport.activation<elu, 1.0>`,
    `#rnnexport.activation<hard_sigmoid, 0.2, 0.5>`.

    | Function | Value |
    |---|---|
    | `sigmoid`, `tanh`, `relu` | 1 / (1 + exp(-x)), tanh(x), max(x, 0) |
    | `softsign`, `softplus` | x / (1 + abs(x)), log(1 + exp(x)) |
    | `leaky_relu` | alpha x if x < 0, else x |
    | `thresholded_relu` | 0 if x <= alpha, else x |
    | `elu` | alpha (exp(x) - 1) if x < 0, else x |
    | `affine` | alpha x + beta |
    | `hard_sigmoid` | alpha x + beta, clamped to [0, 1] |
    | `scaled_tanh` | alpha tanh(beta x) |
  }];
  let parameters = (ins EnumParameter<RNNExport_ActivationKind>:$kind,
                        ArrayRefParameter<"::mlir::FloatAttr">:$coefficients);
  let hasCustomAssemblyFormat = 1;
  let genVerifyDecl = 1;
}

def RNNExport_FloatTensor : RankedTensorOf<[F16, BF16, F32, F64]>;
def RNNExport_Predicate : AnyTypeOf<[I1, 0DTensorOf<[I1]>]>;
def RNNExport_Value
    : AnyTypeOf<[AnyRankedTensor, AnySignlessIntegerOrIndex, AnyFloat]>;

#endif // RNNEXPORT_BASE_TD
