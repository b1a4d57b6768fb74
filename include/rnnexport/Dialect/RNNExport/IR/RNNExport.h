// The rnnexport dialect and its ops. docs/dialect.md explains them.

#ifndef RNNEXPORT_DIALECT_RNNEXPORT_IR_RNNEXPORT_H
#define RNNEXPORT_DIALECT_RNNEXPORT_IR_RNNEXPORT_H

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/Dialect.h"
#include "mlir/IR/OpDefinition.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/IR/SymbolTable.h"
#include "mlir/Interfaces/ControlFlowInterfaces.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "mlir/Interfaces/LoopLikeInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"
#include "rnnexport/Dialect/RNNExport/IR/TimeRule.h"

namespace mlir::rnnexport {
/// The lowest and highest value of an integer type that stores quantized data.
std::pair<double, double> getStorageRange(Type storage, bool isUnsigned);
} // namespace mlir::rnnexport

namespace mlir::rnnexport::detail {
LogicalResult verifyRecurrentOp(Operation *op);
LogicalResult verifyTensorSymbol(Operation *op);
LogicalResult verifyKnownAttributes(Operation *op);
} // namespace mlir::rnnexport::detail

namespace mlir::rnnexport {
/// Refuses an attribute that is neither the op's own nor prefixed by a dialect.
/// MLIR would keep a misspelt option, and the op would take its default.
template <typename ConcreteOp>
struct KnownAttributes : OpTrait::TraitBase<ConcreteOp, KnownAttributes> {
  static LogicalResult verifyTrait(Operation *op) {
    return detail::verifyKnownAttributes(op);
  }
};
} // namespace mlir::rnnexport

#include "rnnexport/Dialect/RNNExport/IR/Dialect.h.inc"
#include "rnnexport/Dialect/RNNExport/IR/Enums.h.inc"
#include "rnnexport/Dialect/RNNExport/IR/Interfaces.h.inc"

#define GET_ATTRDEF_CLASSES
#include "rnnexport/Dialect/RNNExport/IR/Attributes.h.inc"

#define GET_OP_CLASSES
#include "rnnexport/Dialect/RNNExport/IR/Ops.h.inc"

#endif // RNNEXPORT_DIALECT_RNNEXPORT_IR_RNNEXPORT_H
