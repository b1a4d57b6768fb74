// Finds rows, such as those of a batch, that never meet during a loop.

#ifndef RNNEXPORT_LIB_CODEGEN_GPU_ANALYSIS_ROWS_H
#define RNNEXPORT_LIB_CODEGEN_GPU_ANALYSIS_ROWS_H

#include "Stage.h"

#include "llvm/ADT/MapVector.h"

namespace mlir::rnngpu {

struct Rows {
  static std::optional<Rows> find(Operation *loop, ArrayRef<Stage> stages);

  /// Read from the ops each time, since their operands may be replaced.
  Polynomial count() const;

  /// The axis along which the rows lie, for the points of each stage that has
  /// them, and for each root that those stages write.
  llvm::MapVector<StageOp, unsigned> stageAxes;
  llvm::MapVector<Value, unsigned> rootAxes;
  /// The small roots that all other stages and stores write, as the check of a
  /// batch of indices does. Each block repeats those on copies of its own.
  SetVector<Value> replicated;
};

} // namespace mlir::rnngpu

#endif // RNNEXPORT_LIB_CODEGEN_GPU_ANALYSIS_ROWS_H
