// LLVM 22 joins some operations into one instruction wrongly. A fence between
// them, which costs no instruction, keeps it from seeing the pattern.

#ifndef RNNEXPORT_LIB_TARGET_BACKENDS_FENCES_H
#define RNNEXPORT_LIB_TARGET_BACKENDS_FENCES_H

#include "llvm/IR/Module.h"

namespace mlir::rnnexport {

/// A conversion that is scaled by a power of two can get a register's number
/// for its exponent. And the sign of a half cannot be copied to a wider float.
void fenceForHelium(llvm::Module &module);

/// `a <= b ? a : b` would become `pmin`, which takes the other of two zeros.
void fenceForWasm(llvm::Module &module);

} // namespace mlir::rnnexport

#endif // RNNEXPORT_LIB_TARGET_BACKENDS_FENCES_H
