#include "Launches.h"

#include "Codegen/GPU/Kernels/Points.h"
#include "Codegen/GPU/Kernels/Routines.h"
#include "Codegen/GPU/Kernels/Tiles.h"
#include "Support/Remarks.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace mlir::rnnexport;
using namespace mlir::rnnexport::rnngpu;

namespace {
/// Holds ops back while later ones may join their launch.
class Launcher {
public:
  Launcher(KernelSet &set, const Placement &placement)
      : set(set), placement(placement) {}

  void add(Operation *op);
  void flush();

private:
  enum class Sharing : uint8_t {
    /// Small ops, which one block runs in order.
    Sequence,
    /// Elementwise stages that do not depend on each other.
    SideBySide
  };

  void hold(Operation *op, Sharing how);
  bool isIndependentOfHeld(Operation *op) const;
  void addStage(StageOp op);

  KernelSet &set;
  const Placement &placement;
  SmallVector<Operation *> held;
  Sharing sharing = Sharing::Sequence;
  int64_t parameters = 0;
};
} // namespace

void Launcher::flush() {
  if (held.empty())
    return;
  Operation *last = held.back();
  for (Operation &op : llvm::make_early_inc_range(
           llvm::make_range(held.front()->getIterator(), last->getIterator())))
    if (isa<memref::DeallocOp>(op))
      op.moveAfter(last);
  ImplicitLocOpBuilder host(last->getLoc(), last);
  if (sharing == Sharing::Sequence) {
    Routine sequence;
    sequence.ops = held;
    launchRoutines(set, host, sequence);
  } else {
    launchPoints(set, host, llvm::map_to_vector<1>(held, [](Operation *op) {
                   return Stage(cast<StageOp>(op), Layouts());
                 }));
  }
  held.clear();
  parameters = 0;
}

void Launcher::hold(Operation *op, Sharing how) {
  int64_t more = 1 + countParameters(op) +
                 countParameters(sourcesOf(op, set.recomputed).getArrayRef());
  if (how != sharing || parameters + more > kMostParameters)
    flush();
  if (!held.empty())
    remarkTaken(Choice::Fuse, op->getLoc(),
                "the op shares a launch with the one before");
  sharing = how;
  parameters += more;
  held.push_back(op);
}

bool Launcher::isIndependentOfHeld(Operation *op) const {
  return !held.empty() && sharing == Sharing::SideBySide &&
         llvm::all_of(held, [&](Operation *earlier) {
           return areIndependent(earlier, op);
         });
}

void Launcher::addStage(StageOp op) {
  Stage stage(op, Layouts());
  bool isElementwise = stage.reductions().empty();
  bool isIndependent = isIndependentOfHeld(op);
  if (suitsOneBlock(stage) && !(isElementwise && isIndependent))
    return hold(op, Sharing::Sequence);
  if (!isIndependent)
    flush();
  if (isElementwise)
    return hold(op, Sharing::SideBySide);
  ImplicitLocOpBuilder host(op.getLoc(), op);
  launchStage(set, host, stage);
}

void Launcher::add(Operation *op) {
  if (auto stage = dyn_cast<StageOp>(op))
    return addStage(stage);
  ImplicitLocOpBuilder host(op->getLoc(), op);
  if (isa<LoopLikeOpInterface>(op) && hasStages(op)) {
    flush();
    auto group = placement.persistent.find(op);
    if (group == placement.persistent.end())
      return;
    if (group->second.fits)
      host.setInsertionPoint(group->second.fits);
    return launchRoutines(set, host, group->second.routines,
                          group->second.fits);
  }
  SmallVector<scf::ForOp> loops = findParallelLoops(op);
  llvm::erase_if(loops, [&](scf::ForOp loop) {
    return llvm::any_of(loop.getOperands(), [&](Value bound) {
      return set.recomputed.contains(bound);
    });
  });
  if (loops.empty()) {
    if (isa<LoopLikeOpInterface>(op))
      remarkDeclined(Choice::UseThreads, op->getLoc(),
                     "a scalar loop runs in order",
                     "its trips may depend on each other");
    return hold(op, Sharing::Sequence);
  }
  remarkTaken(Choice::UseThreads, op->getLoc(),
              "each trip of a scalar loop gets a thread");
  flush();
  launchParallelLoops(set, host, op, loops);
}

void rnngpu::insertLaunches(KernelSet &set, const Placement &placement,
                            Block &block) {
  Launcher launcher(set, placement);
  for (Operation *op : llvm::to_vector(llvm::make_pointer_range(block))) {
    if (placement.onDevice.contains(op)) {
      launcher.add(op);
    } else if (isa<ReadOp>(op) || op->getNumRegions() != 0) {
      launcher.flush();
      for (Region &region : op->getRegions())
        for (Block &nested : region)
          insertLaunches(set, placement, nested);
    }
  }
  launcher.flush();
}
