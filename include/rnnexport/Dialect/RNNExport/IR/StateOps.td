#ifndef RNNEXPORT_STATE_OPS_TD
#define RNNEXPORT_STATE_OPS_TD

include "rnnexport/Dialect/RNNExport/IR/Interfaces.td"
include "rnnexport/Dialect/RNNExport/IR/RNNExportBase.td"
include "mlir/IR/BuiltinAttributeInterfaces.td"
include "mlir/IR/SymbolInterfaces.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

defvar SymbolArguments = (ins
    SymbolNameAttr:$sym_name, TypeAttrOf<AnyRankedTensor>:$type,
    OptionalAttr<ElementsAttr>:$value, OptionalAttr<StrAttr>:$dtype);

class RNNExport_SymbolOp<string mnemonic, string flags = "">
    : RNNExport_Op<mnemonic, [HasParent<"::mlir::ModuleOp">, Symbol,
                              RNNExport_TensorSymbolOpInterface]> {
  let assemblyFormat =
      flags # "$sym_name `:` $type (`=` $value^)? attr-dict";
}

def RNNExport_ParamOp : RNNExport_SymbolOp<"param"> {
  let summary = "A trained tensor";
  let description = [{
    With no `value`, the data lies under the symbol's name in the safetensors
    file that the module's `rnnexport.weights` attribute names. `dtype` names
    an unsigned or a complex element type, which `type` does not show. Tied
    weights are one symbol.

    ```mlir
    rnnexport.param @"lstm.weight_ih_l0" : tensor<32x5xf32>
    rnnexport.param @scale : tensor<2xf32> = dense<[0.5, 2.0]> : tensor<2xf32>
    ```

    Constraints, which buffers and constants share:
    - (C1) The type is static, except in a buffer.
    - (C2) `value` is a `dense` or `dense_resource` attribute. A resource has
      one byte per i1.
    - (C3) `value` has the symbol's element type, rank and static sizes.
    - (C4) `dtype` is `uint8` to `uint64`, as wide as the integer elements; or
      `complex64` or `complex128`, for f32 or f64 with a last axis of 2.
  }];
  let arguments = SymbolArguments;
}

def RNNExport_BufferOp
    : RNNExport_SymbolOp<"buffer", "(`non_persistent` $non_persistent^)?"> {
  let summary = "A tensor that keeps its value from one call to the next";
  let description = [{
    A buffer's type may be dynamic, so that its size can change between calls.
    Its initial value has a compatible static type. `non_persistent` marks one
    that the source model leaves out of its state dict. The name
    `rnnexport.generator` is reserved for the key and the counter of the random
    numbers, a `tensor<2xi64>` that `seed` sets.

    ```mlir
    rnnexport.buffer @history : tensor<?xf32> = dense<0.0> : tensor<1xf32>
    ```
  }];
  let arguments = !con(SymbolArguments, (ins UnitAttr:$non_persistent));
}

def RNNExport_ConstantOp : RNNExport_SymbolOp<"constant"> {
  let summary = "A named tensor that is neither trained nor changed";
  let arguments = SymbolArguments;
}

def RNNExport_GetOp : RNNExport_Op<"get", [
    DeclareOpInterfaceMethods<SymbolUserOpInterface>]> {
  let summary = "Reads a symbol";
  let description = [{
    The result is the symbol's value at this point. A later `rnnexport.set`
    does not change it.

    Constraints:
    - (C1) The symbol is a parameter, a buffer or a constant.
    - (C2) The result has its type.
  }];
  let arguments = (ins Arg<FlatSymbolRefAttr, "", [MemRead]>:$symbol);
  let results = (outs AnyRankedTensor:$result);
  let assemblyFormat = "$symbol attr-dict `:` type($result)";
}

def RNNExport_SetOp : RNNExport_Op<"set", [
    DeclareOpInterfaceMethods<SymbolUserOpInterface>]> {
  let summary = "Gives a buffer a new value";
  let description = [{
    Later reads see the value at once. Later calls see it only if this call
    succeeds.

    Constraints:
    - (C1) The symbol is a buffer.
    - (C2) The value has its element type, rank and static sizes.
  }];
  let arguments = (ins Arg<FlatSymbolRefAttr, "", [MemWrite]>:$symbol,
                       AnyRankedTensor:$value);
  let assemblyFormat = "$symbol `,` $value attr-dict `:` type($value)";
}

def RNNExport_WriteBackOp : RNNExport_Op<"write_back", [
    AllTypesMatch<["value", "argument"]>, MemoryEffects<[MemWrite]>]> {
  let summary = "Gives the caller's tensor a new value once the call succeeds";
  let description = [{
    The last write to run wins. Within the call, `argument` keeps the value it
    had on entry. The call fails if the two differ in a dynamic size.

    Constraints:
    - (C1) `argument` is an argument of the enclosing function.
    - (C2) `value` has its type.
  }];
  let arguments = (ins AnyRankedTensor:$value, AnyRankedTensor:$argument);
  let assemblyFormat = "$value `to` $argument attr-dict `:` type($value)";
  let hasVerifier = 1;
}

#endif // RNNEXPORT_STATE_OPS_TD
