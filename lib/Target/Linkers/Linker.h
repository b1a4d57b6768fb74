// What differs between object formats. No linker needs the system's tools.

#ifndef RNNEXPORT_LIB_TARGET_LINKERS_LINKER_H
#define RNNEXPORT_LIB_TARGET_LINKERS_LINKER_H

#include "rnnexport/Target/Package.h"

#include "llvm/Object/ObjectFile.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/TargetParser/Triple.h"

namespace mlir::rnnexport {

using OwnedBytes = std::unique_ptr<llvm::MemoryBuffer>;

/// What a loader learns of a library before it runs any of it.
struct Manifest {
  llvm::StringRef name, signature, header;
};

struct LibraryRequest {
  LibraryKind kind;
  llvm::Triple triple;
  /// Its name is to prefix the exports.
  Manifest manifest;
  /// With no folder. Programs look for a shared library under this name.
  llvm::StringRef fileName;
};

struct LinkedLibrary {
  OwnedBytes bytes;
  /// Only a DLL has one.
  OwnedBytes importLibrary = nullptr;
};

class Linker {
public:
  /// For a target's `object_format`.
  static const Linker &forFormat(llvm::StringRef format);
  /// Null if the bytes are in no format that we know.
  static const Linker *forObject(llvm::MemoryBufferRef object);

  virtual ~Linker() = default;
  virtual llvm::StringRef format() const = 0;
  virtual bool recognizes(llvm::MemoryBufferRef object) const = 0;

  /// Holds the signature's JSON, with a final null character.
  virtual llvm::StringRef signatureSection() const = 0;
  /// The contents of that section, or "".
  virtual llvm::StringRef
  signatureIn(const llvm::object::ObjectFile &object) const;

  virtual llvm::Expected<LinkedLibrary>
  package(llvm::object::ObjectFile &object,
          const LibraryRequest &request) const = 0;
};

const Linker &coffLinker();
const Linker &elfLinker();
const Linker &machOLinker();
const Linker &wasmLinker();

/// Whether the bytes are what goes beside the DLL of a model.
bool isImportLibraryOfModel(llvm::StringRef bytes);

} // namespace mlir::rnnexport

#endif // RNNEXPORT_LIB_TARGET_LINKERS_LINKER_H
