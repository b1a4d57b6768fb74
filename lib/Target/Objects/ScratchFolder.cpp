#include "ScratchFolder.h"

#include "llvm/Support/FileSystem.h"

namespace mlir::rnnexport {

ScratchFolder::~ScratchFolder() {
  if (!folder.empty())
    std::ignore = llvm::sys::fs::remove_directories(folder);
}

llvm::Error ScratchFolder::create() {
  llvm::SmallString<64> made;
  if (std::error_code code =
          llvm::sys::fs::createUniqueDirectory("rnnexport", made))
    return llvm::createStringError("cannot make the temporary folder " + made +
                                   ": " + code.message() +
                                   "; TMPDIR chooses its place");
  folder = made;
  return llvm::Error::success();
}

std::string ScratchFolder::pathOf(const llvm::Twine &name) const {
  return (folder + "/" + name).str();
}

} // namespace mlir::rnnexport
