#ifndef RNNEXPORT_BASE_TD
#define RNNEXPORT_BASE_TD

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/EnumAttr.td"
include "mlir/IR/OpBase.td"

def RNNExport_Dialect : Dialect {
  let name = "rnnexport";
  let cppNamespace = "::mlir::rnnexport";
  let summary = "Recurrent layers, control flow and named state on tensors";
  let useDefaultAttributePrinterParser = 1;
}

class RNNExport_Op<string mnemonic, list<Trait> traits = []>
    : Op<RNNExport_Dialect, mnemonic, traits>;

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
  }];
  let parameters = (ins EnumParameter<RNNExport_ActivationKind>:$kind,
                        OptionalArrayRefParameter<"double">:$coefficients);
  let assemblyFormat = "`<` $kind (`,` $coefficients^)? `>`";
  let genVerifyDecl = 1;
}

def RNNExport_FloatTensor : RankedTensorOf<[F16, BF16, F32, F64]>;
def RNNExport_Predicate : AnyTypeOf<[I1, 0DTensorOf<[I1]>]>;
def RNNExport_Value
    : AnyTypeOf<[AnyRankedTensor, AnySignlessIntegerOrIndex, AnyFloat]>;

#endif // RNNEXPORT_BASE_TD
