// The targets that users can name.

#ifndef RNNEXPORT_LIB_DIALECT_ABI_TRANSFORMS_KNOWNTARGETS_H
#define RNNEXPORT_LIB_DIALECT_ABI_TRANSFORMS_KNOWNTARGETS_H

#include "Dialect/Abi/IR/Abi.h"

#include "llvm/Support/Error.h"

namespace mlir::rnnexport::rnnabi {

/// Explains what is wrong with a name, and lists the right ones.
llvm::Error checkKnownTarget(StringRef name);

/// "cpu" stands for this machine, and "cuda" for the oldest GPU beside it.
llvm::Expected<TargetAttr> getKnownTarget(MLIRContext *context, StringRef name);

} // namespace mlir::rnnexport::rnnabi

#endif // RNNEXPORT_LIB_DIALECT_ABI_TRANSFORMS_KNOWNTARGETS_H
