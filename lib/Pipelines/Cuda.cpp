#include "Codegen/Common/Passes.h"
#include "Codegen/GPU/LLVM/Passes.h"
#include "Codegen/GPU/Passes.h"
#include "Dialect/RNNGpu/Transforms/Passes.h"
#include "Stages.h"
#include "Transforms/Passes.h"

#include "mlir/Conversion/AffineToStandard/AffineToStandard.h"
#include "mlir/Conversion/ReconcileUnrealizedCasts/ReconcileUnrealizedCasts.h"
#include "mlir/Transforms/Passes.h"

using namespace mlir;
using namespace mlir::rnnexport;

void rnnexport::addCudaKernelStages(OpPassManager &pm, StringRef quantize) {
  addLayerStage(pm);
  addWeightStage(pm, quantize);
  addLinalgStage(pm, /*scansRows=*/false);
  addEntryStage(pm);
  pm.addPass(rnngpu::createHoistProducts());
  addBufferStage(pm, /*useStack=*/false);

  pm.addPass(rnngpu::createPrepareBuffers());
  pm.addPass(createLowerAffinePass());
  addCleanup(pm);
  pm.addPass(createHoistAllocations());
  pm.addPass(rnngpu::createFormStages());
  pm.addPass(createHoistAllocations());
  pm.addPass(rnngpu::createOutlineKernels());
  addCleanup(pm);
  pm.addPass(rnngpu::createGatherWeights());
  addCleanup(pm);
  pm.addPass(createSymbolDCEPass());
}

void rnnexport::addCudaLLVMStage(OpPassManager &pm) {
  pm.addPass(createMarkStepLoops());
  addBranchStage(pm);
  OpPassManager &kernels = pm.nest<gpu::GPUModuleOp>();
  kernels.addPass(rnngpu::createCallDeviceMath());
  kernels.addPass(rnngpu::createLowerKernelsToNVVM());
  pm.addPass(rnngpu::createLowerHostToLLVM());
  pm.addPass(createReconcileUnrealizedCastsPass());
}
