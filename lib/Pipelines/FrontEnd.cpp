#include "Stages.h"
#include "Transforms/Passes.h"
#include "rnnexport/Conversion/Passes.h"
#include "rnnexport/Dialect/RNNExport/Transforms/Passes.h"
#include "rnnexport/Pipelines/Pipelines.h"
#include "rnnexport/Transforms/Passes.h"

#include "mlir/Transforms/Passes.h"

using namespace mlir;
using namespace mlir::rnnexport;

void rnnexport::addCleanup(OpPassManager &pm) {
  pm.addPass(createCanonicalizerPass());
  pm.addPass(createCSEPass());
}

/// Ahead of the folders, which widen weights and take far longer over them.
static void settleWeights(OpPassManager &pm) {
  pm.addPass(createEvaluateConstants());
  pm.addPass(createKeepHalfWeights());
  addCleanup(pm);
}

static void addUpstreamPasses(OpPassManager &pm) {
  pm.addPass(createConvertSymbols());
  pm.addPass(createDropSigns());
  // Affine ops would not be valid in a caller's loop.
  pm.addPass(createDecomposeUpstream());
  pm.addPass(createInlineCalls());
  pm.addPass(createAdaptEntries());
  pm.addPass(createSimplifyLinalg());
  pm.addPass(createAddChecks());
}

static void addRaisingPasses(OpPassManager &pm) {
  pm.addPass(createConvertSCFToRNNExport());
  pm.addPass(createConvertLinalgToRNNX());
  // A stream finds the steps of a loop only without their clamps.
  pm.addPass(createSimplifyPositions());
}

void rnnexport::buildFromUpstreamPipeline(OpPassManager &pm) {
  addUpstreamPasses(pm);
  addRaisingPasses(pm);
}

void rnnexport::buildContractPipeline(OpPassManager &pm) {
  addUpstreamPasses(pm);
  // Here its messages still name the ops that the user wrote.
  pm.addPass(createCheckContract());
  addRaisingPasses(pm);
}

/// Without the passes that serve only our back ends: a host keeps its types,
/// its attributes and its named linalg ops.
static void addUpstreamPassesForHost(OpPassManager &pm) {
  pm.addPass(createConvertSymbols());
  pm.addPass(createDecomposeUpstream());
  pm.addPass(createInlineCalls());
  pm.addPass(createAddChecks({/*alwaysMark=*/true}));
}

void rnnexport::addLiftStage(OpPassManager &pm) {
  pm.addPass(createShieldDynamicOps());
  pm.addPass(createSplitComplex());
  pm.addPass(createLoadWeights());
  pm.addPass(createUnlift());
  pm.addPass(createLift({/*onlyMutable=*/true}));
  pm.addPass(createInlineSymbols());
  settleWeights(pm);
}

void rnnexport::addLayerStage(OpPassManager &pm) {
  pm.addPass(createDecomposeRNN());
  pm.addPass(createExpandCells());
  settleWeights(pm);
}

static void addConversions(OpPassManager &pm, bool keepsAsserts,
                           bool scansRows) {
  pm.addPass(createConvertRNNExportToSCF({keepsAsserts}));
  pm.addPass(createConvertRNNXToLinalg({scansRows}));
}

static void resolveSizes(OpPassManager &pm) {
  pm.addPass(createResolveSizes());
  addCleanup(pm);
}

void rnnexport::addLinalgStage(OpPassManager &pm, bool scansRows) {
  addConversions(pm, /*keepsAsserts=*/true, scansRows);
  resolveSizes(pm);
}

void rnnexport::buildLowerToLinalgPipeline(OpPassManager &pm) {
  addUpstreamPassesForHost(pm);
  addLiftStage(pm);
  addLayerStage(pm);
  addConversions(pm, /*keepsAsserts=*/false, /*scansRows=*/false);
  pm.addPass(createLowerQuantization());
  resolveSizes(pm);
}
