#include "UnnamedFiles.h"

#include "llvm/Support/FileSystem.h"

#include <array>
#include <fcntl.h>
#include <sys/mman.h>
#include <thread>
#include <unistd.h>

namespace mlir::rnnexport {

static std::string pathOfDescriptor(int descriptor) {
  return "/proc/self/fd/" + std::to_string(descriptor);
}

static llvm::Error cannotMakeFile(std::error_code code) {
  return llvm::createStringError("cannot make a temporary file: " +
                                 code.message());
}

llvm::ErrorOr<UnnamedFile> UnnamedFile::fill(int descriptor,
                                             llvm::StringRef bytes) {
  if (descriptor < 0)
    return llvm::errnoAsErrorCode();
  UnnamedFile file;
  file.location = pathOfDescriptor(descriptor);
  file.owner = std::make_unique<llvm::raw_fd_ostream>(
      descriptor, /*shouldClose=*/true, /*unbuffered=*/true);
  *file.owner << bytes;
  std::error_code code = file.owner->error();
  file.owner->clear_error();
  if (code)
    return code;
  return file;
}

llvm::Expected<UnnamedFile> UnnamedFile::create(llvm::StringRef bytes) {
  llvm::ErrorOr<UnnamedFile> file =
      fill(memfd_create("rnnexport", MFD_CLOEXEC), bytes);
  if (!file)
    return cannotMakeFile(file.getError());
  return std::move(*file);
}

llvm::ErrorOr<UnnamedFile> UnnamedFile::createIn(llvm::StringRef folder,
                                                 llvm::StringRef bytes) {
  std::string path = folder.empty() ? "." : folder.str();
  return fill(open(path.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666),
              bytes);
}

std::error_code UnnamedFile::giveName(llvm::StringRef name) const {
  std::string path = name.str();
  if (linkat(AT_FDCWD, location.c_str(), AT_FDCWD, path.c_str(),
             AT_SYMLINK_FOLLOW) != 0)
    return llvm::errnoAsErrorCode();
  return {};
}

// LLVM replaces a regular file by renaming another, but writes into a pipe.
llvm::Error
captureOutput(llvm::SmallVectorImpl<char> &bytes,
              llvm::function_ref<llvm::Error(const std::string &)> write) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0)
    return cannotMakeFile(llvm::errnoAsErrorCode());
  std::error_code code;
  std::thread reader([&] {
    code = llvm::errorToErrorCode(
        llvm::sys::fs::readNativeFileToEOF(ends[0], bytes, 1 << 16));
    close(ends[0]);
  });
  llvm::Error error = write(pathOfDescriptor(ends[1]));
  close(ends[1]);
  reader.join();
  if (!error && code)
    return cannotMakeFile(code);
  return error;
}

} // namespace mlir::rnnexport
