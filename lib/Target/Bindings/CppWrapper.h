// The C++ class in a model's header.

#ifndef RNNEXPORT_LIB_TARGET_BINDINGS_CPPWRAPPER_H
#define RNNEXPORT_LIB_TARGET_BINDINGS_CPPWRAPPER_H

#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"

#include <string>

namespace mlir::rnnexport {

/// The C header with the class `NAME_Stream` before its last line.
llvm::Expected<std::string> withCppWrapper(llvm::StringRef header,
                                           llvm::StringRef name,
                                           llvm::StringRef signature);

} // namespace mlir::rnnexport

#endif // RNNEXPORT_LIB_TARGET_BINDINGS_CPPWRAPPER_H
