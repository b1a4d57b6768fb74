// The names of the functions that `Runtime/ModelAbi.h` has the compiler make.

#ifndef RNNEXPORT_LIB_DIALECT_ABI_IR_ENTRYPOINTS_H
#define RNNEXPORT_LIB_DIALECT_ABI_IR_ENTRYPOINTS_H

#include "llvm/ADT/StringRef.h"

#include <string>

namespace mlir::rnnexport::rnnabi {

constexpr llvm::StringLiteral kRunFunction = "rnnexport_model_run";
constexpr llvm::StringLiteral kShapesFunction = "rnnexport_model_shapes";

/// One of those names, for the method with that number.
inline std::string entryPointName(llvm::StringRef function, size_t method) {
  return function.str() + (method == 0 ? "" : "." + std::to_string(method));
}

inline bool isEntryPointName(llvm::StringRef name) {
  llvm::StringRef function = name.split('.').first;
  return function == kRunFunction || function == kShapesFunction;
}

} // namespace mlir::rnnexport::rnnabi

#endif // RNNEXPORT_LIB_DIALECT_ABI_IR_ENTRYPOINTS_H
