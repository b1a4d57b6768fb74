#include "Codegen/GPU/Kernels/Nvvm.h"
#include "Codegen/GPU/Passes.h"
#include "DeviceScalars.h"
#include "Launches.h"
#include "Rounds.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace mlir::rnnexport::rnngpu {
#define GEN_PASS_DEF_OUTLINEKERNELS
#include "Codegen/GPU/Passes.h.inc"
} // namespace mlir::rnnexport::rnngpu

using namespace mlir;
using namespace mlir::rnnexport;
using namespace mlir::rnnexport::rnngpu;

/// Erases what only the kernels needed, users first.
static void eraseOutlined(func::FuncOp function, const Placement &placement,
                          const KernelSet &set) {
  SmallVector<Operation *> outlined;
  function.walk([&](Operation *op) {
    if (placement.onDevice.contains(op) ||
        (op->getNumResults() != 0 && set.recomputed.contains(op->getResult(0))))
      outlined.push_back(op);
  });
  for (Operation *op : llvm::reverse(outlined))
    op->erase();
}

namespace {
struct OutlineKernels : rnngpu::impl::OutlineKernelsBase<OutlineKernels> {
  void getDependentDialects(DialectRegistry &registry) const override {
    registry
        .insert<RNNGpuDialect, arith::ArithDialect, gpu::GPUDialect,
                math::MathDialect, scf::SCFDialect, vector::VectorDialect>();
    registerNvvm(registry);
  }

  void runOnOperation() override {
    ModuleOp module = getOperation();
    auto builder = OpBuilder::atBlockEnd(module.getBody());
    module->setAttr(gpu::GPUDialect::getContainerModuleAttrName(),
                    builder.getUnitAttr());
    KernelSet set;
    set.module =
        gpu::GPUModuleOp::create(builder, module.getLoc(), kKernelModule);
    // Private functions are deallocation's helpers, which work on the host.
    for (auto function : module.getOps<func::FuncOp>()) {
      if (function.isPrivate())
        continue;
      divideIntoRounds(function);
      Placement placement(function);
      routeScalars(function, placement, set);
      insertLaunches(set, placement, function.front());
      eraseOutlined(function, placement, set);
      set.recomputed.clear();
      set.slots.clear();
    }
    set.module->setAttr(kMessages, builder.getArrayAttr(set.messages));
  }
};
} // namespace
