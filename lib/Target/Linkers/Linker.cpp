#include "Linker.h"

#include <array>

namespace mlir::rnnexport {

static auto allLinkers() { return std::array{&elfLinker()}; }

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

llvm::Error notAModel(llvm::MemoryBufferRef object) {
  return llvm::createStringError(object.getBufferIdentifier() +
                                 " is not the object of a compiled model");
}

} // namespace mlir::rnnexport
