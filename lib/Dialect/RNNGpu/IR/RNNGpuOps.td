#ifndef RNNEXPORT_LIB_DIALECT_RNNGPU_IR_RNNGPUOPS_TD
#define RNNEXPORT_LIB_DIALECT_RNNGPU_IR_RNNGPUOPS_TD

include "Dialect/Abi/IR/AbiBase.td"
include "mlir/IR/OpBase.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def RNNGpu_Dialect : Dialect {
  let name = "rnngpu";
  let cppNamespace = "::mlir::rnnexport::rnngpu";
  let summary = "What host code needs beside the gpu dialect (internal)";
}

class RNNGpu_Op<string mnemonic, list<Trait> traits = []>
    : Op<RNNGpu_Dialect, mnemonic, traits>;

def RNNGpu_StageOp : RNNGpu_Op<"stage", [NoTerminator, SingleBlock,
    NoRegionArguments, RecursiveMemoryEffects]> {
  let summary = "Linalg ops on buffers that run as one, point by point";
  let description = [{
    No point reads what another writes, so nothing in a stage has to wait. The
    first op's last parallel loop falls into `gates` equal parts. A point takes
    one position of each part, and each op covers all the parts or only one.
  }];
  let arguments = (ins I64Attr:$gates);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = "`gates` $gates $region attr-dict";
}

def RNNGpu_WeightsOp : RNNGpu_Op<"weights", [Pure]> {
  let summary = "The device's copy of all the model's constants";
  let results = (outs MemRefRankOf<[I8], [1]>:$result);
  let assemblyFormat = "attr-dict `:` type($result)";
}

def RNNGpu_StatusOp : RNNGpu_Op<"status", [Pure]> {
  let summary = "Where kernels record a failed check";
  let results = (outs MemRefRankOf<[I64], [1]>:$result);
  let assemblyFormat = "attr-dict `:` type($result)";
}

def RNNGpu_ReadOp : RNNGpu_Op<"read", [Abi_TellsRuntime,
    TypesMatchWith<"the result is an element", "source", "result",
                   "::llvm::cast<::mlir::MemRefType>($_self).getElementType()">]> {
  let summary = "Waits for the device, and fetches one element";
  let arguments = (ins Arg<AnyMemRef, "", [MemRead]>:$source,
                       Variadic<Index>:$indices);
  let results = (outs AnyType:$result);
  let assemblyFormat = "$source `[` $indices `]` attr-dict `:` type($source)";
}

def RNNGpu_ResidentBlocksOp : RNNGpu_Op<"resident_blocks", [Pure]> {
  let summary = "How many blocks of a kernel can run at the same time";
  let arguments = (ins SymbolRefAttr:$kernel, I64Attr:$threads,
                       I64Attr:$shared_bytes);
  let results = (outs Index:$result);
  let assemblyFormat = "$kernel attr-dict";
}

#endif // RNNEXPORT_LIB_DIALECT_RNNGPU_IR_RNNGPUOPS_TD
