// The complex transform of each row of a tensor, in Stockham's form. A stage is
// one linalg op that reads and writes along dense runs, and no stage is needed
// to put the results in order.

#ifndef RNNEXPORT_LIB_CONVERSION_RNNXTOLINALG_FOURIER_STAGES_H
#define RNNEXPORT_LIB_CONVERSION_RNNXTOLINALG_FOURIER_STAGES_H

#include "Butterflies.h"

namespace mlir::rnnx {

inline int64_t lastAxisOf(Value tensor) { return typeOf(tensor).getRank() - 1; }

/// The sizes of all axes but the last, and then `more`.
SmallVector<OpFoldResult> rowsAnd(Emitter &b, Value tensor,
                                  ArrayRef<OpFoldResult> more);

/// Merges the last `count` axes.
Value mergeLast(Emitter &b, Value tensor, int64_t count);

/// Whether the length is static, and has only factors that a stage can take.
bool hasShortFactors(int64_t length);

/// exp(-2 pi i (j + 1) k / order) at [j, k].
Complex buildRoots(Emitter &b, Type element, int64_t rows, OpFoldResult columns,
                   OpFoldResult order);

/// The length of the rows is one with short factors, or else a dynamic power of
/// two of at least `kShortestDynamic`.
Complex transformInStages(Emitter &b, Complex x);
constexpr int64_t kShortestDynamic = 8;

} // namespace mlir::rnnx

#endif // RNNEXPORT_LIB_CONVERSION_RNNXTOLINALG_FOURIER_STAGES_H
