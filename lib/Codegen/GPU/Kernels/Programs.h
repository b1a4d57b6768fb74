// Kernels with control flow inside.

#ifndef RNNEXPORT_LIB_CODEGEN_GPU_KERNELS_PROGRAMS_H
#define RNNEXPORT_LIB_CODEGEN_GPU_KERNELS_PROGRAMS_H

#include "../Analysis/Program.h"
#include "Kernel.h"

namespace mlir::rnngpu {

/// Runs programs that do not depend on each other side by side, in one launch.
/// Teams need `fits`, a branch that holds the programs: its condition becomes
/// whether the device has room for all their blocks at once.
void launchPrograms(KernelSet &set, ImplicitLocOpBuilder &host,
                    ArrayRef<Program> programs, scf::IfOp fits = nullptr);

/// Runs a nest of scalar code with one thread for each trip of `loops`.
void launchParallelLoops(KernelSet &set, ImplicitLocOpBuilder &host,
                         Operation *nest, ArrayRef<scf::ForOp> loops);

} // namespace mlir::rnngpu

#endif // RNNEXPORT_LIB_CODEGEN_GPU_KERNELS_PROGRAMS_H
