include "mlir/Interfaces/SideEffectInterfaces.td"
include "rnnexport/Dialect/RNNExport/IR/RNNExportBase.td"

def Audio_Dialect : Dialect {
  let name = "audio";
  let cppNamespace = "::audio";
}

def Audio_CompressOp
    : Op<Audio_Dialect, "compress", [Pure, AllTypesMatch<["input", "result"]>]> {
  let summary = "log(1 + abs(x)), with the sign of x";
  let arguments = (ins RNNExport_FloatTensor:$input);
  let results = (outs RNNExport_FloatTensor:$result);
  let assemblyFormat = "$input attr-dict `:` type($input)";
}
