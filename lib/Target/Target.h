// What a target's name asks for.

#ifndef RNNEXPORT_LIB_TARGET_TARGET_H
#define RNNEXPORT_LIB_TARGET_TARGET_H

#include "rnnexport/Codegen/CpuTarget.h"

namespace mlir::rnnexport {

struct Target {
  /// Resolves "cuda", "cuda:sm_NN" or a name that `CpuTarget` knows.
  static llvm::Expected<Target> fromName(llvm::StringRef name);

  bool isCuda() const { return sm != 0; }
  /// What a library reports in its signature.
  std::string name() const;

  /// The processor that runs the library's own code.
  CpuTarget host;
  /// NN for sm_NN, or 0.
  unsigned sm = 0;
};

} // namespace mlir::rnnexport

#endif // RNNEXPORT_LIB_TARGET_TARGET_H
