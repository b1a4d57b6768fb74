// The arguments of rnnexport-compile.

#ifndef RNNEXPORT_TOOLS_COMPILE_COMMANDLINE_H
#define RNNEXPORT_TOOLS_COMPILE_COMMANDLINE_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/Support/Error.h"

#include <cstdint>
#include <string>
#include <vector>

namespace mlir::rnnexport {

/// LLVM's option library will not do: libLLVM already registers `--threads`,
/// and the linker resets every option when it runs.
struct CommandLine {
  static llvm::Expected<CommandLine> parse(llvm::ArrayRef<char *> arguments);
  static const char *const usage;

  std::string input;
  std::vector<std::string> outputs;
  /// Each is empty if it was not given.
  std::string target, name, quantize, llvmDump, assemblyDump, ptxDump;
  int64_t threads = 0;
  bool help = false;
  /// The `--mlir-*` flags.
  std::vector<const char *> mlirFlags;
};

} // namespace mlir::rnnexport

#endif // RNNEXPORT_TOOLS_COMPILE_COMMANDLINE_H
