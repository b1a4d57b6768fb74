// Runs a stage with a few neighbouring threads for each point.

#ifndef RNNEXPORT_LIB_CODEGEN_GPU_KERNELS_POINTS_H
#define RNNEXPORT_LIB_CODEGEN_GPU_KERNELS_POINTS_H

#include "LoopCache.h"

namespace mlir::rnnexport::rnngpu {

/// One thread's place in a crew. Its values are defined ahead of any loop.
struct Worker {
  Crew crew;
  Value thread;
  Value row;
  /// Null outside a loop.
  LoopCache *cache = nullptr;
};

void emitPoints(Kernel &kernel, const Stage &stage, const Worker &worker);

/// Gives stages that do not depend on each other a grid to share.
void launchPoints(KernelSet &set, ImplicitLocOpBuilder &host,
                  ArrayRef<Stage> stages);

} // namespace mlir::rnnexport::rnngpu

#endif // RNNEXPORT_LIB_CODEGEN_GPU_KERNELS_POINTS_H
