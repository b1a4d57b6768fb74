// What the pipelines of this folder share.

#ifndef RNNEXPORT_LIB_PIPELINES_STAGES_H
#define RNNEXPORT_LIB_PIPELINES_STAGES_H

#include "mlir/Pass/PassManager.h"

namespace mlir::rnnexport {

void addCleanup(OpPassManager &pm);

/// Takes tensors to buffers. With `useStack`, single numbers live there.
void addBufferStage(OpPassManager &pm, bool useStack);

/// Takes views to arithmetic on offsets and strides, and loops to branches.
void addBranchStage(OpPassManager &pm);

/// Registers `buildLinalgToGPUPipeline` and its passes.
void registerLinalgToGPUPasses();

/// Registers `buildGPUToLLVMPipeline` and its passes.
void registerGPUToLLVMPasses();

} // namespace mlir::rnnexport

#endif // RNNEXPORT_LIB_PIPELINES_STAGES_H
