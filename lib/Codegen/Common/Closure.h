// The values that a task needs, gathered behind one pointer.

#ifndef RNNEXPORT_LIB_CODEGEN_COMMON_CLOSURE_H
#define RNNEXPORT_LIB_CODEGEN_COMMON_CLOSURE_H

#include "mlir/IR/Builders.h"

namespace mlir::rnnexport {

/// Stores the values on the current function's stack, and returns the address.
Value packClosure(ImplicitLocOpBuilder &builder, ValueRange values);

SmallVector<Value> unpackClosure(ImplicitLocOpBuilder &builder, Value closure,
                                 TypeRange types);

} // namespace mlir::rnnexport

#endif // RNNEXPORT_LIB_CODEGEN_COMMON_CLOSURE_H
