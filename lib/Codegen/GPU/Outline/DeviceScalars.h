// Keeps numbers on the device unless the host cannot go on without them.

#ifndef RNNEXPORT_LIB_CODEGEN_GPU_OUTLINE_DEVICESCALARS_H
#define RNNEXPORT_LIB_CODEGEN_GPU_OUTLINE_DEVICESCALARS_H

#include "Codegen/GPU/Kernels/Kernel.h"
#include "Placement.h"

namespace mlir::rnnexport::rnngpu {

/// Has the host read each value that decides a size or its control flow. Other
/// results of ops on the device get slots, and checks on them move to the
/// device as well.
void routeScalars(func::FuncOp function, Placement &placement, KernelSet &set);

} // namespace mlir::rnnexport::rnngpu

#endif // RNNEXPORT_LIB_CODEGEN_GPU_OUTLINE_DEVICESCALARS_H
