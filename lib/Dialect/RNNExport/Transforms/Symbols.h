// What the passes over symbols share.

#ifndef RNNEXPORT_LIB_DIALECT_RNNEXPORT_TRANSFORMS_SYMBOLS_H
#define RNNEXPORT_LIB_DIALECT_RNNEXPORT_TRANSFORMS_SYMBOLS_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "rnnexport/Dialect/RNNExport/IR/RNNExport.h"

namespace mlir::rnnexport {

/// The role that a symbol has as a lifted argument.
StringRef getRole(TensorSymbolOpInterface symbol);

/// The module's public functions, each of one block. Fails if there is none.
FailureOr<SmallVector<func::FuncOp>> findEntries(ModuleOp module);

/// The same, with any lifting undone.
FailureOr<SmallVector<func::FuncOp>> unliftEntries(ModuleOp module);

/// Copies row-major bytes, one per i1, into an attribute. Returns null if their
/// number does not match the type, or its elements have no such layout.
DenseElementsAttr elementsFromBytes(ShapedType type, ArrayRef<char> bytes);

} // namespace mlir::rnnexport

#endif // RNNEXPORT_LIB_DIALECT_RNNEXPORT_TRANSFORMS_SYMBOLS_H
