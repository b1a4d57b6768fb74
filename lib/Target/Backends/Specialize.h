// Fits the runtime to one model.

#ifndef RNNEXPORT_LIB_TARGET_BACKENDS_SPECIALIZE_H
#define RNNEXPORT_LIB_TARGET_BACKENDS_SPECIALIZE_H

#include "llvm/Support/Error.h"

namespace llvm {
class Module;
class TargetMachine;
} // namespace llvm

namespace mlir::rnnexport {

/// Folds the descriptor into the functions that each call goes through, and
/// drops the parts of the runtime that are then unused. `module` holds both,
/// and `ports` counts the model's arguments and results.
llvm::Error specializeRuntime(llvm::Module &module,
                              llvm::TargetMachine &machine, size_t ports);

} // namespace mlir::rnnexport

#endif // RNNEXPORT_LIB_TARGET_BACKENDS_SPECIALIZE_H
