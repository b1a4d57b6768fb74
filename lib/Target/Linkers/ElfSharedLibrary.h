// Links a model's object, with no system linker or libraries.

#ifndef RNNEXPORT_LIB_TARGET_LINKERS_ELFSHAREDLIBRARY_H
#define RNNEXPORT_LIB_TARGET_LINKERS_ELFSHAREDLIBRARY_H

#include "Linker.h"

#include "llvm/Support/Error.h"

#include <string>

namespace mlir::rnnexport {

constexpr llvm::StringLiteral kManifestSection = ".note.rnnexport";

/// The contents of that section: an ELF note that lets a loader identify and
/// check a library before it runs any of it. Its checksum is left as zero.
std::string makeManifestNote(const Manifest &manifest);

/// Links an object that has a manifest note, and fills in the checksum.
llvm::Expected<OwnedBytes> linkSharedLibrary(OwnedBytes object,
                                             const LibraryRequest &request);

} // namespace mlir::rnnexport

#endif // RNNEXPORT_LIB_TARGET_LINKERS_ELFSHAREDLIBRARY_H
