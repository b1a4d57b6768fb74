#include "Stages.h"
#include "rnnexport/Codegen/GPU/LLVMPasses.h"
#include "rnnexport/Codegen/Passes.h"
#include "rnnexport/Pipelines/Pipelines.h"

#include "mlir/Conversion/ReconcileUnrealizedCasts/ReconcileUnrealizedCasts.h"
#include "mlir/Pass/PassRegistry.h"

using namespace mlir;

void rnnexport::buildGPUToLLVMPipeline(OpPassManager &pm) {
  pm.addPass(createMarkStepLoops());
  pm.addPass(createAddStopChecks());
  addBranchStage(pm);
  OpPassManager &kernels = pm.nest<gpu::GPUModuleOp>();
  kernels.addPass(rnngpu::createCallDeviceMath());
  kernels.addPass(rnngpu::createLowerKernelsToNVVM());
  pm.addPass(rnngpu::createLowerHostToLLVM());
  pm.addPass(createReconcileUnrealizedCastsPass());
}

void rnnexport::registerGPUToLLVMPasses() {
  rnngpu::registerGpuToLLVMPasses();
  PassPipelineRegistration<>(
      "rnnexport-gpu-to-llvm",
      "Lower kernels to the NVVM dialect, and host code to the LLVM dialect",
      buildGPUToLLVMPipeline);
}
