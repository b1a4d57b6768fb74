// What --dump-ir writes.

#ifndef RNNEXPORT_TOOLS_COMPILE_PASSDUMPS_H
#define RNNEXPORT_TOOLS_COMPILE_PASSDUMPS_H

#include "mlir/Pass/PassManager.h"
#include "llvm/Support/Error.h"

#include <string>

namespace mlir::rnnexport {

/// Writes the module to `NN-pass.dump.mlir` after each pass that changes it or
/// fails. Unlike MLIR's tree of dumps, one count runs through all the pass
/// managers and nested passes, so the files sort in the order of the work.
class PassDumps {
public:
  explicit PassDumps(StringRef folder) : folder(folder) {}

  /// This object must outlive the passes' run.
  void watch(PassManager &passes);
  /// Tells of the first file that could not be written.
  llvm::Error check() const;

private:
  class Config;

  void write(Pass &pass, function_ref<void(raw_ostream &)> print);

  std::string folder, failure;
  unsigned count = 0;
};

} // namespace mlir::rnnexport

#endif // RNNEXPORT_TOOLS_COMPILE_PASSDUMPS_H
