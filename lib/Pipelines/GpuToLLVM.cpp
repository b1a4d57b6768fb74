#include "Stages.h"
#include "rnnexport/Codegen/Passes.h"
#include "rnnexport/Pipelines/Pipelines.h"

#include "mlir/Conversion/ReconcileUnrealizedCasts/ReconcileUnrealizedCasts.h"
#include "mlir/Pass/PassRegistry.h"

using namespace mlir;

void rnnexport::buildGPUToLLVMPipeline(OpPassManager &pm) {
  addBranchStage(pm);
  pm.addPass(createLowerToModelAbi());
  pm.addPass(createReconcileUnrealizedCastsPass());
}

void rnnexport::registerGPUToLLVMPasses() {
  PassPipelineRegistration<>(
      "rnnexport-gpu-to-llvm",
      "Lower kernels to the NVVM dialect, and host code to the LLVM dialect",
      buildGPUToLLVMPipeline);
}
