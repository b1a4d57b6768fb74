#include "Backend.h"

#include "Descriptor.h"
#include "Pipelines/Stages.h"
#include "Ptx.h"

using namespace mlir;
using namespace mlir::rnnexport;

namespace {
class CpuBackend : public Backend {
  void buildPipeline(OpPassManager &pm, StringRef quantize) const override {
    addCpuStages(pm, quantize);
  }
};

class CudaBackend : public Backend {
public:
  explicit CudaBackend(rnnabi::CudaAttr chip) : chip(chip) {}

private:
  void buildPipeline(OpPassManager &pm, StringRef quantize) const override {
    addCudaKernelStages(pm, quantize);
    addCudaLLVMStage(pm);
  }

  LogicalResult takeDeviceCode(ModuleOp program,
                               llvm::raw_ostream *dump) override {
    if (failed(takeKernels(program, chip, code)))
      return failure();
    if (dump)
      *dump << code.ptx;
    return success();
  }

  void describeDeviceCode(llvm::Module &model) const override {
    addDeviceDescriptor(model, code, chip);
  }

  rnnabi::CudaAttr chip;
  DeviceCode code;
};
} // namespace

std::unique_ptr<Backend> Backend::create(rnnabi::TargetAttr target) {
  if (rnnabi::CudaAttr chip = target.getDevice())
    return std::make_unique<CudaBackend>(chip);
  return std::make_unique<CpuBackend>();
}
