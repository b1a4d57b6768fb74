// From a compiled model's object to the files that a user ships.

#ifndef RNNEXPORT_TARGET_PACKAGE_H
#define RNNEXPORT_TARGET_PACKAGE_H

#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"
#include "llvm/Support/MemoryBuffer.h"

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace mlir::rnnexport {

/// A WebAssembly module counts as shared.
enum class LibraryKind { Shared, Archive, Object };

/// Whether the bytes are in an object format that `writeLibrary` takes.
bool isObject(llvm::MemoryBufferRef bytes);

/// What a model takes of a microcontroller.
struct Footprint {
  /// In flash. The constants include the weights.
  uint64_t codeBytes = 0, constantBytes = 0;
  /// In RAM: for each stream, and once.
  uint64_t streamBytes = 0, variableBytes = 0;
  /// Whether a stream needs more, as the sizes of its calls decide.
  bool needsWorkingMemory = false;
  /// A bound for any call, but for the C library's functions and a stop check.
  /// An object that has been saved no longer shows it.
  std::optional<uint64_t> stackBytes;
};

struct TargetDescription {
  /// With glibc, on any processor.
  bool isLinux = false;
  /// For each kind of library, with the usual one first: its suffix, and then
  /// those of the files that go beside it.
  std::vector<std::vector<llvm::StringRef>> suffixes;
};

llvm::Expected<TargetDescription> describeTarget(llvm::StringRef target);

struct ObjectDescription {
  /// The model's JSON, within the object.
  llvm::StringRef signature;
  std::string target;
  bool isForLinux = false;
  /// Only for a microcontroller.
  std::optional<Footprint> footprint;
};

llvm::Expected<ObjectDescription> describeObject(llvm::MemoryBufferRef object);

/// The nearest thing to `text` that can safely prefix C identifiers.
std::string toModelName(llvm::StringRef text);

/// The files that `writeLibrary` puts beside `path`. Fails if the target has no
/// library with that suffix.
llvm::Expected<std::vector<std::string>> companionsOf(llvm::StringRef path,
                                                      llvm::StringRef target);

/// As that, and also fails if one would replace somebody else's file.
/// `writeLibrary` asks too; this is for asking before the long work.
llvm::Error checkCompanionsOf(llvm::StringRef path, llvm::StringRef target);

/// Writes the model in `object` to `path`, with `name` as the prefix of every
/// symbol. Beside it go a C header, and a DLL's import library; or for
/// WebAssembly, an ES module and its types. The object is from
/// `compileToObject`, or is one that this function wrote. Each file is replaced
/// atomically, and none before all are complete.
llvm::Error writeLibrary(llvm::MemoryBufferRef object, llvm::StringRef name,
                         llvm::StringRef path);

/// The library that `writeLibrary` would write to a file named after `name`.
/// Every target has the kind `Object` here.
llvm::Expected<std::unique_ptr<llvm::MemoryBuffer>>
makeLibrary(llvm::MemoryBufferRef object, llvm::StringRef name,
            LibraryKind kind);

} // namespace mlir::rnnexport

#endif // RNNEXPORT_TARGET_PACKAGE_H
