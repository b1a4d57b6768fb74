// What differs between object formats. No linker needs the system's tools.

#ifndef RNNEXPORT_LIB_TARGET_LINKERS_LINKER_H
#define RNNEXPORT_LIB_TARGET_LINKERS_LINKER_H

#include "rnnexport/Target/Package.h"

#include "llvm/Support/MemoryBuffer.h"

namespace mlir::rnnexport {

/// What a loader learns of a library before it runs any of it.
struct Manifest {
  llvm::StringRef name, signature, header;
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
  virtual llvm::Expected<llvm::StringRef>
  signatureIn(llvm::MemoryBufferRef object) const = 0;

  /// The file to ship, with the manifest's name as the prefix of its exports.
  virtual llvm::Expected<std::unique_ptr<llvm::MemoryBuffer>>
  package(llvm::MemoryBufferRef object, LibraryKind kind,
          const Manifest &manifest) const = 0;
};

llvm::Error notAModel(llvm::MemoryBufferRef object);

const Linker &elfLinker();

} // namespace mlir::rnnexport

#endif // RNNEXPORT_LIB_TARGET_LINKERS_LINKER_H
