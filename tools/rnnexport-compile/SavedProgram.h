// A program as a file. Python has no parser, so it loads and saves with these.

#ifndef RNNEXPORT_TOOLS_COMPILE_SAVEDPROGRAM_H
#define RNNEXPORT_TOOLS_COMPILE_SAVEDPROGRAM_H

#include "mlir/IR/BuiltinOps.h"

namespace mlir::rnnexport {

/// Prints the name and the id of the program's weights file as JSON. Each is in
/// hexadecimal, since it may hold any bytes, or is null.
void describeWeights(ModuleOp program, raw_ostream &out);

/// If the program names a weights file, makes it name this one. An empty `id`
/// is none.
void renameWeights(ModuleOp program, StringRef file, StringRef id);

enum class ProgramForm {
  Text,
  Bytecode,
  /// Text to be read: it holds the weights, and no locations.
  Whole,
  /// Only the inputs and outputs of each entry, as JSON.
  Calls
};

/// Reports a failure as a diagnostic.
LogicalResult printProgram(ModuleOp program, ProgramForm form,
                           StringRef weightsFolder, StringRef weightsFile,
                           raw_ostream &out);

/// Runs `rnnexport-feed-back`.
LogicalResult feedBack(ModuleOp program, ArrayRef<std::string> pairs,
                       ArrayRef<std::string> stored);

/// Runs `rnnexport-stream`. The weights that it reads stay in their file.
LogicalResult makeStream(ModuleOp program, StringRef axis,
                         StringRef weightsFolder, StringRef weightsFile);

} // namespace mlir::rnnexport

#endif // RNNEXPORT_TOOLS_COMPILE_SAVEDPROGRAM_H
