// Picks the rows of a loop that each get a block, or a team, of their own.

#ifndef RNNEXPORT_LIB_CODEGEN_GPU_PLANNING_ROWS_H
#define RNNEXPORT_LIB_CODEGEN_GPU_PLANNING_ROWS_H

#include "Analysis/RowProof.h"
#include "Stage.h"

#include "llvm/ADT/MapVector.h"

namespace mlir::rnnexport::rnngpu {

struct Rows {
  static std::optional<Rows> find(Operation *loop, ArrayRef<Stage> stages);

  /// Read from the ops each time, since their operands may be replaced.
  Polynomial count() const;

  /// The axis along which the rows lie, for the points of each stage that has
  /// them.
  llvm::MapVector<StageOp, unsigned> stageAxes;
  /// Covers each root that those stages write.
  RowProof proof;
  /// The small roots that all other stages and stores write, as the check of a
  /// batch of indices does. Each block repeats those on copies of its own.
  SetVector<Value> replicated;
};

} // namespace mlir::rnnexport::rnngpu

#endif // RNNEXPORT_LIB_CODEGEN_GPU_PLANNING_ROWS_H
