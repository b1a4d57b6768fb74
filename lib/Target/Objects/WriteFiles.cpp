#include "WriteFiles.h"

#include "UnnamedFiles.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Process.h"
#include "llvm/Support/Signals.h"
#include "llvm/Support/raw_ostream.h"

#include <string>
#include <vector>

namespace mlir::rnnexport {

namespace fs = llvm::sys::fs;

static std::error_code writeNew(llvm::StringRef path, llvm::StringRef bytes) {
  std::error_code code;
  llvm::raw_fd_ostream out(path, code, fs::CD_CreateNew);
  if (code)
    return code;
  out << bytes;
  out.close();
  code = out.error();
  out.clear_error();
  return code;
}

static llvm::Error cannotWrite(llvm::StringRef path, std::error_code code) {
  return llvm::createStringError("cannot write " + path + ": " +
                                 code.message());
}

llvm::Error writeFiles(llvm::ArrayRef<FileContents> files) {
  std::vector<std::string> drafts;
  llvm::scope_exit cleanUp([&] {
    for (const std::string &draft : drafts) {
      std::ignore = fs::remove(draft);
      llvm::sys::DontRemoveFileOnSignal(draft);
    }
  });
  // The long part is writing, and a process killed then must leave nothing.
  llvm::SmallVector<llvm::ErrorOr<UnnamedFile>> unnamed;
  for (const FileContents &file : files) {
    if (fs::is_directory(file.path))
      return cannotWrite(file.path, make_error_code(std::errc::is_a_directory));
    unnamed.push_back(UnnamedFile::createIn(
        llvm::sys::path::parent_path(file.path), file.bytes));
  }
  for (auto [file, written] : llvm::zip_equal(files, unnamed)) {
    // LLVM's own temporary files would take each % in the path for a wildcard.
    unsigned unique = llvm::sys::Process::GetRandomNumber();
    drafts.push_back((file.path + ".tmp" + llvm::Twine(unique)).str());
    llvm::sys::RemoveFileOnSignal(drafts.back());
    // Some file systems have no unnamed files.
    if (written && !written->giveName(drafts.back()))
      continue;
    if (std::error_code code = writeNew(drafts.back(), file.bytes))
      return cannotWrite(file.path, code);
  }
  for (auto [file, draft] : llvm::zip_equal(files, drafts))
    if (std::error_code code = fs::rename(draft, file.path))
      return cannotWrite(file.path, code);
  return llvm::Error::success();
}

} // namespace mlir::rnnexport
