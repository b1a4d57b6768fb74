#ifndef RNNEXPORT_LIB_DIALECT_ABI_TRANSFORMS_SHAPEFUNCTION_H
#define RNNEXPORT_LIB_DIALECT_ABI_TRANSFORMS_SHAPEFUNCTION_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/Builders.h"

namespace mlir::rnnexport {

/// Emits the part of `run` that gives its results' shapes and checks its
/// assertions, as far as those follow from the arguments' shapes. A size that
/// depends on data is -1, unless they are those of the `readable` arguments.
void emitResultShapes(ImplicitLocOpBuilder &builder, func::FuncOp run,
                      ArrayRef<int64_t> readable);

} // namespace mlir::rnnexport

#endif // RNNEXPORT_LIB_DIALECT_ABI_TRANSFORMS_SHAPEFUNCTION_H
