// The ops that the CPU pipeline uses between linalg and LLVM.

#ifndef RNNEXPORT_CODEGEN_RNNCPU_H
#define RNNEXPORT_CODEGEN_RNNCPU_H

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/Dialect.h"
#include "mlir/IR/OpDefinition.h"
#include "mlir/Interfaces/DestinationStyleOpInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

#include "rnnexport/Codegen/RNNCpuDialect.h.inc"
#include "rnnexport/Codegen/RNNCpuEnums.h.inc"

#define GET_OP_CLASSES
#include "rnnexport/Codegen/RNNCpuOps.h.inc"

namespace mlir::rnncpu {

void registerBufferizableOpInterfaceExternalModels(DialectRegistry &registry);

/// The pointers that both functions of `Runtime/ModelAbi.h` take.
enum EntryParameter : uint8_t { kContext, kArguments, kResults };

/// One of those pointers, for an op inside such a function.
Value getEntryParameter(Operation *op, EntryParameter parameter);

} // namespace mlir::rnncpu

#endif // RNNEXPORT_CODEGEN_RNNCPU_H
