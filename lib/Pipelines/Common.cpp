#include "Codegen/Common/Passes.h"
#include "Dialect/Abi/Transforms/Passes.h"
#include "Dialect/RNNX/Transforms/Passes.h"
#include "Stages.h"
#include "Transforms/Passes.h"
#include "rnnexport/Conversion/Passes.h"
#include "rnnexport/Dialect/RNNExport/Transforms/Passes.h"
#include "rnnexport/Transforms/Passes.h"

#include "mlir/Conversion/AffineToStandard/AffineToStandard.h"
#include "mlir/Conversion/BufferizationToMemRef/BufferizationToMemRef.h"
#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/Dialect/Bufferization/Pipelines/Passes.h"
#include "mlir/Dialect/Bufferization/Transforms/Passes.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/Transforms/Passes.h"
#include "mlir/Transforms/Passes.h"

using namespace mlir;
using namespace mlir::rnnexport;

void rnnexport::addTargetStage(OpPassManager &pm, StringRef kind,
                               StringRef name) {
  pm.addPass(createSetTarget({name.str(), kind.str()}));
  addLiftStage(pm);
}

/// Brings the body of any loop to the form that a built-in cell has.
static void addCellStage(OpPassManager &pm) {
  pm.addPass(createCountLoops());
  addCleanup(pm);
  pm.addPass(createSimplifyPositions());
  addCleanup(pm);
  pm.addPass(createMergeProducts());
  pm.addPass(createSplitProducts());
  pm.addPass(createSplitGates());
  addCleanup(pm);
  pm.addPass(createHoistSteps());
}

void rnnexport::addWeightStage(OpPassManager &pm, StringRef quantize) {
  pm.addPass(createFoldScales());
  addCellStage(pm);
  if (!quantize.empty()) {
    pm.addPass(createQuantizeWeights({quantize.str()}));
    addCleanup(pm);
  }
}

void rnnexport::addEntryStage(OpPassManager &pm) {
  pm.addPass(createInlinerPass());
  pm.addPass(createOutlineEntryPoints());
}

void rnnexport::addBufferStage(OpPassManager &pm, bool useStack) {
  pm.addPass(createLowerQuantization());
  pm.addPass(createResolveSizes());
  pm.addPass(createFuseElementwise());
  pm.addPass(createPlaceLoopState());
  pm.addPass(createSinkInitializers());
  pm.addPass(createPlacePieces());
  pm.addPass(createPlaceUpdates());
  pm.addPass(createPrepareViews());
  bufferization::OneShotBufferizePassOptions options;
  options.allowReturnAllocsFromLoops = true;
  pm.addPass(bufferization::createOneShotBufferizePass(options));
  pm.addPass(createDisambiguateSlices());
  addCleanup(pm);
  pm.addPass(createCanonicalizerPass());
  pm.addPass(createPlaceOutputs());
  pm.addPass(createPlaceResults());

  // Sizes move out of loops first, so that allocations can follow.
  pm.addPass(createLoopInvariantCodeMotionPass());
  OpPassManager &functions = pm.nest<func::FuncOp>();
  functions.addPass(bufferization::createBufferLoopHoistingPass());
  if (useStack)
    functions.addPass(bufferization::createPromoteBuffersToStackPass(
        {/*maxAllocSizeInBytes=*/128, /*maxRankOfAllocatedMemRef=*/0}));
  pm.addPass(createFreeLocalBuffers({/*onlyMark=*/true}));
  bufferization::buildBufferDeallocationPipeline(pm);
  pm.addNestedPass<func::FuncOp>(
      bufferization::createOptimizeAllocationLivenessPass());
  pm.addPass(createFreeLocalBuffers());
  pm.addPass(createConvertBufferizationToMemRefPass());
}

void rnnexport::addBranchStage(OpPassManager &pm) {
  pm.addPass(createAddStopChecks());
  pm.addPass(createExpandReshapes());
  pm.addPass(memref::createExpandStridedMetadataPass());
  pm.addPass(createLowerAffinePass());
  addCleanup(pm);
  pm.addPass(createPlanMemory());
  // Last, since the passes before see buffers only within one function.
  pm.addPass(createSplitFunctions());
  pm.addPass(createNameFunctions());
  pm.addPass(createSCFToControlFlowPass());
}
