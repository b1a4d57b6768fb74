// Finds the paths in a text, and drops their folders. The text may come from
// any machine, so only its spelling can tell what is a path.

#ifndef RNNEXPORT_LIB_SUPPORT_FOLDERS_H
#define RNNEXPORT_LIB_SUPPORT_FOLDERS_H

#include "mlir/Support/LLVM.h"
#include "llvm/ADT/StringRef.h"

#include <string>

namespace mlir::rnnexport {

/// The length of a path up to and with its last separator.
size_t folderLength(StringRef path);

std::string withoutFolders(StringRef text);

} // namespace mlir::rnnexport

#endif // RNNEXPORT_LIB_SUPPORT_FOLDERS_H
