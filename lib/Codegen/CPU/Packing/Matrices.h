// The reshapes around a product, which takes and gives matrices.

#ifndef RNNEXPORT_LIB_CODEGEN_CPU_PACKING_MATRICES_H
#define RNNEXPORT_LIB_CODEGEN_CPU_PACKING_MATRICES_H

#include "mlir/IR/Builders.h"

namespace mlir::rnnexport {

/// Views a tensor as a matrix, whose rows span its first `rowRank` axes.
Value flattenToMatrix(ImplicitLocOpBuilder &builder, Value tensor,
                      int64_t rowRank);

/// Splits the rows of a matrix into axes of the given sizes.
Value unflattenRows(ImplicitLocOpBuilder &builder, Value matrix,
                    ArrayRef<OpFoldResult> sizes);

} // namespace mlir::rnnexport

#endif // RNNEXPORT_LIB_CODEGEN_CPU_PACKING_MATRICES_H
