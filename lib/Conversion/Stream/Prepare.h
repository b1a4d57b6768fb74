// Rewrites that leave a program as it is, but show more of it to be causal.

#ifndef RNNEXPORT_LIB_CONVERSION_STREAM_PREPARE_H
#define RNNEXPORT_LIB_CONVERSION_STREAM_PREPARE_H

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::rnnexport::stream {

void prepareLoops(func::FuncOp entry);

} // namespace mlir::rnnexport::stream

#endif // RNNEXPORT_LIB_CONVERSION_STREAM_PREPARE_H
