// What `rnncpu-mark-subnormals` tells later passes, as unit attributes on
// scalar ops and on products.

#ifndef RNNEXPORT_LIB_CODEGEN_CPU_SUBNORMALMARKS_H
#define RNNEXPORT_LIB_CODEGEN_CPU_SUBNORMALMARKS_H

#include "llvm/ADT/StringRef.h"

namespace mlir::rnnexport {

/// The op must read and give subnormal numbers as IEEE 754 says.
constexpr llvm::StringLiteral kKeepsSubnormals = "rnncpu.keeps_subnormals";

/// The op makes a recurrence decay, and must not leave it at a subnormal
/// number, where rounding would hold it for ever.
constexpr llvm::StringLiteral kFades = "rnncpu.fades";

/// The op's result is multiplied by many weights. `rnncpu-pack-weights` sets
/// it, for a target that cannot flush.
constexpr llvm::StringLiteral kFeedsProduct = "rnncpu.feeds_product";

} // namespace mlir::rnnexport

#endif // RNNEXPORT_LIB_CODEGEN_CPU_SUBNORMALMARKS_H
