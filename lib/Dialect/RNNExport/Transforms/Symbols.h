// What the passes over symbols share.

#ifndef RNNEXPORT_LIB_DIALECT_RNNEXPORT_TRANSFORMS_SYMBOLS_H
#define RNNEXPORT_LIB_DIALECT_RNNEXPORT_TRANSFORMS_SYMBOLS_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "rnnexport/Dialect/RNNExport/IR/RNNExport.h"

namespace mlir::rnnexport {

/// The module's one public function, which has one block. If there is none,
/// reports that and returns null.
func::FuncOp findEntry(ModuleOp module);

/// The role that a symbol has as a lifted argument.
StringRef getRole(TensorSymbolOpInterface symbol);

/// Undoes any lifting of the entry function.
LogicalResult unlift(func::FuncOp entry);

/// Copies row-major bytes, one per i1, into an attribute. Returns null if their
/// number does not match the type, or its elements have no such layout.
DenseElementsAttr elementsFromBytes(ShapedType type, ArrayRef<char> bytes);

} // namespace mlir::rnnexport

#endif // RNNEXPORT_LIB_DIALECT_RNNEXPORT_TRANSFORMS_SYMBOLS_H
