// Helium compares a vector with a scalar only in that order. LLVM 22 turns
// `scalar > vector` into `vector < scalar`, which there is also true of NaN.

#ifndef RNNEXPORT_LIB_TARGET_BACKENDS_HELIUMCOMPARISONS_H
#define RNNEXPORT_LIB_TARGET_BACKENDS_HELIUMCOMPARISONS_H

#include "llvm/IR/Module.h"

namespace mlir::rnnexport {

/// Keeps code generation from seeing a scalar where it would make that change.
void guardHeliumComparisons(llvm::Module &module);

} // namespace mlir::rnnexport

#endif // RNNEXPORT_LIB_TARGET_BACKENDS_HELIUMCOMPARISONS_H
