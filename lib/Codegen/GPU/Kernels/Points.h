// Runs a stage with a few neighbouring threads for each point.

#ifndef RNNEXPORT_LIB_CODEGEN_GPU_KERNELS_POINTS_H
#define RNNEXPORT_LIB_CODEGEN_GPU_KERNELS_POINTS_H

#include "LoopCache.h"

namespace mlir::rnnexport::rnngpu {

/// One thread's place in a crew. Its values are defined ahead of any loop.
struct Worker {
  Crew crew;
  Value thread;
  /// The first, if it takes a group.
  Value row;
  const RowGroup *group = nullptr;
  /// Null outside a loop.
  LoopCache *cache = nullptr;
  /// If set, `row` is the counter of a loop around the stage instead.
  bool takesRowsInTurn = false;
};

void emitPoints(Kernel &kernel, const Stage &stage, const Worker &worker);

/// Gives stages that do not depend on each other a grid to share.
void launchPoints(KernelSet &set, ImplicitLocOpBuilder &host,
                  ArrayRef<Stage> stages);

/// Launches one stage, whose rows go in groups if there turn out to be several.
void launchRows(KernelSet &set, ImplicitLocOpBuilder &host, const Stage &stage);

} // namespace mlir::rnnexport::rnngpu

#endif // RNNEXPORT_LIB_CODEGEN_GPU_KERNELS_POINTS_H
