#include "Linker.h"

#include <array>

namespace mlir::rnnexport {

static auto allLinkers() {
  return std::array{&coffLinker(), &elfLinker(), &machOLinker(), &wasmLinker()};
}

const Linker &Linker::forFormat(llvm::StringRef format) {
  for (const Linker *linker : allLinkers())
    if (linker->format() == format)
      return *linker;
  llvm::report_fatal_error("there is no linker for the format " + format);
}

const Linker *Linker::forObject(llvm::MemoryBufferRef object) {
  for (const Linker *linker : allLinkers())
    if (linker->recognizes(object))
      return linker;
  return nullptr;
}

llvm::StringRef
Linker::signatureIn(const llvm::object::ObjectFile &object) const {
  // In Mach-O, a segment's name and a comma come first.
  llvm::StringRef name = signatureSection();
  name = name.substr(name.find(',') + 1);
  for (llvm::object::SectionRef section : object.sections())
    if (llvm::expectedToOptional(section.getName()) == name)
      return llvm::expectedToOptional(section.getContents()).value_or("");
  return "";
}

} // namespace mlir::rnnexport
