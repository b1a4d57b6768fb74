// Groups the ops that go to the device into launches.

#ifndef RNNEXPORT_LIB_CODEGEN_GPU_OUTLINE_LAUNCHES_H
#define RNNEXPORT_LIB_CODEGEN_GPU_OUTLINE_LAUNCHES_H

#include "Codegen/GPU/Kernels/Kernel.h"
#include "Placement.h"

namespace mlir::rnnexport::rnngpu {

/// Builds the kernels for a block and the blocks in it, and launches each
/// beside its ops, which stay.
void insertLaunches(KernelSet &set, const Placement &placement, Block &block);

} // namespace mlir::rnnexport::rnngpu

#endif // RNNEXPORT_LIB_CODEGEN_GPU_OUTLINE_LAUNCHES_H
