// Atomic replacement of files.

#ifndef RNNEXPORT_LIB_TARGET_OBJECTS_WRITEFILES_H
#define RNNEXPORT_LIB_TARGET_OBJECTS_WRITEFILES_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"

namespace mlir::rnnexport {

struct FileContents {
  llvm::StringRef path;
  llvm::StringRef bytes;
};

/// Writes every file under a temporary name, and only then renames them.
llvm::Error writeFiles(llvm::ArrayRef<FileContents> files);

} // namespace mlir::rnnexport

#endif // RNNEXPORT_LIB_TARGET_OBJECTS_WRITEFILES_H
