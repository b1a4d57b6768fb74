// What the passes on whole functions share.

#ifndef RNNEXPORT_LIB_CODEGEN_COMMON_FUNCTIONS_SYMBOLS_H
#define RNNEXPORT_LIB_CODEGEN_COMMON_FUNCTIONS_SYMBOLS_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"

namespace mlir::rnnexport {

/// On a function: for how many others, which were equal, it also stands.
constexpr llvm::StringLiteral kSharedWith = "rnnabi.shared_with";

/// The function that the op calls or takes the address of, or null.
inline StringAttr functionNamedBy(Operation *op) {
  if (auto call = dyn_cast<func::CallOp>(op))
    return call.getCalleeAttr().getAttr();
  if (auto address = dyn_cast<func::ConstantOp>(op))
    return address.getValueAttr().getAttr();
  return nullptr;
}

/// In one walk, where upstream takes one for each function.
inline void redirectUses(ModuleOp module,
                         const DenseMap<StringAttr, StringAttr> &names) {
  module.walk([&](Operation *op) {
    StringAttr old = functionNamedBy(op);
    StringAttr name = old ? names.lookup(old) : nullptr;
    if (!name)
      return;
    if (auto call = dyn_cast<func::CallOp>(op))
      call.setCalleeAttr(FlatSymbolRefAttr::get(name));
    else
      cast<func::ConstantOp>(op).setValueAttr(FlatSymbolRefAttr::get(name));
  });
}

} // namespace mlir::rnnexport

#endif // RNNEXPORT_LIB_CODEGEN_COMMON_FUNCTIONS_SYMBOLS_H
