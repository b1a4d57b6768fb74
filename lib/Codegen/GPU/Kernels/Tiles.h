// Runs a stage of products in tiles, whose factors go through shared memory.

#ifndef RNNEXPORT_LIB_CODEGEN_GPU_KERNELS_TILES_H
#define RNNEXPORT_LIB_CODEGEN_GPU_KERNELS_TILES_H

#include "Kernel.h"

namespace mlir::rnnexport::rnngpu {

/// Launches the stage on a grid of its own: in tiles if it is a product that
/// turns out to have enough rows and columns, and otherwise point by point.
void launchStage(KernelSet &set, ImplicitLocOpBuilder &host,
                 const Stage &stage);

} // namespace mlir::rnnexport::rnngpu

#endif // RNNEXPORT_LIB_CODEGEN_GPU_KERNELS_TILES_H
