// The values that a task needs, gathered behind one pointer.

#ifndef RNNEXPORT_LIB_CODEGEN_COMMON_CLOSURE_H
#define RNNEXPORT_LIB_CODEGEN_COMMON_CLOSURE_H

#include "mlir/IR/Builders.h"

namespace mlir::rnnexport {

/// Room for one value, from the entry block so that no loop grows the stack.
Value reserveOnStack(ImplicitLocOpBuilder &builder, Type type);

/// Stores the values on the current function's stack, and returns the address.
Value packClosure(ImplicitLocOpBuilder &builder, ValueRange values);

/// The two halves of that, for values that another function gives.
Value reserveClosure(ImplicitLocOpBuilder &builder, TypeRange types);
void fillClosure(ImplicitLocOpBuilder &builder, Value closure,
                 ValueRange values);

SmallVector<Value> unpackClosure(ImplicitLocOpBuilder &builder, Value closure,
                                 TypeRange types);

} // namespace mlir::rnnexport

#endif // RNNEXPORT_LIB_CODEGEN_COMMON_CLOSURE_H
