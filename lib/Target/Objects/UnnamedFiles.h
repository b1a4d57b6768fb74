// Stand-ins for temporary files, for tools that take only paths. They have no
// name in any folder, so nothing is left of them however the process ends.

#ifndef RNNEXPORT_LIB_TARGET_OBJECTS_UNNAMEDFILES_H
#define RNNEXPORT_LIB_TARGET_OBJECTS_UNNAMEDFILES_H

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/Support/Error.h"
#include "llvm/Support/raw_ostream.h"

#include <memory>
#include <string>

namespace mlir::rnnexport {

/// Its path leads to it for as long as this object lives.
class UnnamedFile {
public:
  /// A file in memory.
  static llvm::Expected<UnnamedFile> create(llvm::StringRef bytes);
  /// A file that can be given a name in that folder.
  static llvm::ErrorOr<UnnamedFile> createIn(llvm::StringRef folder,
                                             llvm::StringRef bytes);

  const std::string &path() const { return location; }
  /// The name must be free.
  std::error_code giveName(llvm::StringRef name) const;

private:
  static llvm::ErrorOr<UnnamedFile> fill(int descriptor, llvm::StringRef bytes);

  std::unique_ptr<llvm::raw_fd_ostream> owner;
  std::string location;
};

/// Appends to `bytes` what `write` puts at the path that it is given.
llvm::Error
captureOutput(llvm::SmallVectorImpl<char> &bytes,
              llvm::function_ref<llvm::Error(const std::string &)> write);

} // namespace mlir::rnnexport

#endif // RNNEXPORT_LIB_TARGET_OBJECTS_UNNAMEDFILES_H
