#include "ElfSharedLibrary.h"

#include "LinkSteps.h"
#include "Target/Objects/Sanitizers.h"
#include "Target/Objects/UnnamedFiles.h"
#include "llvm/InterfaceStub/ELFObjHandler.h"
#include "llvm/InterfaceStub/IFSStub.h"
#include "llvm/Object/ELFObjectFile.h"
#include "llvm/Support/CRC.h"
#include "llvm/Support/EndianStream.h"
#include "llvm/Support/JSON.h"

#include <map>

namespace mlir::rnnexport {

using llvm::createStringError;
using llvm::StringRef;
using ElfFile = llvm::object::ELF64LEFile;

constexpr llvm::StringLiteral kNoteOwner = "rnnexport";
constexpr size_t kNoteAlignment = 4;
/// The note's type.
constexpr uint32_t kManifestVersion = 1;

std::string makeManifestNote(const Manifest &fields) {
  std::string manifest(sizeof(uint32_t), '\0');
  llvm::raw_string_ostream(manifest)
      << llvm::json::Value(llvm::json::Object{{"name", fields.name},
                                              {"signature", fields.signature},
                                              {"header", fields.header}});

  std::string note;
  llvm::raw_string_ostream out(note);
  for (size_t word :
       {kNoteOwner.size() + 1, manifest.size(), size_t{kManifestVersion}})
    llvm::support::endian::write<uint32_t>(out, word, llvm::endianness::little);
  out << kNoteOwner << '\0';
  note.resize(llvm::alignTo(note.size(), kNoteAlignment));
  note += manifest;
  note.resize(llvm::alignTo(note.size(), kNoteAlignment));
  return note;
}

/// Stores the CRC-32 of all that gets loaded. The ELF header is left out,
/// because `strip` rewrites it.
static llvm::Error seal(llvm::MutableArrayRef<char> library) {
  StringRef bytes(library.data(), library.size());
  llvm::Expected<ElfFile> file = ElfFile::create(bytes);
  if (!file)
    return file.takeError();
  auto segments = file->program_headers();
  if (!segments)
    return segments.takeError();
  uint32_t checksum = 0;
  const uint8_t *place = nullptr;
  for (const ElfFile::Elf_Phdr &segment : *segments) {
    if (segment.p_type == llvm::ELF::PT_LOAD)
      checksum = llvm::crc32(
          checksum,
          llvm::arrayRefFromStringRef(bytes.slice(
              std::max<size_t>(segment.p_offset, sizeof(ElfFile::Elf_Ehdr)),
              segment.p_offset + segment.p_filesz)));
    if (segment.p_type != llvm::ELF::PT_NOTE)
      continue;
    llvm::Error error = llvm::Error::success();
    for (const ElfFile::Elf_Note &note : file->notes(segment, error))
      if (note.getName() == kNoteOwner)
        place = note.getDesc(kNoteAlignment).data();
    if (error)
      return error;
  }
  if (!place)
    return createStringError("the library has lost its manifest");
  llvm::support::endian::write32le(
      library.data() + (place - bytes.bytes_begin()), checksum);
  return llvm::Error::success();
}

/// The library of glibc that defines a symbol, or "".
static StringRef providerInGlibc(StringRef symbol) {
  constexpr llvm::StringLiteral kLibc =
      "aligned_alloc bcmp clock_gettime close free getauxval getenv getpid "
      "memcmp memmove memset open read sched_getaffinity sched_yield syscall";
  if (isWordIn(kLibc, symbol))
    return "libc.so.6";
  if (isWordIn("dlerror dlopen dlsym", symbol))
    return "libdl.so.2";
  if (symbol.starts_with("pthread_"))
    return "libpthread.so.0";
  if (isMathFunction(symbol, /*extras=*/"exp10 roundeven sincos"))
    return "libm.so.6";
  return "";
}

/// The same for Android 7, the oldest that the target allows.
static StringRef providerInBionic(StringRef symbol) {
  constexpr llvm::StringLiteral kLibc =
      "clock_gettime free getauxval getpid memcmp memcpy memmove memset "
      "posix_memalign pthread_create pthread_join pthread_self "
      "pthread_sigmask sched_getaffinity sched_yield syscall";
  if (isWordIn(kLibc, symbol))
    return "libc.so";
  if (isMathFunction(symbol, /*extras=*/"sincos"))
    return "libm.so";
  return "";
}

/// Writes stand-ins for the system libraries, which give the linker their
/// names. Any other undefined symbol then fails the link.
static llvm::Error writeStubs(llvm::MemoryBufferRef object, bool isAndroid,
                              std::vector<UnnamedFile> &files) {
  auto file = llvm::object::ELF64LEObjectFile::create(object);
  if (!file)
    return file.takeError();
  std::map<StringRef, llvm::ifs::IFSStub> stubs;
  for (llvm::object::SymbolRef symbol : file->symbols()) {
    llvm::Expected<StringRef> name = symbol.getName();
    if (!name)
      return name.takeError();
    StringRef provider =
        isAndroid ? providerInBionic(*name) : providerInGlibc(*name);
    if (!provider.empty())
      stubs[provider].Symbols.emplace_back(name->str()).Type =
          llvm::ifs::IFSSymbolType::Func;
  }
  for (auto &[soname, stub] : stubs) {
    stub.SoName = soname.str();
    stub.Target.Arch = file->getELFFile().getHeader().e_machine;
    stub.Target.BitWidth = llvm::ifs::IFSBitWidthType::IFS64;
    stub.Target.Endianness = llvm::ifs::IFSEndiannessType::Little;
    llvm::SmallString<0> bytes;
    auto write = [&stub = stub](const std::string &path) {
      return llvm::ifs::writeBinaryStub(path, stub);
    };
    if (llvm::Error error = captureOutput(bytes, write))
      return error;
    if (llvm::Error error =
            UnnamedFile::create(bytes).moveInto(files.emplace_back()))
      return error;
  }
  return llvm::Error::success();
}

llvm::Expected<OwnedBytes> linkSharedLibrary(OwnedBytes object,
                                             const LibraryRequest &request) {
  bool isAndroid = request.triple.isAndroid();
  std::vector<UnnamedFile> stubs;
  if (llvm::Error error = writeStubs(*object, isAndroid, stubs))
    return error;

  LinkCommand command(std::move(object));
  command.add({"ld.lld", "--shared", "--no-undefined", "-Bsymbolic",
               "--gc-sections", "--eh-frame-hdr", "--as-needed", "-znow",
               "--threads=1"});
  // The end of the part that becomes read-only follows the common page size.
  if (isAndroid)
    command.add({"-zmax-page-size=16384", "-zcommon-page-size=16384",
                 "--build-id=sha1", "-soname", request.fileName});
  else if (kSanitizeModels)
    command.add({"-zundefs"});
  for (const UnnamedFile &stub : stubs)
    command.addLibrary(stub.path());

  llvm::SmallVector<char, 0> library;
  if (llvm::Error error = command.run("-o", library))
    return error;
  if (llvm::Error error = seal(library))
    return error;
  return own(std::move(library));
}

} // namespace mlir::rnnexport
