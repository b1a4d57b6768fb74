// Decides how threads share some independent loops: either each takes whole
// loops and rows, or all of them take a slice of each product on every step.

#ifndef RNNEXPORT_LIB_CODEGEN_CPU_THREADS_LOOPCOST_H
#define RNNEXPORT_LIB_CODEGEN_CPU_THREADS_LOOPCOST_H

#include "Dialect/Abi/IR/Abi.h"
#include "Support/Index.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::rnnexport {

/// What one row costs on one trip, in vector operations.
struct LoopCost {
  LoopCost(scf::ForOp loop, OpFoldResult batch, rnnabi::TargetAttr target);

  scf::ForOp loop;
  OpFoldResult batch;
  /// The products that every trip takes, and the size of their weights.
  SmallVector<int64_t> products;
  int64_t weightBytes = 0;
  /// The products that are taken for a block of steps at a time.
  int64_t blockProducts = 0, blockBytes = 0;
  int64_t elementwise = 0;
  /// Whether threads with different rows would fight over cache lines.
  bool rowsCollide = false;
};

/// False if the sizes are known, and too small for threads.
bool mayPayForThreads(ArrayRef<LoopCost> loops);

/// How many threads should take whole loops and shares of rows. With 1, the
/// products are left to use threads by themselves.
Index buildThreadChoice(ImplicitLocOpBuilder &builder, ArrayRef<LoopCost> loops,
                        Index threads, Index mostShares,
                        rnnabi::TargetAttr target);

} // namespace mlir::rnnexport

#endif // RNNEXPORT_LIB_CODEGEN_CPU_THREADS_LOOPCOST_H
