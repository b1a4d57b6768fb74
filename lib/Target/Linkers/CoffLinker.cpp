#include "LinkSteps.h"

#include "Target/Objects/ScratchFolder.h"
#include "llvm/BinaryFormat/Magic.h"
#include "llvm/Object/COFFImportFile.h"

#include <map>

namespace mlir::rnnexport {

namespace objcopy = llvm::objcopy;
using llvm::StringRef;

namespace {
class CoffLinker : public Linker {
  StringRef format() const override { return "coff"; }
  bool recognizes(llvm::MemoryBufferRef object) const override {
    // LLVM takes the machine of 32-bit Windows, and others, from letters too.
    return object.getBuffer().starts_with("\x64\x86") ||
           (object.getBuffer().starts_with(StringRef("\0\0\xff\xff", 4)) &&
            llvm::identify_magic(object.getBuffer()) ==
                llvm::file_magic::coff_object);
  }
  StringRef signatureSection() const override { return ".rdata$rnnexport"; }
  llvm::Expected<LinkedLibrary>
  package(llvm::object::ObjectFile &object,
          const LibraryRequest &request) const override;
};
} // namespace

const Linker &coffLinker() {
  static const CoffLinker linker;
  return linker;
}

/// The DLL that defines a symbol in every Windows since 7, or "".
static StringRef providerInWindows(StringRef symbol) {
  constexpr llvm::StringLiteral kKernel =
      "AcquireSRWLockExclusive CloseHandle CreateThread "
      "GetActiveProcessorCount GetCurrentProcess GetCurrentProcessId "
      "GetCurrentThreadId GetModuleHandleExW GetProcessAffinityMask "
      "GetProcessHeap HeapAlloc HeapFree QueryPerformanceCounter "
      "QueryPerformanceFrequency ReleaseSRWLockExclusive "
      "SleepConditionVariableSRW SwitchToThread WakeConditionVariable";
  if (isWordIn(kKernel, symbol))
    return "kernel32.dll";
  if (isWordIn("memcmp memcpy memmove memset", symbol))
    return "msvcrt.dll";
  return "";
}

/// Any other undefined symbol then fails the link.
static llvm::Error addImportLibraries(const llvm::object::ObjectFile &object,
                                      const ScratchFolder &folder,
                                      LinkCommand &command) {
  std::map<StringRef, std::vector<llvm::object::COFFShortExport>> imports;
  for (StringRef symbol : importsOf(object)) {
    symbol.consume_front("__imp_");
    if (StringRef provider = providerInWindows(symbol); !provider.empty())
      imports[provider].emplace_back().Name = symbol;
  }
  for (auto &[dll, symbols] : imports) {
    std::string path = folder.pathOf(dll + ".lib");
    if (llvm::Error error = llvm::object::writeImportLibrary(
            dll, path, symbols, llvm::COFF::IMAGE_FILE_MACHINE_AMD64,
            /*MinGW=*/false))
      return error;
    command.addLibrary(path);
  }
  return llvm::Error::success();
}

static llvm::Expected<LinkedLibrary>
linkDll(const llvm::object::ObjectFile &original, OwnedBytes renamed,
        llvm::ArrayRef<StringRef> exports, StringRef fileName) {
  ScratchFolder folder;
  if (llvm::Error error = folder.create())
    return error;
  std::string importLibrary = folder.pathOf("exports.lib");
  LinkCommand command(std::move(renamed));
  command.add({"lld-link", "/lldignoreenv", "/dll", "/noentry", "/nodefaultlib",
               "/machine:x64", "/opt:ref,noicf", "/Brepro", "/threads:1",
               "/implib:" + importLibrary});
  for (StringRef symbol : exports)
    command.add({("/export:" + symbol).str()});
  if (llvm::Error error = addImportLibraries(original, folder, command))
    return error;
  command.nameOutput(folder.pathOf(fileName));

  llvm::SmallVector<char, 0> dll;
  if (llvm::Error error = command.run("/out:", dll))
    return error;
  auto imports = llvm::MemoryBuffer::getFileAsStream(importLibrary);
  if (!imports)
    return llvm::createFileError(importLibrary, imports.getError());
  return LinkedLibrary{own(std::move(dll)), std::move(*imports)};
}

llvm::Expected<LinkedLibrary>
CoffLinker::package(llvm::object::ObjectFile &object,
                    const LibraryRequest &request) const {
  ObjectEditor editor(object, request.manifest.name);
  // It only asks Microsoft's old C library for printf's floats. Nothing refers
  // to it, and a program may have no definition.
  llvm::cantFail(
      editor.edits().SymbolsToRemove.addMatcher(objcopy::NameOrPattern::create(
          "_fltused", objcopy::MatchStyle::Literal, nullptr)));
  llvm::Expected<OwnedBytes> bytes =
      editor.copy(request.manifest.name + ".obj");
  if (!bytes)
    return bytes.takeError();
  if (request.kind == LibraryKind::Shared)
    return linkDll(object, std::move(*bytes), editor.exports(),
                   request.fileName);
  return packageUnlinked(std::move(*bytes), request.kind,
                         llvm::object::Archive::K_COFF);
}

bool isImportLibraryOfModel(StringRef bytes) {
  auto archive = llvm::expectedToOptional(
      llvm::object::Archive::create(llvm::MemoryBufferRef(bytes, "")));
  if (!archive)
    return false;
  // Each member of an import library has the name of its DLL.
  llvm::Error error = llvm::Error::success();
  bool hasOnlyImports = true, hasOurExports = false;
  for (const auto &member : (*archive)->children(error))
    hasOnlyImports &= llvm::expectedToOptional(member.getName())
                          .value_or("")
                          .ends_with(".dll");
  for (const auto &symbol : (*archive)->symbols())
    hasOurExports |= symbol.getName().starts_with("__imp_") &&
                     symbol.getName().ends_with("_restore_state");
  return !llvm::errorToBool(std::move(error)) && hasOnlyImports &&
         hasOurExports;
}

} // namespace mlir::rnnexport
