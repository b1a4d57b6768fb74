// What code generation knows about a processor.

#ifndef RNNEXPORT_CODEGEN_CPUTARGET_H
#define RNNEXPORT_CODEGEN_CPUTARGET_H

#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"

#include <cstdint>
#include <string>

namespace mlir::rnnexport {

struct CpuTarget {
  /// Resolves "cpu" (this machine), "x86-64-v2", "x86-64-v3", "x86-64-v4" or
  /// "aarch64". The last three take the suffix "+dot".
  static llvm::Expected<CpuTarget> fromName(llvm::StringRef name);

  bool isArm() const { return llvm::StringRef(triple).starts_with("aarch64"); }

  std::string triple;
  /// The instruction set, as an LLVM processor name: "x86-64" to "x86-64-v4",
  /// or "generic" on Arm. For "cpu" it is the highest level that this machine
  /// has, so the library also runs on machines like it.
  std::string cpu;
  /// The processor whose scheduling model LLVM uses.
  std::string tuneCpu;
  /// The LLVM feature that adds dot products of bytes, if there is one.
  std::string dotFeature;
  int64_t vectorBits = 128;
  int64_t vectorRegisters = 16;
  bool hasFma = false;
  /// The size of one core's second-level cache.
  int64_t cacheBytes = int64_t{512} * 1024;
};

} // namespace mlir::rnnexport

#endif // RNNEXPORT_CODEGEN_CPUTARGET_H
