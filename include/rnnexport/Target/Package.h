// From a compiled model's object to the files that a user ships.

#ifndef RNNEXPORT_TARGET_PACKAGE_H
#define RNNEXPORT_TARGET_PACKAGE_H

#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"
#include "llvm/Support/MemoryBuffer.h"

#include <memory>
#include <optional>
#include <string>

namespace mlir::rnnexport {

enum class LibraryKind { Shared, Archive, Object };

/// The kind that a path ending in `.so`, `.a` or `.o` asks for.
std::optional<LibraryKind> libraryKindOf(llvm::StringRef path);

/// Whether the bytes are in an object format that `writeLibrary` takes.
bool isObject(llvm::MemoryBufferRef bytes);

/// The nearest thing to `text` that can safely prefix C identifiers.
std::string toModelName(llvm::StringRef text);

/// Fails if the header of a library at `path` would replace somebody else's
/// file. `writeLibrary` asks too; this is for asking before the long work.
llvm::Error checkHeaderBeside(llvm::StringRef path);

/// Writes the model in `object` to `path`, and its C header beside it, with
/// `name` as the prefix of every symbol. The object is from `compileToObject`,
/// or is one that this function wrote. Each file is replaced atomically, and
/// neither before both are complete.
llvm::Error writeLibrary(llvm::MemoryBufferRef object, llvm::StringRef name,
                         llvm::StringRef path);

/// The library that `writeLibrary` would write.
llvm::Expected<std::unique_ptr<llvm::MemoryBuffer>>
makeLibrary(llvm::MemoryBufferRef object, llvm::StringRef name,
            LibraryKind kind);

} // namespace mlir::rnnexport

#endif // RNNEXPORT_TARGET_PACKAGE_H
