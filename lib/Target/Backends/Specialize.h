// Fits the runtime to one model.

#ifndef RNNEXPORT_LIB_TARGET_BACKENDS_SPECIALIZE_H
#define RNNEXPORT_LIB_TARGET_BACKENDS_SPECIALIZE_H

#include "Signature.h"
#include "llvm/Support/Error.h"

namespace llvm {
class Module;
class TargetMachine;
} // namespace llvm

namespace mlir::rnnexport {

/// Gives each method its functions, folds the descriptor into those that each
/// call goes through, and drops the parts of the runtime that are then unused.
/// `module` holds the model and the runtime.
llvm::Error specializeRuntime(llvm::Module &module,
                              llvm::TargetMachine &machine,
                              const Signature &signature);

} // namespace mlir::rnnexport

#endif // RNNEXPORT_LIB_TARGET_BACKENDS_SPECIALIZE_H
