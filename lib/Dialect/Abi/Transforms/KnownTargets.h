// The targets that users can name.

#ifndef RNNEXPORT_LIB_DIALECT_ABI_TRANSFORMS_KNOWNTARGETS_H
#define RNNEXPORT_LIB_DIALECT_ABI_TRANSFORMS_KNOWNTARGETS_H

#include "Dialect/Abi/IR/Abi.h"

#include "llvm/Support/Error.h"

namespace mlir::rnnexport::rnnabi {

/// Explains what is wrong with a name, and lists the right ones.
llvm::Error checkKnownTarget(StringRef name);

/// "cpu" stands for this machine, and "cuda" for the oldest GPU beside it. Of
/// several variants, it gives the one that asks the least of a processor.
llvm::Expected<TargetAttr> getKnownTarget(MLIRContext *context, StringRef name);

/// The variants of code that one library for that name holds, best first.
llvm::Expected<SmallVector<TargetAttr>>
getKnownVariants(MLIRContext *context, StringRef name, bool allowsThreads);

/// Empty if the name is unknown.
StringRef tripleOfKnownTarget(StringRef name);

} // namespace mlir::rnnexport::rnnabi

#endif // RNNEXPORT_LIB_DIALECT_ABI_TRANSFORMS_KNOWNTARGETS_H
