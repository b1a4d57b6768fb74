// The host's own dialect.

#ifndef AUDIO_H
#define AUDIO_H

#include "mlir/IR/BuiltinOps.h"
#include "rnnexport/Dialect/RNNExport/IR/RNNExport.h"

#include "dialect-decls.inc"
#define GET_OP_CLASSES
#include "op-decls.inc"

namespace audio {

/// Leaves ops of `arith`, `math`, `scf` and `tensor` in place of the dialect's.
void lowerOps(mlir::ModuleOp program);

} // namespace audio

#endif // AUDIO_H
