#include "Codegen/CPU/Passes.h"
#include "Codegen/Common/Passes.h"
#include "Dialect/RNNCpu/IR/RNNCpu.h"
#include "Stages.h"
#include "Transforms/Passes.h"

#include "mlir/Conversion/AffineToStandard/AffineToStandard.h"
#include "mlir/Conversion/ReconcileUnrealizedCasts/ReconcileUnrealizedCasts.h"

using namespace mlir;
using namespace mlir::rnnexport;

void rnnexport::addCpuEntryStages(OpPassManager &pm, StringRef quantize) {
  pm.addPass(createChunkStacks());
  addLayerStage(pm);
  addWeightStage(pm, quantize);
  addLinalgStage(pm, /*scansRows=*/true);
  addEntryStage(pm);
}

void rnnexport::addCpuCodeStages(OpPassManager &pm, Profiling profiling) {
  pm.addPass(createChooseLayouts());
  pm.addPass(createPackWeights());
  addBufferStage(pm, /*useStack=*/true);

  pm.addPass(createLowerAffinePass());
  pm.addPass(createHoistAllocations(
      {/*beside=*/rnncpu::ProductOp::getOperationName().str()}));
  pm.addPass(createMarkSubnormals());
  pm.addPass(createPatchResults());
  pm.addPass(createParallelizeLoops());
  pm.addPass(createInterleaveLoops());
  pm.addPass(createKeepSubnormals());
  pm.addPass(createNarrowLifetimes());
  pm.addPass(createMarkStepLoops());
  pm.addPass(createFuseBands());
  if (profiling != Profiling::None)
    pm.addPass(createInstrument({profiling == Profiling::OneThread}));
  pm.addPass(createJoinSums());
  pm.addPass(createWidenIndices());
  pm.addPass(createOutlineOps());
  pm.addPass(createLowerProducts());
  pm.addPass(createShareFunctions());
  pm.addPass(createVectorize());
  pm.addPass(createApproximateMath());

  addBranchStage(pm);
  pm.addPass(createLowerToModelAbi());
  pm.addPass(createReconcileUnrealizedCastsPass());
}
