#include "rnnexport/Target/Package.h"

#include "Header.h"
#include "ObjectLayout.h"
#include "SharedLibrary.h"
#include "WriteFiles.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/ObjCopy/CommonConfig.h"
#include "llvm/ObjCopy/ELF/ELFConfig.h"
#include "llvm/ObjCopy/ELF/ELFObjcopy.h"
#include "llvm/Object/ArchiveWriter.h"
#include "llvm/Object/ELFObjectFile.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/SmallVectorMemoryBuffer.h"
#include "llvm/Support/StringSaver.h"

namespace mlir::rnnexport {

namespace objcopy = llvm::objcopy;
using llvm::createStringError;
using llvm::StringRef;
using ElfObject = llvm::object::ELF64LEObjectFile;
using Bytes = std::unique_ptr<llvm::MemoryBuffer>;

std::optional<LibraryKind> libraryKindOf(StringRef path) {
  return llvm::StringSwitch<std::optional<LibraryKind>>(
             llvm::sys::path::extension(path))
      .Case(".so", LibraryKind::Shared)
      .Case(".a", LibraryKind::Archive)
      .Case(".o", LibraryKind::Object)
      .Default(std::nullopt);
}

std::string toModelName(StringRef text) {
  // Leading and doubled underscores are reserved.
  std::string name;
  for (char letter : text) {
    if (llvm::isAlnum(letter))
      name += letter;
    else if (!name.empty() && name.back() != '_')
      name += '_';
  }
  name = StringRef(name).rtrim('_').str();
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

static llvm::Expected<StringRef> signatureIn(const ElfObject &object) {
  for (llvm::object::SectionRef section : object.sections()) {
    if (llvm::expectedToOptional(section.getName()) != kSignatureSection)
      continue;
    StringRef text =
        llvm::expectedToOptional(section.getContents()).value_or("");
    if (object.isRelocatableObject() && llvm::json::isUTF8(text))
      return text.rtrim('\0');
  }
  return createStringError(object.getFileName() +
                           " is not the object of a compiled model");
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

static llvm::Expected<Bytes> package(ElfObject &object, LibraryKind kind,
                                     StringRef name, StringRef signature,
                                     StringRef header) {
  llvm::BumpPtrAllocator allocator;
  llvm::StringSaver saver(allocator);
  objcopy::CommonConfig config;
  config.InputFilename = object.getFileName();
  renameExports(object, name, saver, config);
  if (kind == LibraryKind::Shared)
    prepareForLinking(makeManifestNote(name, signature, header), config);

  llvm::SmallVector<char, 0> bytes;
  llvm::raw_svector_ostream out(bytes);
  if (llvm::Error error = objcopy::elf::executeObjcopyOnBinary(
          config, objcopy::ELFConfig(), object, out))
    return error;
  Bytes renamed = std::make_unique<llvm::SmallVectorMemoryBuffer>(
      std::move(bytes), (name + ".o").str(), /*RequiresNullTerminator=*/false);

  if (kind == LibraryKind::Shared)
    return linkSharedLibrary(*renamed);
  if (kind == LibraryKind::Object)
    return renamed;
  return llvm::writeArchiveToBuffer(
      llvm::NewArchiveMember(*renamed), llvm::SymtabWritingMode::NormalSymtab,
      llvm::object::Archive::K_GNU, /*Deterministic=*/true, /*Thin=*/false);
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

llvm::Error writeLibrary(llvm::MemoryBufferRef object, StringRef name,
                         StringRef path) {
  std::optional<LibraryKind> kind = libraryKindOf(path);
  if (!kind)
    return createStringError(path + " must end in .so, .a or .o");
  if (name != toModelName(name))
    return createStringError("'" + name + "' cannot be a model's name");
  llvm::Expected<ElfObject> file = ElfObject::create(object);
  if (!file)
    return llvm::createFileError(object.getBufferIdentifier(),
                                 file.takeError());
  llvm::Expected<StringRef> signature = signatureIn(*file);
  if (!signature)
    return signature.takeError();
  llvm::Expected<std::string> header = renderHeader(name, *signature);
  if (!header)
    return header.takeError();
  llvm::Expected<Bytes> library =
      package(*file, *kind, name, *signature, *header);
  if (!library)
    return library.takeError();

  if (llvm::Error error = checkHeaderBeside(path))
    return error;
  return writeFiles(
      {{path, (*library)->getBuffer()}, {headerBeside(path), *header}});
}

} // namespace mlir::rnnexport
