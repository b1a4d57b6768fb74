// The C API that compiles a program to a native library.

#ifndef RNNEXPORT_C_TARGET_H
#define RNNEXPORT_C_TARGET_H

#include "mlir-c/IR.h"

#ifdef __cplusplus
extern "C" {
#endif

/// A field that is zero or empty has the default of `rnnexport-compile`.
typedef struct MlirRNNExportCompileOptions {
  /// The prefix of every symbol.
  MlirStringRef name;
  /// A name, as for `rnnexport-compile --target`.
  MlirStringRef target;
  /// The folder that holds the file named by `rnnexport.weights`.
  MlirStringRef weightsFolder;
  /// A new stream's thread limit.
  uint32_t threads;
  /// "int8", "float16" or "bfloat16", to store large weights in.
  MlirStringRef quantize;
  /// Pairs "INPUT=OUTPUT". Each input becomes state that its output replaces.
  const MlirStringRef *state;
  intptr_t numState;
  /// The name of the axis along which the library takes a recording in chunks.
  MlirStringRef stream;
} MlirRNNExportCompileOptions;

/// Compiles a copy of `program` to `path`, which has one of the target's
/// suffixes, and writes its C header beside it, unless somebody else's file has
/// that name. Reports a failure as a diagnostic. It adds dialects to the
/// program's context, so it cannot be called from a pass.
MLIR_CAPI_EXPORTED MlirLogicalResult
mlirRNNExportCompileToLibrary(MlirModule program, MlirStringRef path,
                              MlirRNNExportCompileOptions options);

#ifdef __cplusplus
}
#endif

#endif // RNNEXPORT_C_TARGET_H
