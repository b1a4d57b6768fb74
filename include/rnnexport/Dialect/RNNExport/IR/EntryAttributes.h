// The attributes that describe a program and its entries, the module's
// public functions. Their values are builtin attributes, so they survive in
// tools that do not know this dialect.

#ifndef RNNEXPORT_DIALECT_RNNEXPORT_IR_ENTRYATTRIBUTES_H
#define RNNEXPORT_DIALECT_RNNEXPORT_IR_ENTRYATTRIBUTES_H

#include "llvm/ADT/StringRef.h"

#include <cstdint>

namespace mlir::rnnexport {

/// The newest program format that this build reads. Version 2 added
/// several entries, their names, and streams.
constexpr int64_t kFormatVersion = 2;

/// The buffer that holds the key and the counter of the random numbers, as a
/// `tensor<2xi64>`. The runtime's `seed` writes it.
constexpr llvm::StringLiteral kGenerator = "rnnexport.generator";

namespace attr {
/// Module, integer: the program's format version. Absent means the newest.
constexpr llvm::StringLiteral kVersion = "rnnexport.version";
/// Module, string: a safetensors file beside the program.
constexpr llvm::StringLiteral kWeights = "rnnexport.weights";
/// Module, string: what that file's metadata holds under the same key. Absent
/// means that it holds nothing there.
constexpr llvm::StringLiteral kWeightsId = "rnnexport.weights_id";
/// Module, unit: it asserts all that its ops require of sizes and indices.
constexpr llvm::StringLiteral kChecked = "rnnexport.checked";
/// Entry function, string: JSON that tells Python how tensors nest in the
/// call and its result. The compiler keeps it true, and passes it on.
constexpr llvm::StringLiteral kStructure = "rnnexport.structure";
/// Argument or result, string: its name in messages, headers and state dicts.
/// On an entry, the name of its method, if that is not the function's.
constexpr llvm::StringLiteral kName = "rnnexport.name";
/// Argument or result, string: "uint8" to "uint64" for unsigned integers, or
/// "complex64" or "complex128" for pairs of floats along a last axis of 2.
constexpr llvm::StringLiteral kDType = "rnnexport.dtype";
/// Argument or result, array of strings: a label per axis, or "".
constexpr llvm::StringLiteral kAxes = "rnnexport.axes";
/// Argument or result of a lifted function, string: one of `role`. Absent
/// means an input or an output.
constexpr llvm::StringLiteral kRole = "rnnexport.role";
/// Lifted argument, symbol reference: the symbol that it stands for.
constexpr llvm::StringLiteral kSymbol = "rnnexport.symbol";
/// Lifted buffer whose symbol is gone, dense elements: its initial value.
constexpr llvm::StringLiteral kInitial = "rnnexport.initial";
/// Update result, integer: the position of the argument that it replaces.
constexpr llvm::StringLiteral kTarget = "rnnexport.target";
/// Entry that takes chunks, dictionary: a `StreamInfo`.
constexpr llvm::StringLiteral kStream = "rnnexport.stream";
/// Its argument or result with a time axis, dictionary: a `TimeInfo`.
constexpr llvm::StringLiteral kTime = "rnnexport.time";
} // namespace attr

/// Lifted arguments come before inputs, and updates before outputs.
namespace role {
constexpr llvm::StringLiteral kParameter = "parameter";
constexpr llvm::StringLiteral kBuffer = "buffer";
constexpr llvm::StringLiteral kNonPersistentBuffer = "non_persistent_buffer";
constexpr llvm::StringLiteral kConstant = "constant";
constexpr llvm::StringLiteral kInput = "input";
constexpr llvm::StringLiteral kBufferUpdate = "buffer_update";
constexpr llvm::StringLiteral kInputUpdate = "input_update";
constexpr llvm::StringLiteral kOutput = "output";
} // namespace role

} // namespace mlir::rnnexport

#endif // RNNEXPORT_DIALECT_RNNEXPORT_IR_ENTRYATTRIBUTES_H
