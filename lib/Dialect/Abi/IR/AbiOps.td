#ifndef RNNEXPORT_LIB_DIALECT_ABI_IR_ABIOPS_TD
#define RNNEXPORT_LIB_DIALECT_ABI_IR_ABIOPS_TD

include "Dialect/Abi/IR/AbiBase.td"
include "Dialect/Abi/IR/Target.td"

class Abi_Op<string mnemonic, list<Trait> traits = []>
    : Op<Abi_Dialect, mnemonic, traits>;

def Abi_ArgumentOp : Abi_Op<"argument", [Pure]> {
  let summary = "The caller's tensor at a position, to be read only";
  let arguments = (ins I64Attr:$position);
  let results = (outs AnyMemRef:$result);
  let assemblyFormat = "$position attr-dict `:` type($result)";
}

def Abi_PublishOp : Abi_Op<"publish", [Abi_TellsRuntime]> {
  let summary = "Makes a buffer's contents the result at a position";
  let arguments = (ins I64Attr:$position,
                       Arg<AnyMemRef, "", [MemRead]>:$contents);
  let assemblyFormat = "$position `,` $contents attr-dict `:` type($contents)";
}

def Abi_ResultBufferOp : Abi_Op<"result_buffer", [Abi_TellsRuntime]> {
  let summary = "The memory that the runtime provides for a result";
  let arguments = (ins I64Attr:$position, Variadic<Index>:$dynamic_sizes);
  let results = (outs AnyMemRef:$result);
  let assemblyFormat =
      "$position `(` $dynamic_sizes `)` attr-dict `:` type($result)";
}

def Abi_ResultShapeOp : Abi_Op<"result_shape", [Abi_TellsRuntime]> {
  let summary = "Reports the shape of the result at a position";
  let arguments = (ins I64Attr:$position, Variadic<Index>:$sizes);
  let assemblyFormat = "$position `[` $sizes `]` attr-dict";
}

def Abi_WillWriteOp : Abi_Op<"will_write", [Abi_TellsRuntime]> {
  let summary = "Announces a write to a part of the patched result at a position";
  let arguments = (ins I64Attr:$position,
                       Arg<AnyMemRef, "", [MemRead, MemWrite]>:$part);
  let assemblyFormat = "$position `,` $part attr-dict `:` type($part)";
}

def Abi_WorkOp : Abi_Op<"work", [Abi_TellsRuntime]> {
  let summary = "Tells how many operations a call next to it stands for";
  let arguments = (ins Index:$amount);
  let assemblyFormat = "$amount attr-dict";
}

def Abi_StopIfOp : Abi_Op<"stop_if", [Abi_TellsRuntime]> {
  let summary = "Leaves the function if the runtime's answer is not zero";
  let arguments = (ins I32:$answer);
  let assemblyFormat = "$answer attr-dict";
}

#endif // RNNEXPORT_LIB_DIALECT_ABI_IR_ABIOPS_TD
