include "mlir/Interfaces/SideEffectInterfaces.td"
include "rnnexport/Dialect/RNNExport/IR/Interfaces.td"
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

def Audio_HalveOp
    : Op<Audio_Dialect, "halve",
         [Pure, DeclareOpInterfaceMethods<RNNExport_StreamableOpInterface>]> {
  let summary = "Halves the sample rate: y[t] = x[2t] + x[2t + 1] + x[2t + 2]";
  let arguments = (ins 1DTensorOf<[F32]>:$input);
  let results = (outs 1DTensorOf<[F32]>:$result);
  let assemblyFormat = "$input attr-dict `:` type($input) `->` type($result)";
}

def Audio_SmoothOp
    : Op<Audio_Dialect, "smooth",
         [Pure, DeclareOpInterfaceMethods<RNNExport_StreamableOpInterface>]> {
  let summary = "y[t] = decay * y[t - 1] + x[t], where y[-1] is `initial`";
  let arguments = (ins 1DTensorOf<[F32]>:$input, 0DTensorOf<[F32]>:$initial, F32:$decay);
  let results = (outs 1DTensorOf<[F32]>:$output, 0DTensorOf<[F32]>:$last);
  let assemblyFormat = "operands attr-dict `:` functional-type(operands, results)";
}
