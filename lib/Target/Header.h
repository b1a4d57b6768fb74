// A model's C header.

#ifndef RNNEXPORT_LIB_TARGET_HEADER_H
#define RNNEXPORT_LIB_TARGET_HEADER_H

#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"

#include <string>

namespace mlir::rnnexport {

/// The C interface under `name`, documented from a signature's JSON.
llvm::Expected<std::string> renderHeader(llvm::StringRef name,
                                         llvm::StringRef signature);

/// Whether `renderHeader` gave this text, in any version. Line endings and a
/// byte order mark do not count.
bool isRenderedHeader(llvm::StringRef text);

} // namespace mlir::rnnexport

#endif // RNNEXPORT_LIB_TARGET_HEADER_H
