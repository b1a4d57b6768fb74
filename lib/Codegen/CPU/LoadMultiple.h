// Arm's instruction that fills a run of scalar registers. LLVM forms it only
// where its choice of registers happens to allow.

#ifndef RNNEXPORT_LIB_CODEGEN_CPU_LOADMULTIPLE_H
#define RNNEXPORT_LIB_CODEGEN_CPU_LOADMULTIPLE_H

#include "mlir/IR/Builders.h"

namespace mlir::rnnexport {

/// The floats at `address`, which never change, in the last `count` registers.
/// It moves `address` on past them.
SmallVector<Value> loadAndAdvance(ImplicitLocOpBuilder &builder, Value &address,
                                  int64_t count);

/// A polynomial of a float. Each multiply-add overwrites its addend, so all the
/// coefficients are loaded anew, and at once.
Value buildLoadedPolynomial(ImplicitLocOpBuilder &builder, Value x,
                            ArrayRef<double> highestFirst);

/// The same pointer, but one that LLVM cannot relate to any other.
Value hideOrigin(ImplicitLocOpBuilder &builder, Value pointer);

} // namespace mlir::rnnexport

#endif // RNNEXPORT_LIB_CODEGEN_CPU_LOADMULTIPLE_H
