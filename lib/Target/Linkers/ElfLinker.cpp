#include "ElfSharedLibrary.h"
#include "Linker.h"

#include "llvm/ObjCopy/CommonConfig.h"
#include "llvm/ObjCopy/ELF/ELFConfig.h"
#include "llvm/ObjCopy/ELF/ELFObjcopy.h"
#include "llvm/Object/ArchiveWriter.h"
#include "llvm/Object/ELFObjectFile.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/SmallVectorMemoryBuffer.h"
#include "llvm/Support/StringSaver.h"

namespace mlir::rnnexport {

namespace objcopy = llvm::objcopy;
using llvm::StringRef;
using ElfObject = llvm::object::ELF64LEObjectFile;
using Bytes = std::unique_ptr<llvm::MemoryBuffer>;

namespace {
class ElfLinker : public Linker {
  StringRef format() const override { return "elf"; }
  bool recognizes(llvm::MemoryBufferRef object) const override {
    return object.getBuffer().starts_with(llvm::ELF::ElfMagic);
  }
  StringRef signatureSection() const override {
    return ".rodata.rnnexport.signature";
  }
  llvm::Expected<StringRef>
  signatureIn(llvm::MemoryBufferRef object) const override;
  llvm::Expected<Bytes> package(llvm::MemoryBufferRef object, LibraryKind kind,
                                const Manifest &manifest) const override;
};
} // namespace

const Linker &elfLinker() {
  static const ElfLinker linker;
  return linker;
}

static llvm::Expected<ElfObject> parse(llvm::MemoryBufferRef object) {
  llvm::Expected<ElfObject> file = ElfObject::create(object);
  if (!file)
    return llvm::createFileError(object.getBufferIdentifier(),
                                 file.takeError());
  return file;
}

llvm::Expected<StringRef>
ElfLinker::signatureIn(llvm::MemoryBufferRef object) const {
  llvm::Expected<ElfObject> file = parse(object);
  if (!file)
    return file.takeError();
  for (llvm::object::SectionRef section : file->sections()) {
    if (llvm::expectedToOptional(section.getName()) != signatureSection())
      continue;
    StringRef text =
        llvm::expectedToOptional(section.getContents()).value_or("");
    if (file->isRelocatableObject() && llvm::json::isUTF8(text))
      return text.rtrim('\0');
  }
  return notAModel(object);
}

/// Asks for `name` as the prefix of all that the object exports.
static void renameExports(const ElfObject &object, StringRef name,
                          llvm::StringSaver &saver,
                          objcopy::CommonConfig &config) {
  llvm::SmallVector<StringRef> exports;
  StringRef oldName;
  for (llvm::object::ELFSymbolRef symbol : object.symbols()) {
    std::optional<StringRef> text = llvm::expectedToOptional(symbol.getName());
    if (!text || symbol.getBinding() != llvm::ELF::STB_GLOBAL ||
        symbol.getELFType() != llvm::ELF::STT_FUNC)
      continue;
    exports.push_back(*text);
    if (text->consume_back("_abi_version"))
      oldName = *text;
  }
  for (StringRef symbol : exports)
    if (symbol.starts_with(oldName))
      config.SymbolsToRename[symbol] =
          saver.save(name + symbol.drop_front(oldName.size()));
}

static void prepareForLinking(const std::string &note,
                              objcopy::CommonConfig &config) {
  config.AddSection.emplace_back(kManifestSection,
                                 llvm::MemoryBuffer::getMemBufferCopy(note));
  config.SetSectionFlags[kManifestSection] = {
      kManifestSection, objcopy::SecAlloc | objcopy::SecReadonly};
  // The library names no symbol versions, so it gets glibc's oldest, and the
  // oldest memcpy ignores what the processor can do.
  config.SymbolsToRename["memcpy"] = "memmove";
}

llvm::Expected<Bytes> ElfLinker::package(llvm::MemoryBufferRef object,
                                         LibraryKind kind,
                                         const Manifest &manifest) const {
  llvm::Expected<ElfObject> file = parse(object);
  if (!file)
    return file.takeError();
  StringRef name = manifest.name;
  llvm::BumpPtrAllocator allocator;
  llvm::StringSaver saver(allocator);
  objcopy::CommonConfig config;
  config.InputFilename = object.getBufferIdentifier();
  renameExports(*file, name, saver, config);
  if (kind == LibraryKind::Shared)
    prepareForLinking(makeManifestNote(manifest), config);

  llvm::SmallVector<char, 0> bytes;
  llvm::raw_svector_ostream out(bytes);
  if (llvm::Error error = objcopy::elf::executeObjcopyOnBinary(
          config, objcopy::ELFConfig(), *file, out))
    return error;
  Bytes renamed = std::make_unique<llvm::SmallVectorMemoryBuffer>(
      std::move(bytes), (name + ".o").str(), /*RequiresNullTerminator=*/false);

  if (kind == LibraryKind::Shared)
    return linkSharedLibrary(std::move(renamed));
  if (kind == LibraryKind::Object)
    return renamed;
  return llvm::writeArchiveToBuffer(
      llvm::NewArchiveMember(*renamed), llvm::SymtabWritingMode::NormalSymtab,
      llvm::object::Archive::K_GNU, /*Deterministic=*/true, /*Thin=*/false);
}

} // namespace mlir::rnnexport
