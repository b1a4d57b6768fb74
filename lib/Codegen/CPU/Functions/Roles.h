// The ops that work on whole buffers, as a profile calls them.

#ifndef RNNEXPORT_LIB_CODEGEN_CPU_FUNCTIONS_ROLES_H
#define RNNEXPORT_LIB_CODEGEN_CPU_FUNCTIONS_ROLES_H

#include "Dialect/RNNCpu/IR/RNNCpu.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

namespace mlir::rnnexport {

inline bool isTensorOp(Operation *op) {
  return isa<linalg::LinalgOp, memref::CopyOp, rnncpu::ProductOp>(op);
}

/// The multiplication whose results a linalg op sums, or null.
inline Operation *summedProductOf(linalg::LinalgOp op) {
  Operation *sum = op.getBlock()->getTerminator()->getPrevNode();
  if (op.getNumReductionLoops() == 0 ||
      !isa_and_nonnull<arith::AddFOp, arith::AddIOp>(sum))
    return nullptr;
  for (Value term : sum->getOperands())
    if (isa_and_nonnull<arith::MulFOp, arith::MulIOp>(term.getDefiningOp()))
      return term.getDefiningOp();
  return nullptr;
}

/// For one of those ops, or a loop.
inline StringRef roleOf(Operation *op) {
  if (isa<rnncpu::ProductOp>(op))
    return "product";
  if (isa<memref::CopyOp>(op))
    return "copy";
  auto structured = dyn_cast<linalg::LinalgOp>(op);
  if (!structured)
    return "loop";
  if (structured.getNumReductionLoops() > 0)
    return summedProductOf(structured) ? "unpacked_product" : "reduction";
  if (isa<linalg::FillOp>(op))
    return "fill";
  return llvm::hasSingleElement(*structured.getBlock()) ? "copy"
                                                        : "elementwise";
}

} // namespace mlir::rnnexport

#endif // RNNEXPORT_LIB_CODEGEN_CPU_FUNCTIONS_ROLES_H
