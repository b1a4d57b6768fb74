#include "Codegen/CPU/Passes.h"
#include "Codegen/Common/Passes.h"
#include "Codegen/GPU/LLVM/Passes.h"
#include "Codegen/GPU/Passes.h"
#include "Dialect/Abi/Transforms/Passes.h"
#include "Dialect/RNNGpu/Transforms/Passes.h"
#include "Dialect/RNNX/Transforms/Passes.h"
#include "Stages.h"
#include "Transforms/Passes.h"
#include "rnnexport/Conversion/Passes.h"
#include "rnnexport/Dialect/RNNExport/Transforms/Passes.h"
#include "rnnexport/Pipelines/Pipelines.h"
#include "rnnexport/Transforms/Passes.h"

using namespace mlir;
using namespace mlir::rnnexport;

namespace {
struct TargetOption : PassPipelineOptions<TargetOption> {
  Option<std::string> target{
      *this, "target", llvm::cl::desc("A name, as for rnnexport-compile")};
};
} // namespace

static void registerPipelines() {
  PassPipelineRegistration<>("rnnexport-from-upstream",
                             "Bring a module of upstream dialects to our form",
                             buildFromUpstreamPipeline);
  PassPipelineRegistration<>("rnnexport-lower-to-linalg",
                             "Lower to upstream dialects on tensors",
                             buildLowerToLinalgPipeline);
  PassPipelineRegistration<TargetOption>(
      "rnnexport-lower-to-llvm", "Lower to the LLVM dialect, for a CPU",
      [](OpPassManager &pm, const TargetOption &options) {
        buildContractPipeline(pm);
        addTargetStage(pm, "cpu", options.target);
        addCpuEntryStages(pm, /*quantize=*/"");
        addCpuCodeStages(pm, Profiling::None);
      });
  PassPipelineRegistration<>(
      "rnnexport-lower-to-gpu",
      "Lower to kernels in the gpu dialect, and host code that launches them",
      [](OpPassManager &pm) {
        buildContractPipeline(pm);
        addTargetStage(pm, "cuda");
        addCudaKernelStages(pm, /*quantize=*/"");
      });
  PassPipelineRegistration<>(
      "rnnexport-gpu-to-llvm",
      "Lower kernels to the NVVM dialect, and host code to the LLVM dialect",
      [](OpPassManager &pm) {
        pm.addPass(createSetTarget({/*name=*/"", /*kind=*/"cuda"}));
        addCudaLLVMStage(pm);
      });
}

void rnnexport::registerPasses() {
  registerTransformsPasses();
  registerConversionPasses();
  registerLoopPasses();
  registerRNNXPasses();
  registerAbiPasses();
  registerSharedPasses();
  registerCommonCodegenPasses();
  registerCpuPasses();
  rnngpu::registerRNNGpuPasses();
  rnngpu::registerGpuPasses();
  rnngpu::registerGpuToLLVMPasses();
  registerPipelines();
}
