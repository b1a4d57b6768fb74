#ifndef RNNEXPORT_LIB_DIALECT_ABI_IR_ABIBASE_TD
#define RNNEXPORT_LIB_DIALECT_ABI_IR_ABIBASE_TD

include "mlir/IR/OpBase.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Abi_Dialect : Dialect {
  let name = "rnnabi";
  let cppNamespace = "::mlir::rnnexport::rnnabi";
  let summary = "The target, and the runtime's calling convention (internal)";
  let useDefaultAttributePrinterParser = 1;
}

// An effect on the state of a call, and on no buffer.
def Abi_Runtime : Resource<"::mlir::rnnexport::rnnabi::RuntimeResource">;
defvar Abi_TellsRuntime = MemoryEffects<[MemWrite<Abi_Runtime>]>;

#endif // RNNEXPORT_LIB_DIALECT_ABI_IR_ABIBASE_TD
