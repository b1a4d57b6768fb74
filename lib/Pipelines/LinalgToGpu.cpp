#include "Stages.h"
#include "rnnexport/Codegen/GPU/Passes.h"
#include "rnnexport/Codegen/Passes.h"
#include "rnnexport/Conversion/Passes.h"
#include "rnnexport/Pipelines/Pipelines.h"

#include "mlir/Conversion/AffineToStandard/AffineToStandard.h"
#include "mlir/Pass/PassRegistry.h"
#include "mlir/Transforms/Passes.h"

using namespace mlir;

void rnnexport::buildLinalgToGPUPipeline(OpPassManager &pm) {
  pm.addPass(createInlinerPass());
  pm.addPass(createCheckTypes());
  pm.addPass(createOutlineEntryPoints());
  pm.addPass(rnngpu::createHoistProducts());
  pm.addPass(createLowerQuantization());
  pm.addPass(createFuseElementwise());
  addBufferStage(pm, /*useStack=*/false);

  pm.addPass(rnngpu::createPrepareBuffers());
  pm.addPass(createLowerAffinePass());
  addCleanup(pm);
  pm.addPass(rnngpu::createHoistAllocations());
  pm.addPass(rnngpu::createFormStages());
  pm.addPass(rnngpu::createHoistAllocations());
  pm.addPass(rnngpu::createOutlineKernels());
  addCleanup(pm);
  pm.addPass(rnngpu::createGatherWeights());
  addCleanup(pm);
  pm.addPass(createSymbolDCEPass());
}

void rnnexport::registerLinalgToGPUPasses() {
  rnngpu::registerGpuPasses();
  PassPipelineRegistration<>(
      "rnnexport-lower-to-gpu",
      "Lower to kernels in the gpu dialect, and host code that launches them",
      [](OpPassManager &pm) {
        buildLowerToLinalgPipeline(pm, NextStage::Gpu);
        buildLinalgToGPUPipeline(pm);
      });
}
