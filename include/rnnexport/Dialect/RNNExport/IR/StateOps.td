#ifndef RNNEXPORT_STATE_OPS_TD
#define RNNEXPORT_STATE_OPS_TD

include "rnnexport/Dialect/RNNExport/IR/RNNExportBase.td"
include "mlir/IR/BuiltinAttributeInterfaces.td"
include "mlir/IR/SymbolInterfaces.td"

// With no `value`, the data lies under the symbol's name in the safetensors
// file that the module's `rnnexport.weights` attribute names. `dtype` names an
// unsigned element type, which the signless `type` cannot.
defvar SymbolArguments = (ins
    SymbolNameAttr:$sym_name, TypeAttrOf<AnyRankedTensor>:$type,
    OptionalAttr<ElementsAttr>:$value, OptionalAttr<StrAttr>:$dtype);

def RNNExport_ParamOp : RNNExport_Op<"param", [Symbol]> {
  let arguments = SymbolArguments;
}

def RNNExport_BufferOp : RNNExport_Op<"buffer", [Symbol]> {
  let description = [{
    A buffer's type may be dynamic, so that its size can change between calls.
    Its initial value has a compatible static type.
  }];
  let arguments = !con(SymbolArguments, (ins UnitAttr:$non_persistent));
}

def RNNExport_ConstantOp : RNNExport_Op<"constant", [Symbol]> {
  let arguments = SymbolArguments;
}

def RNNExport_GetOp : RNNExport_Op<"get"> {
  let arguments = (ins FlatSymbolRefAttr:$symbol);
  let results = (outs AnyRankedTensor:$result);
  let assemblyFormat = "$symbol attr-dict `:` type($result)";
}

def RNNExport_SetOp : RNNExport_Op<"set"> {
  let arguments = (ins FlatSymbolRefAttr:$symbol, AnyRankedTensor:$value);
  let assemblyFormat = "$symbol `,` $value attr-dict `:` type($value)";
}

def RNNExport_WriteBackOp
    : RNNExport_Op<"write_back", [AllTypesMatch<["value", "argument"]>]> {
  let summary = "Gives the caller's tensor a new value once the call succeeds";
  let arguments = (ins AnyRankedTensor:$value, AnyRankedTensor:$argument);
  let assemblyFormat = "$value `to` $argument attr-dict `:` type($value)";
}

#endif // RNNEXPORT_STATE_OPS_TD
