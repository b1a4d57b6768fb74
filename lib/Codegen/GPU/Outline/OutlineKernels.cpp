#include "../Kernels/Nvvm.h"
#include "../Kernels/Programs.h"
#include "../Kernels/Tiles.h"
#include "DeviceScalars.h"
#include "rnnexport/Codegen/GPU/Passes.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace mlir::rnngpu {
#define GEN_PASS_DEF_OUTLINEKERNELS
#include "rnnexport/Codegen/GPU/Passes.h.inc"
} // namespace mlir::rnngpu

using namespace mlir;
using namespace mlir::rnngpu;

namespace {
/// Puts launches beside the ops of one block that go to the device.
class BlockOutliner {
public:
  BlockOutliner(KernelSet &set, const Placement &placement)
      : set(set), placement(placement) {}

  void outline(Block &block);

private:
  bool launchAlone(Operation *op);
  void flush();

  KernelSet &set;
  const Placement &placement;
  /// Small ops that will share one block.
  Program sequence;
  int64_t parameters = 0;
};
} // namespace

void BlockOutliner::flush() {
  if (sequence.ops.empty())
    return;
  Operation *last = sequence.ops.back();
  for (Operation &op : llvm::make_early_inc_range(llvm::make_range(
           sequence.ops.front()->getIterator(), last->getIterator())))
    if (isa<memref::DeallocOp>(op))
      op.moveAfter(last);
  ImplicitLocOpBuilder host(last->getLoc(), last);
  launchPrograms(set, host, sequence);
  sequence.ops.clear();
  parameters = 0;
}

bool BlockOutliner::launchAlone(Operation *op) {
  ImplicitLocOpBuilder host(op->getLoc(), op);
  if (auto found = dyn_cast<StageOp>(op)) {
    Stage stage(found, Layouts());
    if (suitsOneBlock(stage))
      return false;
    flush();
    launchStage(set, host, stage);
    return true;
  }
  if (isa<LoopLikeOpInterface>(op) && hasStages(op)) {
    flush();
    auto group = placement.persistent.find(op);
    if (group == placement.persistent.end())
      return true;
    if (group->second.fits)
      host.setInsertionPoint(group->second.fits);
    launchPrograms(set, host, group->second.programs, group->second.fits);
    return true;
  }
  SmallVector<scf::ForOp> loops = findParallelLoops(op);
  llvm::erase_if(loops, [&](scf::ForOp loop) {
    return llvm::any_of(loop.getOperands(), [&](Value bound) {
      return set.recomputed.contains(bound);
    });
  });
  if (loops.empty())
    return false;
  flush();
  launchParallelLoops(set, host, op, loops);
  return true;
}

void BlockOutliner::outline(Block &block) {
  for (Operation *op : llvm::to_vector(llvm::make_pointer_range(block))) {
    if (placement.onDevice.contains(op)) {
      if (launchAlone(op))
        continue;
      // Recomputed values bring parameters of their own.
      int64_t more = 2 * (countParameters(op) + 1);
      if (parameters + more > kMostParameters)
        flush();
      parameters += more;
      sequence.ops.push_back(op);
    } else if (isa<ReadOp>(op) || op->getNumRegions() != 0) {
      flush();
      for (Region &region : op->getRegions())
        for (Block &nested : region)
          outline(nested);
    }
  }
  flush();
}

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
      Placement placement(function);
      routeScalars(function, placement, set);
      BlockOutliner(set, placement).outline(function.front());
      eraseOutlined(function, placement, set);
      set.recomputed.clear();
      set.slots.clear();
    }
    set.module->setAttr(kMessages, builder.getArrayAttr(set.messages));
  }
};
} // namespace
