// The product with packed weights, which only the CPU back end has.

#ifndef RNNEXPORT_LIB_DIALECT_RNNCPU_IR_RNNCPU_H
#define RNNEXPORT_LIB_DIALECT_RNNCPU_IR_RNNCPU_H

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/Dialect.h"
#include "mlir/IR/OpDefinition.h"
#include "mlir/Interfaces/DestinationStyleOpInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

#include "Dialect/RNNCpu/IR/RNNCpuDialect.h.inc"
#include "Dialect/RNNCpu/IR/RNNCpuEnums.h.inc"

#define GET_OP_CLASSES
#include "Dialect/RNNCpu/IR/RNNCpuOps.h.inc"

namespace mlir::rnnexport::rnncpu {

/// Whether the rows are integers.
bool isDot(Encoding encoding);

} // namespace mlir::rnnexport::rnncpu

#endif // RNNEXPORT_LIB_DIALECT_RNNCPU_IR_RNNCPU_H
