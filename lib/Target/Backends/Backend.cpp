#include "Backend.h"

#include "Descriptor.h"
#include "Pipelines/Stages.h"
#include "Ptx.h"

using namespace mlir;
using namespace mlir::rnnexport;

/// Empty if weights stay as they are.
static StringRef narrowFormatOf(const CompileOptions &options) {
  return options.quantize ? StringRef(options.quantizeFormat) : StringRef();
}

namespace {
class CpuBackend : public Backend {
  void addRefusingPasses(OpPassManager &pm,
                         const CompileOptions &options) const override {
    addCpuEntryStages(pm, narrowFormatOf(options));
  }

  void addRemainingPasses(OpPassManager &pm,
                          const CompileOptions &options) const override {
    addCpuCodeStages(pm, !options.profile       ? Profiling::None
                         : options.threads == 1 ? Profiling::OneThread
                                                : Profiling::Threads);
  }
};

class CudaBackend : public Backend {
public:
  explicit CudaBackend(rnnabi::CudaAttr chip) : chip(chip) {}

private:
  void addRefusingPasses(OpPassManager &pm,
                         const CompileOptions &options) const override {
    addCudaKernelStages(pm, narrowFormatOf(options));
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
