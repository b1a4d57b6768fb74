// Links a model's object, with no system linker or libraries.

#ifndef RNNEXPORT_LIB_TARGET_LINKERS_ELFSHAREDLIBRARY_H
#define RNNEXPORT_LIB_TARGET_LINKERS_ELFSHAREDLIBRARY_H

#include "Linker.h"

#include "llvm/Support/Error.h"
#include "llvm/Support/MemoryBuffer.h"

#include <memory>
#include <string>

namespace mlir::rnnexport {

constexpr llvm::StringLiteral kManifestSection = ".note.rnnexport";

/// The contents of that section: an ELF note that lets a loader identify and
/// check a library before it runs any of it. Its checksum is left as zero.
std::string makeManifestNote(const Manifest &manifest);

/// Links an object that has a manifest note, and fills in the checksum.
llvm::Expected<std::unique_ptr<llvm::MemoryBuffer>>
linkSharedLibrary(std::unique_ptr<llvm::MemoryBuffer> object);

} // namespace mlir::rnnexport

#endif // RNNEXPORT_LIB_TARGET_LINKERS_ELFSHAREDLIBRARY_H
