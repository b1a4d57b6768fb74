#ifndef RNNEXPORT_LIB_DIALECT_ABI_IR_TARGET_TD
#define RNNEXPORT_LIB_DIALECT_ABI_IR_TARGET_TD

include "Dialect/Abi/IR/AbiBase.td"
include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/EnumAttr.td"

class Abi_Attr<string name, string word> : AttrDef<Abi_Dialect, name> {
  let mnemonic = word;
  let assemblyFormat = "`<` struct(params) `>`";
}

defvar Abi_Text = StringRefParameter<>;
defvar Abi_OptionalText = StringRefParameter<"", [{""}]>;
defvar Abi_Flag = DefaultValuedParameter<"bool", "false">;

def Abi_DotsAttr : Abi_Attr<"Dots", "dots"> {
  let summary = "The instructions that sum products of narrow integers";
  let description = [{
    Each is the name of an LLVM intrinsic, or is left out.

    - `bytes` adds four products of bytes to each 32-bit lane. Not every
      processor of the kind has it: it needs the LLVM feature `bytes_feature`.
    - `word_pairs` gives the sums of pairs of products of 16-bit integers.
    - `byte_pairs` does so for bytes, in 16 bits, where they may saturate.
    - `scalar_pairs` adds two products of 16-bit integers to a scalar, and
      `scalar_bytes` widens every other byte of a word for it.
    - `across` adds all the products of two vectors of bytes to a scalar.

    Weights are signed. Bytes of rows are unsigned, but for `signed_rows`.
  }];
  let parameters = (ins Abi_OptionalText:$bytes,
                        Abi_OptionalText:$bytes_feature,
                        Abi_OptionalText:$word_pairs,
                        Abi_OptionalText:$byte_pairs,
                        Abi_OptionalText:$scalar_pairs,
                        Abi_OptionalText:$scalar_bytes,
                        Abi_OptionalText:$across, Abi_Flag:$signed_rows);
  let extraClassDeclaration = [{
    /// Whether products of any bytes can be summed, with no saturation.
    bool sumsBytes() const {
      return !getBytes().empty() || !getScalarPairs().empty() ||
             !getAcross().empty();
    }
  }];
}

def Abi_Subnormals : I32Enum<"Subnormals", "what subnormal numbers cost", [
    I32EnumCase<"Switched", 0, "switched">,
    I32EnumCase<"Slow", 1, "slow">,
    I32EnumCase<"Fast", 2, "fast">,
    I32EnumCase<"ScalarOnly", 3, "scalar_only">]> {
  let cppNamespace = "::mlir::rnnexport::rnnabi";
}

def Abi_CudaAttr : Abi_Attr<"Cuda", "cuda"> {
  let summary = "An NVIDIA GPU: NN for sm_NN, and ten times its PTX version";
  let parameters = (ins "int64_t":$sm, "int64_t":$ptx);
}

def Abi_TargetAttr : Abi_Attr<"Target", "target"> {
  let summary = "All that the compiler knows of the machine that runs a model";
  let description = [{
    It stands on the module as `rnnabi.target`. A pass asks it for a capability,
    and never for an architecture.

    - `name` is what the library reports in its signature.
    - `triple`, `cpu` and `tune_cpu` are LLVM's names for the system, the
      instruction set and the scheduling model. `features` amends the set.
    - `object_format` picks the linker.
    - `level` is the number by which the runtime checks for that instruction
      set before it runs a model.
    - `widest_vector_bits` is set if one library holds code for several
      processors. All then store their weights as the widest of them would.
    - `lacks_vectors` is for Arm's scalar unit. A vector is then four registers,
      and one instruction loads several of them.
    - `has_maximum` says that one instruction gives IEEE 754's `maximum`, which
      passes NaN on and orders the zeros.
    - `widens_float16` says that an instruction turns vectors of f16 into f32.
    - `cache_bytes` is the size of one core's second-level cache.
    - `subnormals` are `switched` if a mode flushes them, and otherwise `slow`
      or `fast`. With `scalar_only`, vectors always flush and scalars need not.
    - With `scarce_memory`, small code and small buffers come before speed.
    - With a `device`, tensors live there, and the processor only launches
      kernels.

    Constraints:

    1. Pointers and indices both have 32 bits, or both 64.
    2. Threads and devices need indices of 64 bits, as the runtime passes them.
    3. A vector has 128, 256 or 512 bits, and there are at least 8 registers.
    4. There is some cache.
  }];
  let parameters = (ins Abi_Text:$name, Abi_Text:$triple,
      Abi_Text:$object_format, "int64_t":$pointer_bits, "int64_t":$index_bits,
      Abi_Text:$cpu, Abi_OptionalText:$features, Abi_Text:$tune_cpu,
      "int64_t":$level, "int64_t":$vector_bits, "int64_t":$vector_registers,
      DefaultValuedParameter<"int64_t", "0">:$widest_vector_bits,
      Abi_Flag:$lacks_vectors,
      Abi_Flag:$has_fma, Abi_Flag:$has_maximum, Abi_Flag:$widens_float16,
      "DotsAttr":$dots, "int64_t":$cache_bytes,
      DefaultValuedParameter<"Subnormals", "Subnormals::Switched">:$subnormals,
      Abi_Flag:$scarce_memory, Abi_Flag:$has_threads,
      OptionalParameter<"CudaAttr">:$device);
  let genVerifyDecl = 1;
  let extraClassDeclaration = [{
    /// Names the back end and the runtime: "cpu" or "cuda".
    ::llvm::StringRef getKind() const { return getDevice() ? "cuda" : "cpu"; }
    bool sharesWeights() const { return getWidestVectorBits() != 0; }
  }];
}

#endif // RNNEXPORT_LIB_DIALECT_ABI_IR_TARGET_TD
