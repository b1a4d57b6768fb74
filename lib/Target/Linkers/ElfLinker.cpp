#include "ElfSharedLibrary.h"
#include "Footprint.h"
#include "LinkSteps.h"

namespace mlir::rnnexport {

namespace objcopy = llvm::objcopy;
using llvm::StringRef;

namespace {
class ElfLinker : public Linker {
  StringRef format() const override { return "elf"; }
  bool recognizes(llvm::MemoryBufferRef object) const override {
    return object.getBuffer().starts_with(llvm::ELF::ElfMagic);
  }
  StringRef signatureSection() const override {
    return ".rodata.rnnexport.signature";
  }
  llvm::Expected<LinkedLibrary>
  package(llvm::object::ObjectFile &object,
          const LibraryRequest &request) const override;
};
} // namespace

const Linker &elfLinker() {
  static const ElfLinker linker;
  return linker;
}

static void prepareForLinking(const LibraryRequest &request,
                              objcopy::CommonConfig &edits) {
  edits.AddSection.emplace_back(
      kManifestSection,
      llvm::MemoryBuffer::getMemBufferCopy(makeManifestNote(request.manifest)));
  edits.SetSectionFlags[kManifestSection] = {
      kManifestSection, objcopy::SecAlloc | objcopy::SecReadonly};
  // The library names no symbol versions, so it gets glibc's oldest, and the
  // oldest memcpy ignores what the processor can do.
  if (request.triple.isGNUEnvironment())
    edits.SymbolsToRename["memcpy"] = "memmove";
}

llvm::Expected<LinkedLibrary>
ElfLinker::package(llvm::object::ObjectFile &object,
                   const LibraryRequest &request) const {
  ObjectEditor editor(object, request.manifest.name);
  if (request.kind == LibraryKind::Shared)
    prepareForLinking(request, editor.edits());
  llvm::cantFail(
      editor.edits().ToRemove.addMatcher(objcopy::NameOrPattern::create(
          kStackSizesSection, objcopy::MatchStyle::Literal, nullptr)));
  // GCC's objects for firmware have none, and its linker warns of a mixture.
  if (request.triple.isOSUnknown())
    llvm::cantFail(
        editor.edits().ToRemove.addMatcher(objcopy::NameOrPattern::create(
            ".note.GNU-stack", objcopy::MatchStyle::Literal, nullptr)));
  llvm::Expected<OwnedBytes> bytes = editor.copy(request.manifest.name + ".o");
  if (!bytes)
    return bytes.takeError();
  if (request.kind != LibraryKind::Shared)
    return packageUnlinked(std::move(*bytes), request.kind,
                           llvm::object::Archive::K_GNU);
  LinkedLibrary library;
  if (llvm::Error error =
          linkSharedLibrary(std::move(*bytes), request).moveInto(library.bytes))
    return error;
  return library;
}

} // namespace mlir::rnnexport
