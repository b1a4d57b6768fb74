#include "LinkSteps.h"

#include "Target/Objects/ScratchFolder.h"
#include "Target/Objects/UnnamedFiles.h"
#include "llvm/Support/FormatVariadic.h"

namespace mlir::rnnexport {

using llvm::StringRef;

namespace {
class MachOLinker : public Linker {
  StringRef format() const override { return "macho"; }
  bool recognizes(llvm::MemoryBufferRef object) const override {
    return object.getBuffer().starts_with("\xcf\xfa\xed\xfe");
  }
  StringRef signatureSection() const override { return "__TEXT,__rnnexport"; }
  llvm::Expected<LinkedLibrary>
  package(llvm::object::ObjectFile &object,
          const LibraryRequest &request) const override;
};
} // namespace

const Linker &machOLinker() {
  static const MachOLinker linker;
  return linker;
}

/// Whether macOS 10.15 and iOS 13 export this function, as C spells it.
static bool isInLibSystem(StringRef symbol) {
  constexpr llvm::StringLiteral kLibc =
      "__bzero __cxa_atexit bzero clock_gettime_nsec_np free getpid memcmp "
      "memcpy memmove memset memset_pattern16 posix_memalign pthread_cond_init "
      "pthread_cond_signal pthread_cond_wait pthread_create pthread_join "
      "pthread_mutex_init pthread_mutex_lock pthread_mutex_unlock pthread_self "
      "pthread_sigmask sched_yield sysctlbyname";
  return isWordIn(kLibc, symbol) ||
         isWordIn("__sincos_stret __sincosf_stret", symbol) ||
         isMathFunction(symbol, /*extras=*/"__exp10");
}

/// A text stub of libSystem. Any other undefined symbol then fails the link.
static std::string describeLibSystem(const llvm::object::ObjectFile &object,
                                     StringRef target) {
  std::string symbols = "dyld_stub_binder";
  for (StringRef symbol : importsOf(object))
    if (symbol.starts_with("_") && isInLibSystem(symbol.drop_front()))
      symbols += (", " + symbol).str();
  return llvm::formatv(R"(--- !tapi-tbd
tbd-version: 4
targets: [ {0} ]
install-name: /usr/lib/libSystem.B.dylib
exports:
  - targets: [ {0} ]
    symbols: [ {1} ]
...
)",
                       target, symbols);
}

static llvm::Expected<LinkedLibrary>
linkDylib(const llvm::object::ObjectFile &original, OwnedBytes renamed,
          const LibraryRequest &request) {
  const llvm::Triple &triple = request.triple;
  StringRef architecture = triple.isAArch64() ? "arm64" : "x86_64";
  StringRef platform = triple.isiOS() ? "ios" : "macos";
  std::string version = triple.getOSVersion().getAsString();
  llvm::Expected<UnnamedFile> libSystem = UnnamedFile::create(
      describeLibSystem(original, (architecture + "-" + platform).str()));
  if (!libSystem)
    return libSystem.takeError();
  ScratchFolder folder;
  if (llvm::Error error = folder.create())
    return error;

  LinkCommand command(std::move(renamed));
  // The padding is for install_name_tool, with which a framework is made.
  command.add({"ld64.lld", "-dylib", "-arch", architecture, "-platform_version",
               platform, version, version, "-install_name",
               ("@rpath/" + request.fileName).str(), "-adhoc_codesign",
               "-dead_strip", "-application_extension",
               "-headerpad_max_install_names", "-Z", "--threads=1"});
  command.addLibrary(libSystem->path());
  // The code signature takes the file's name as its identifier.
  command.nameOutput(folder.pathOf(request.fileName));
  llvm::SmallVector<char, 0> dylib;
  if (llvm::Error error = command.run("-o", dylib))
    return error;
  return LinkedLibrary{own(std::move(dylib))};
}

llvm::Expected<LinkedLibrary>
MachOLinker::package(llvm::object::ObjectFile &object,
                     const LibraryRequest &request) const {
  llvm::Expected<OwnedBytes> bytes = ObjectEditor(object, request.manifest.name)
                                         .copy(request.manifest.name + ".o");
  if (!bytes)
    return bytes.takeError();
  if (request.kind == LibraryKind::Shared)
    return linkDylib(object, std::move(*bytes), request);
  return packageUnlinked(std::move(*bytes), request.kind,
                         llvm::object::Archive::K_DARWIN);
}

} // namespace mlir::rnnexport
