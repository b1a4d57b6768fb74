// The scalar code of a stage, whichever threads it is given to.

#ifndef RNNEXPORT_LIB_CODEGEN_GPU_KERNELS_ELEMENTS_H
#define RNNEXPORT_LIB_CODEGEN_GPU_KERNELS_ELEMENTS_H

#include "Kernel.h"
#include "Support/Index.h"

namespace mlir::rnnexport::rnngpu {

/// The index along each of an op's loops, at a point and a gate of its stage.
/// Reduction loops are at zero.
SmallVector<Value> positionOf(Kernel &kernel, const Stage &stage,
                              const Nest &nest, ValueRange point, Index gate);

/// That position, moved to term number `depth` of the reduction.
SmallVector<Value> atDepth(Kernel &kernel, const Nest &nest,
                           ValueRange position, Index depth);

/// A slice's values at `count` successive terms, from a multiple of `count`.
SmallVector<Value> evaluate(Kernel &kernel, const Nest &nest,
                            const Slice &slice, ValueRange position,
                            int64_t count = 1);

Value neutralOf(Kernel &kernel, const Nest &nest);
Value combine(Kernel &kernel, const Nest &nest, Value lhs, Value rhs);
Value multiplyAdd(Kernel &kernel, Value lhs, Value rhs, Value sum);

Value loadCell(Kernel &kernel, const Cell &cell, ValueRange point);

/// Runs all of a stage at one point. `totals` has each reduction's combined
/// terms, gate by gate. `known` has the inputs among the cells that are already
/// loaded, and null for other cells; it may be empty.
void finishPoint(Kernel &kernel, const Stage &stage, ValueRange point,
                 ValueRange totals, ArrayRef<Value> known = {});

} // namespace mlir::rnnexport::rnngpu

#endif // RNNEXPORT_LIB_CODEGEN_GPU_KERNELS_ELEMENTS_H
