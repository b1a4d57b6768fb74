#include "rnnexport/Pipelines/Pipelines.h"

#include "Stages.h"
#include "rnnexport/Codegen/Passes.h"
#include "rnnexport/Conversion/Passes.h"
#include "rnnexport/Dialect/RNNExport/Transforms/Passes.h"

#include "mlir/Conversion/AffineToStandard/AffineToStandard.h"
#include "mlir/Conversion/BufferizationToMemRef/BufferizationToMemRef.h"
#include "mlir/Conversion/ReconcileUnrealizedCasts/ReconcileUnrealizedCasts.h"
#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/Dialect/Bufferization/Pipelines/Passes.h"
#include "mlir/Dialect/Bufferization/Transforms/Passes.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/Transforms/Passes.h"
#include "mlir/Pass/PassRegistry.h"
#include "mlir/Transforms/Passes.h"

using namespace mlir;
using namespace mlir::rnnexport;

void rnnexport::addCleanup(OpPassManager &pm) {
  pm.addPass(createCanonicalizerPass());
  pm.addPass(createCSEPass());
}

void rnnexport::buildLowerToLinalgPipeline(OpPassManager &pm, NextStage next,
                                           bool quantize) {
  pm.addPass(createLoadWeights());
  pm.addPass(createUnlift());
  pm.addPass(createLift({/*onlyMutable=*/true}));
  pm.addPass(createInlineSymbols());
  addCleanup(pm);
  if (next != NextStage::Upstream)
    pm.addPass(createCheckTypes());
  if (next == NextStage::Cpu)
    pm.addPass(createChunkStacks());
  pm.addPass(createDecomposeRNN());
  pm.addPass(createExpandCells());
  addCleanup(pm);
  if (next != NextStage::Upstream)
    pm.addPass(createFoldScales());
  if (quantize) {
    pm.addPass(createQuantizeWeights());
    addCleanup(pm);
  }
  pm.addPass(createConvertRNNExportToSCF(
      {/*keepAsserts=*/next != NextStage::Upstream}));
  pm.addPass(createConvertRNNXToLinalg({/*scanRows=*/next == NextStage::Cpu}));
  if (next == NextStage::Upstream)
    pm.addPass(createLowerQuantization());
  pm.addPass(memref::createResolveRankedShapeTypeResultDimsPass());
  addCleanup(pm);
}

static void addTensorStage(OpPassManager &pm, const std::string &target) {
  pm.addPass(createInlinerPass());
  pm.addPass(createCheckTypes());
  pm.addPass(createOutlineEntryPoints());
  pm.addPass(createPackWeights({target}));
  pm.addPass(createLowerQuantization());
  pm.addPass(createFuseElementwise());
}

void rnnexport::addBufferStage(OpPassManager &pm, bool useStack) {
  pm.addPass(createPlaceLoopState());
  pm.addPass(createSinkInitializers());
  bufferization::OneShotBufferizePassOptions options;
  options.allowReturnAllocsFromLoops = true;
  pm.addPass(bufferization::createOneShotBufferizePass(options));
  addCleanup(pm);
  pm.addPass(createCanonicalizerPass());
  pm.addPass(createPlaceResults());

  // Sizes move out of loops first, so that allocations can follow.
  pm.addPass(createLoopInvariantCodeMotionPass());
  OpPassManager &functions = pm.nest<func::FuncOp>();
  functions.addPass(bufferization::createBufferLoopHoistingPass());
  if (useStack)
    functions.addPass(bufferization::createPromoteBuffersToStackPass(
        {/*maxAllocSizeInBytes=*/128, /*maxRankOfAllocatedMemRef=*/0}));
  bufferization::buildBufferDeallocationPipeline(pm);
  pm.addNestedPass<func::FuncOp>(
      bufferization::createOptimizeAllocationLivenessPass());
  pm.addPass(createConvertBufferizationToMemRefPass());
}

static void addKernelStage(OpPassManager &pm, const std::string &target) {
  pm.addPass(createLowerAffinePass());
  pm.addPass(createHoistBoundedAllocations());
  pm.addPass(createMarkSubnormals());
  pm.addPass(createParallelizeLoops({target}));
  pm.addPass(createKeepSubnormals());
  pm.addPass(createMarkStepLoops());
  pm.addPass(createLowerProducts({target}));
  pm.addPass(createVectorize({target}));
  pm.addPass(createApproximateMath({target}));
}

void rnnexport::addBranchStage(OpPassManager &pm) {
  pm.addPass(createExpandReshapes());
  pm.addPass(memref::createExpandStridedMetadataPass());
  pm.addPass(createLowerAffinePass());
  addCleanup(pm);
  pm.addPass(createSCFToControlFlowPass());
}

static void addLLVMStage(OpPassManager &pm) {
  pm.addPass(createAddStopChecks());
  addBranchStage(pm);
  pm.addPass(createLowerToModelAbi());
  pm.addPass(createReconcileUnrealizedCastsPass());
}

void rnnexport::buildLinalgToLLVMPipeline(OpPassManager &pm, StringRef target) {
  addTensorStage(pm, target.str());
  addBufferStage(pm, /*useStack=*/true);
  addKernelStage(pm, target.str());
  addLLVMStage(pm);
}

namespace {
struct CpuOptions : PassPipelineOptions<CpuOptions> {
  Option<std::string> target{
      *this, "target",
      llvm::cl::desc("cpu, x86-64-v2, x86-64-v3, x86-64-v4 or aarch64"),
      llvm::cl::init("cpu")};
};
} // namespace

void rnnexport::registerPasses() {
  registerTransformsPasses();
  registerLinalgToGPUPasses();
  registerGPUToLLVMPasses();
  registerConversionPasses();
  registerCodegenPasses();
  PassPipelineRegistration<>(
      "rnnexport-lower-to-linalg", "Lower to upstream dialects on tensors",
      [](OpPassManager &pm) { buildLowerToLinalgPipeline(pm); });
  PassPipelineRegistration<CpuOptions>(
      "rnnexport-lower-to-llvm", "Lower to the LLVM dialect, for a CPU",
      [](OpPassManager &pm, const CpuOptions &options) {
        buildLowerToLinalgPipeline(pm, NextStage::Cpu);
        buildLinalgToLLVMPipeline(pm, options.target);
      });
}
