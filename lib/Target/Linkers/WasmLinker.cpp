#include "LinkSteps.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/BinaryFormat/Magic.h"
#include "llvm/Object/Wasm.h"

namespace mlir::rnnexport {

using llvm::StringRef;

namespace {
/// The object names its own exports, and they have no prefix to change.
class WasmLinker : public Linker {
  StringRef format() const override { return "wasm"; }
  bool recognizes(llvm::MemoryBufferRef object) const override {
    return llvm::identify_magic(object.getBuffer()) ==
           llvm::file_magic::wasm_object;
  }
  StringRef signatureSection() const override {
    return ".rodata.rnnexport.signature";
  }
  StringRef signatureIn(const llvm::object::ObjectFile &object) const override;
  llvm::Expected<LinkedLibrary>
  package(llvm::object::ObjectFile &object,
          const LibraryRequest &request) const override;
};
} // namespace

const Linker &wasmLinker() {
  static const WasmLinker linker;
  return linker;
}

StringRef
WasmLinker::signatureIn(const llvm::object::ObjectFile &object) const {
  for (const llvm::object::WasmSegment &segment :
       llvm::cast<llvm::object::WasmObjectFile>(object).dataSegments())
    if (segment.Data.Name == signatureSection())
      return llvm::toStringRef(segment.Data.Content);
  return "";
}

llvm::Expected<LinkedLibrary>
WasmLinker::package(llvm::object::ObjectFile &object,
                    const LibraryRequest &request) const {
  if (request.kind != LibraryKind::Shared)
    return LinkedLibrary{
        llvm::MemoryBuffer::getMemBufferCopy(object.getData())};

  LinkCommand command(llvm::MemoryBuffer::getMemBuffer(
      object.getMemoryBufferRef(), /*RequiresNullTerminator=*/false));
  // With the stack first, an overflow traps and cannot reach the weights. A
  // warning would be of a call with the wrong types, which traps too.
  command.add({"wasm-ld", "--no-entry", "--stack-first", "-z",
               "stack-size=1048576", "--strip-all", "--compress-relocations",
               "--fatal-warnings", "--threads=1"});
  llvm::SmallVector<char, 0> module;
  if (llvm::Error error = command.run("-o", module))
    return error;
  return LinkedLibrary{own(std::move(module))};
}

} // namespace mlir::rnnexport
