// The stages that pipelines are made of, in the order that they run. Each takes
// a `builtin.module`.

#ifndef RNNEXPORT_LIB_PIPELINES_STAGES_H
#define RNNEXPORT_LIB_PIPELINES_STAGES_H

#include "mlir/Pass/PassManager.h"

namespace mlir::rnnexport {

// FrontEnd.cpp: from a program to linalg. It knows no target.

void addCleanup(OpPassManager &pm);

/// Leaves a pure function for each entry, whose weights are constants.
void addLiftStage(OpPassManager &pm);

/// Turns layers into loops, and cells into products.
void addLayerStage(OpPassManager &pm);

/// Takes control flow to scf, and the other operators to linalg. Quantization
/// ops stay, and so does `rnnexport.assert`, since `cf.assert` has no values.
void addLinalgStage(OpPassManager &pm, bool scansRows);

// Common.cpp: the middle end, for every target.

/// `addLiftStage`, for a module that is given a target of this kind. Without a
/// name, a target that it has stays.
void addTargetStage(OpPassManager &pm, StringRef kind, StringRef name = "");

/// Folds what it can into the weights, and merges those of a cell's gates.
/// `quantize` is the format to round the large ones to, or empty.
void addWeightStage(OpPassManager &pm, StringRef quantize);

/// Adopts the runtime's calling convention. Weights are still narrow, so that a
/// back end can now lay them out.
void addEntryStage(OpPassManager &pm);

/// Fuses, and takes tensors to buffers. With `useStack`, single numbers live
/// there.
void addBufferStage(OpPassManager &pm, bool useStack);

/// Adds the checks by which a call can be stopped, places buffers in the arena,
/// and takes views to offsets and strides, and loops to branches.
void addBranchStage(OpPassManager &pm);

// Cpu.cpp and Cuda.cpp: the back ends. They take over from `addTargetStage`.

/// Ends with `addEntryStage`.
void addCpuEntryStages(OpPassManager &pm, StringRef quantize);

enum class Profiling : uint8_t { None, OneThread, Threads };

/// Leaves the LLVM dialect, with the entry points of `Runtime/ModelAbi.h`.
void addCpuCodeStages(OpPassManager &pm, Profiling profiling);

/// Leaves one `gpu.module`, and host code that launches its kernels.
void addCudaKernelStages(OpPassManager &pm, StringRef quantize);

/// Takes those kernels to the NVVM dialect, and the host code to the LLVM
/// dialect, with the calls of `Runtime/GpuAbi.h`.
void addCudaLLVMStage(OpPassManager &pm);

} // namespace mlir::rnnexport

#endif // RNNEXPORT_LIB_PIPELINES_STAGES_H
