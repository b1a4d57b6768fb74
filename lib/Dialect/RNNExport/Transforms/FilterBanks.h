// Tells the weights of a signal transform from learned ones, by their values.

#ifndef RNNEXPORT_LIB_DIALECT_RNNEXPORT_TRANSFORMS_FILTERBANKS_H
#define RNNEXPORT_LIB_DIALECT_RNNEXPORT_TRANSFORMS_FILTERBANKS_H

#include "llvm/ADT/ArrayRef.h"

namespace mlir::rnnexport {

/// Whether finite, row-major weights hold a Fourier basis or a filter bank.
/// Takes time at most in proportion to their number.
bool isFilterBank(llvm::ArrayRef<float> values, llvm::ArrayRef<int64_t> shape);

} // namespace mlir::rnnexport

#endif // RNNEXPORT_LIB_DIALECT_RNNEXPORT_TRANSFORMS_FILTERBANKS_H
