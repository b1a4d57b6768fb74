// The arguments of rnnexport-compile.

#ifndef RNNEXPORT_TOOLS_COMPILE_COMMANDLINE_H
#define RNNEXPORT_TOOLS_COMPILE_COMMANDLINE_H

#include "SavedProgram.h"
#include "rnnexport/Target/Compile.h"
#include "llvm/ADT/ArrayRef.h"
#include "llvm/Support/Error.h"

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace mlir::rnnexport {

/// LLVM's option library will not do: libLLVM already registers `--threads`,
/// and the linker resets every option when it runs.
struct CommandLine {
  /// Returns the first error, but reads on, since `diagnosticsFile` may follow.
  llvm::Error parse(llvm::ArrayRef<char *> arguments);
  /// Whether an option was given that bears only on generating code.
  bool hasCodeOptions() const;
  static const char *const usage;

  std::string input;
  std::vector<std::string> outputs, state, storedState;
  /// Each is empty if it was not given.
  std::string target, name, quantize, llvmDump, assemblyDump, ptxDump, irDump,
      diagnosticsFile, descriptionFile, weights, weightsId, weightsFile,
      sharedFile, objectFile, summaryFile, stream;
  /// If set, the program is printed and not compiled.
  std::optional<ProgramForm> form;
  /// If set, it is checked and not compiled.
  std::optional<Thoroughness> check;
  int64_t threads = 0, parent = 0;
  bool help = false, remarks = false, profile = false, describesTarget = false;
  /// If set, only `outputs` are checked, and the input is not read.
  bool checksOutputs = false;
  /// The `--mlir-*` flags.
  std::vector<const char *> mlirFlags;
};

} // namespace mlir::rnnexport

#endif // RNNEXPORT_TOOLS_COMPILE_COMMANDLINE_H
