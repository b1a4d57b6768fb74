// A temporary folder, for tools that need a file's name or write beside it.
// Where neither holds, an UnnamedFile is better: this outlasts a SIGKILL.

#ifndef RNNEXPORT_LIB_TARGET_OBJECTS_SCRATCHFOLDER_H
#define RNNEXPORT_LIB_TARGET_OBJECTS_SCRATCHFOLDER_H

#include "llvm/ADT/SmallString.h"
#include "llvm/Support/Error.h"

#include <string>

namespace mlir::rnnexport {

class ScratchFolder {
public:
  ScratchFolder() = default;
  ScratchFolder(const ScratchFolder &) = delete;
  ScratchFolder &operator=(const ScratchFolder &) = delete;
  /// Removes it, with all that it holds.
  ~ScratchFolder();

  llvm::Error create();
  std::string pathOf(const llvm::Twine &name) const;

private:
  llvm::SmallString<64> folder;
};

} // namespace mlir::rnnexport

#endif // RNNEXPORT_LIB_TARGET_OBJECTS_SCRATCHFOLDER_H
