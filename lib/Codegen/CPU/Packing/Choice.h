// Decides which products get packed weights, which layouts must know too.

#ifndef RNNEXPORT_LIB_CODEGEN_CPU_PACKING_CHOICE_H
#define RNNEXPORT_LIB_CODEGEN_CPU_PACKING_CHOICE_H

#include "Analysis/Contraction.h"
#include "Dialect/Abi/IR/Abi.h"

namespace mlir::rnnexport {

/// `op` must be a product. One that is declined is left to the vectorizer.
OrDeclined<Contraction> matchPackedProduct(linalg::LinalgOp op,
                                           rnnabi::TargetAttr target);

} // namespace mlir::rnnexport

#endif // RNNEXPORT_LIB_CODEGEN_CPU_PACKING_CHOICE_H
