// The ES module that goes beside a WebAssembly model, and its types.

#ifndef RNNEXPORT_LIB_TARGET_BINDINGS_JAVASCRIPT_H
#define RNNEXPORT_LIB_TARGET_BINDINGS_JAVASCRIPT_H

#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"

#include <string>

namespace mlir::rnnexport {

/// `NAME.js`. It takes only a module whose `signature` function gives exactly
/// this JSON.
llvm::Expected<std::string> renderJavaScript(llvm::StringRef name,
                                             llvm::StringRef signature);

/// `NAME.d.ts`, with the names and types of the model's tensors and methods.
llvm::Expected<std::string> renderTypeScript(llvm::StringRef name,
                                             llvm::StringRef signature);

/// Whether either function gave this text, in any version. Line endings and a
/// byte order mark do not count.
bool isRenderedBinding(llvm::StringRef text);

} // namespace mlir::rnnexport

#endif // RNNEXPORT_LIB_TARGET_BINDINGS_JAVASCRIPT_H
