// What a model that was compiled for profiling exports.

#ifndef RNNEXPORT_LIB_CODEGEN_CPU_PROFILE_SYMBOLS_H
#define RNNEXPORT_LIB_CODEGEN_CPU_PROFILE_SYMBOLS_H

#include "llvm/ADT/StringRef.h"

namespace mlir::rnnexport {

/// Starts the names of three globals. `_sites` is a list in JSON that describes
/// each op. `_current` is the number of the one that is running, as an int64.
/// `_counts` has one for each, with the multiply-adds that it has done.
constexpr llvm::StringLiteral kProfileSymbol = "rnnexport_model_profile";

} // namespace mlir::rnnexport

#endif // RNNEXPORT_LIB_CODEGEN_CPU_PROFILE_SYMBOLS_H
