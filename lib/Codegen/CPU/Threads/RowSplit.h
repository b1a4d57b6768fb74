// Lets threads run one loop side by side, each for some rows of the batch.

#ifndef RNNEXPORT_LIB_CODEGEN_CPU_THREADS_ROWSPLIT_H
#define RNNEXPORT_LIB_CODEGEN_CPU_THREADS_ROWSPLIT_H

#include "Analysis/RowProof.h"
#include "Support/Index.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/ADT/SetVector.h"

namespace mlir::rnnexport {

/// An op that does the same for each position along an axis of its operands.
struct RowOp {
  Operation *op;
  OpFoldResult rows;
  /// That axis, for each operand that has it.
  SmallVector<std::optional<int64_t>> axes;
};

/// No op reads or writes one row's elements for another.
class RowSplit {
public:
  /// Fails if rows might depend on each other. `batch` is fixed in the loop.
  static std::optional<RowSplit> analyze(scf::ForOp loop, OpFoldResult batch);

  /// The most shares that the rows allow. Built ahead of the loop.
  Index buildMostShares(ImplicitLocOpBuilder &builder) const;

  /// Whether neighbouring rows that are written may lie in one cache line.
  bool sharesCacheLines() const;

  /// Makes the loop compute one share of the rows. The builder is ahead of it.
  void restrictTo(ImplicitLocOpBuilder &builder, Index share, Index shares);

private:
  RowSplit(scf::ForOp loop, OpFoldResult batch) : loop(loop), batch(batch) {}

  bool isFixed(OpFoldResult size);
  bool requireBatch(OpFoldResult size);
  std::optional<RowOp> describe(Operation *op) const;

  scf::ForOp loop;
  OpFoldResult batch;
  SmallVector<RowOp> ops;
  RowProof proof;
  /// Sizes that have to equal the batch, which only shows at run time.
  llvm::SmallSetVector<Value, 4> batchSizes;
};

} // namespace mlir::rnnexport

#endif // RNNEXPORT_LIB_CODEGEN_CPU_THREADS_ROWSPLIT_H
