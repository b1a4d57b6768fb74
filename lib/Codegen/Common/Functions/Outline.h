// Moves ops to a function of their own.

#ifndef RNNEXPORT_LIB_CODEGEN_COMMON_FUNCTIONS_OUTLINE_H
#define RNNEXPORT_LIB_CODEGEN_COMMON_FUNCTIONS_OUTLINE_H

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::rnnexport {

enum class Outlined : uint8_t {
  /// The ops only work on buffers that they are given. Each is passed as its
  /// address and those sizes and strides that its type leaves open.
  Kernel,
  /// The ops may do all that an entry point can. Buffers are passed whole.
  Section
};

/// Replaces neighbouring ops of an entry point by a call, which it returns. The
/// new function is private and never inlined. It takes the runtime's context
/// first, may be stopped or fail, and returns a status as an entry point does.
func::CallOp outline(ArrayRef<Operation *> ops, Outlined kind, StringRef name,
                     Location loc, SymbolTable &symbols);

/// The address of a buffer's first element.
Value buildAddress(ImplicitLocOpBuilder &builder, Value buffer);

/// The buffer whose first element is at `address`. The offset of `type` must be
/// zero or dynamic. `dynamic` has its dynamic sizes and then, unless its layout
/// is the identity, its dynamic strides.
Value buildBufferAt(ImplicitLocOpBuilder &builder, Value address,
                    MemRefType type, ValueRange dynamic);

/// Tells LLVM that no other pointer changes this one's memory during a call, so
/// that loads can move out of loops.
void markUnaliased(func::FuncOp function, BlockArgument address);

} // namespace mlir::rnnexport

#endif // RNNEXPORT_LIB_CODEGEN_COMMON_FUNCTIONS_OUTLINE_H
