// Kernels with control flow inside.

#ifndef RNNEXPORT_LIB_CODEGEN_GPU_KERNELS_ROUTINES_H
#define RNNEXPORT_LIB_CODEGEN_GPU_KERNELS_ROUTINES_H

#include "Codegen/GPU/Planning/Routine.h"
#include "Kernel.h"

namespace mlir::rnnexport::rnngpu {

/// Runs routines that do not depend on each other side by side, in one launch.
/// Teams need `fits`, a branch that holds the routines: its condition becomes
/// whether the device has room for all their blocks at once, if need be with
/// several rows to a team.
void launchRoutines(KernelSet &set, ImplicitLocOpBuilder &host,
                    ArrayRef<Routine> routines, scf::IfOp fits = nullptr);

/// Runs a nest of scalar code with one thread for each trip of `loops`.
void launchParallelLoops(KernelSet &set, ImplicitLocOpBuilder &host,
                         Operation *nest, ArrayRef<scf::ForOp> loops);

} // namespace mlir::rnnexport::rnngpu

#endif // RNNEXPORT_LIB_CODEGEN_GPU_KERNELS_ROUTINES_H
