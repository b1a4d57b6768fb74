#include "rnnexport/Target/Package.h"

#include "Header.h"
#include "Target/Linkers/Linker.h"
#include "Target/Objects/Identifiers.h"
#include "Target/Objects/WriteFiles.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

namespace mlir::rnnexport {

using llvm::createStringError;
using llvm::StringRef;

std::optional<LibraryKind> libraryKindOf(StringRef path) {
  return llvm::StringSwitch<std::optional<LibraryKind>>(
             llvm::sys::path::extension(path))
      .Case(".so", LibraryKind::Shared)
      .Case(".a", LibraryKind::Archive)
      .Case(".o", LibraryKind::Object)
      .Default(std::nullopt);
}

bool isObject(llvm::MemoryBufferRef bytes) {
  return Linker::forObject(bytes) != nullptr;
}

std::string toModelName(StringRef text) {
  std::string name = joinWords(text);
  if (name.empty())
    return "model";
  // The C library has a NAME_create or NAME_destroy for each of these.
  static constexpr StringRef kTaken[] = {"cnd",     "epoll",  "memfd", "mtx",
                                         "pthread", "timer",  "sem",   "thrd",
                                         "tss",     "timerfd"};
  if (llvm::isDigit(name.front()) || llvm::is_contained(kTaken, name))
    return "model_" + name;
  return name;
}

static std::string headerBeside(StringRef path) {
  llvm::SmallString<128> header(path);
  llvm::sys::path::replace_extension(header, ".h");
  return std::string(header);
}

llvm::Error checkHeaderBeside(StringRef path) {
  namespace fs = llvm::sys::fs;
  std::string header = headerBeside(path);
  if (fs::file_status link; fs::status(header, link, /*follow=*/false))
    return llvm::Error::success();
  if (fs::is_regular_file(header))
    if (auto old = llvm::MemoryBuffer::getFile(header);
        old && isRenderedHeader((*old)->getBuffer()))
      return llvm::Error::success();
  return createStringError("cannot write " + path +
                           ": its header would replace " + header +
                           ", which is not as rnnexport wrote it; move that "
                           "away, or choose another name");
}

/// Gives the library, and leaves its header in `header`.
static llvm::Expected<std::unique_ptr<llvm::MemoryBuffer>>
package(llvm::MemoryBufferRef object, StringRef name, LibraryKind kind,
        std::string &header) {
  if (name != toModelName(name))
    return createStringError("'" + name + "' cannot be a model's name");
  const Linker *linker = Linker::forObject(object);
  if (!linker)
    return notAModel(object);
  llvm::Expected<StringRef> signature = linker->signatureIn(object);
  if (!signature)
    return signature.takeError();
  if (llvm::Error error = renderHeader(name, *signature).moveInto(header))
    return error;
  return linker->package(object, kind, {name, *signature, header});
}

llvm::Expected<std::unique_ptr<llvm::MemoryBuffer>>
makeLibrary(llvm::MemoryBufferRef object, StringRef name, LibraryKind kind) {
  std::string header;
  return package(object, name, kind, header);
}

llvm::Error writeLibrary(llvm::MemoryBufferRef object, StringRef name,
                         StringRef path) {
  std::optional<LibraryKind> kind = libraryKindOf(path);
  if (!kind)
    return createStringError(path + " must end in .so, .a or .o");
  std::string header;
  auto library = package(object, name, *kind, header);
  if (!library)
    return library.takeError();

  if (llvm::Error error = checkHeaderBeside(path))
    return error;
  return writeFiles(
      {{path, (*library)->getBuffer()}, {headerBeside(path), header}});
}

} // namespace mlir::rnnexport
