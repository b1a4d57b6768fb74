// A linalg op on buffers, seen as loops that step through flat memory.

#ifndef RNNEXPORT_LIB_ANALYSIS_LOOPNEST_H
#define RNNEXPORT_LIB_ANALYSIS_LOOPNEST_H

#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace mlir::rnnexport {

/// One coefficient per loop, then a constant. Fails if `expr` is not linear.
std::optional<SmallVector<int64_t>> linearTerms(AffineExpr expr,
                                                unsigned loopCount);

/// The last axis of an operand that moves with `loop`, or -1.
int64_t axisAlong(AffineMap map, unsigned loop);

/// Whether no two positions of the op's loops read one element through `map`.
bool readsOnce(linalg::LinalgOp op, AffineMap map);

/// Whether every operand moves by a fixed stride along each loop.
bool hasFixedStrides(linalg::LinalgOp op);

/// Whether each output element belongs to one position of the `parallel` loops,
/// and stays put along the `reduction` ones.
bool ownsOutputs(linalg::LinalgOp op, ArrayRef<unsigned> parallel,
                 ArrayRef<unsigned> reduction);

/// Adds what `map` makes of a buffer's `axisStrides` to an offset, and to one
/// stride for each loop. A number is an `Index` where code is being built, and
/// a `Polynomial` where accesses are compared.
template <typename Number>
void addLoopStrides(AffineMap map, ArrayRef<Number> axisStrides, Number &offset,
                    MutableArrayRef<Number> loopStrides) {
  for (auto [expr, stride] : llvm::zip(map.getResults(), axisStrides)) {
    SmallVector<int64_t> terms = *linearTerms(expr, map.getNumDims());
    offset = offset + stride * terms.back();
    for (auto [total, coefficient] : llvm::zip(loopStrides, terms))
      total = total + stride * coefficient;
  }
}

/// The op that folds each new element into a single output, if the order in
/// which it does so is free. Otherwise null.
Operation *findCombiner(linalg::LinalgOp op);

} // namespace mlir::rnnexport

#endif // RNNEXPORT_LIB_ANALYSIS_LOOPNEST_H
