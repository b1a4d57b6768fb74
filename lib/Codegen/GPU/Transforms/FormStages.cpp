#include "Analysis/Effects.h"
#include "Codegen/GPU/Passes.h"
#include "Dialect/Abi/IR/Abi.h"
#include "StagePlan.h"
#include "Support/Bytes.h"
#include "Support/Index.h"
#include "Support/Remarks.h"

#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::rnnexport::rnngpu {
#define GEN_PASS_DEF_FORMSTAGES
#include "Codegen/GPU/Passes.h.inc"
} // namespace mlir::rnnexport::rnngpu

using namespace mlir;
using namespace mlir::rnnexport;
using namespace mlir::rnnexport::rnngpu;

static StageOp wrapInStage(ArrayRef<Operation *> ops, int64_t gates) {
  OpBuilder builder(ops.back());
  auto stage = StageOp::create(builder, ops.back()->getLoc(), gates);
  Block &body = stage.getRegion().emplaceBlock();
  for (Operation *op : ops)
    op->moveBefore(&body, body.end());
  return stage;
}

/// The first op ahead of which `state` holds what it does when the loop starts.
static Operation *whereReady(Value state, scf::ForOp loop) {
  Operation *place = loop;
  for (Operation *op = loop->getPrevNode();
       op && op != state.getDefiningOp() &&
       !isa<memref::ExtractStridedMetadataOp>(op) && !isAssert(op) &&
       op->getNumRegions() == isa<linalg::LinalgOp>(op) &&
       !effectsOnMemory(op).mayWrite(rootOf(state));
       op = op->getPrevNode())
    place = op;
  return place;
}

/// Two buffers of these sizes as one, which lives from `first` to `last`.
static Value allocateMirror(Operation *first, Operation *last,
                            ArrayRef<Polynomial> sizes, Type element) {
  ImplicitLocOpBuilder builder(last->getLoc(), first);
  SmallVector<OpFoldResult> shape = {builder.getIndexAttr(2)};
  for (const Polynomial &size : sizes)
    shape.push_back(getAsOpFoldResult(size.build(builder)));
  // LLVM widens loads to 16 bytes, which must not reach into the other half.
  if (int64_t columns = sizes.empty() ? 0 : sizes.back().constant().value_or(0))
    shape.back() = builder.getIndexAttr(static_cast<int64_t>(
        llvm::alignTo(columns, 16 / elementBytes(element))));
  Value mirror = memref::AllocOp::create(builder, shape, element);
  builder.setInsertionPointAfter(last);
  memref::DeallocOp::create(builder, mirror);
  return mirror;
}

/// Gives the stage's products a copy of `state`. Each trip reads one half of
/// the copy, and fills the other.
static void addMirror(StageOp stage, Value state) {
  auto loop = cast<scf::ForOp>(stage->getParentOp());
  // There, the first copy can join the stage that sets the state.
  Layout layout = Layouts().of(state);
  Operation *ready = whereReady(state, loop);
  Value mirror =
      allocateMirror(ready, loop, layout.sizes, getElementTypeOrSelf(state));
  ImplicitLocOpBuilder builder(stage.getLoc(), ready);
  SmallVector<OpFoldResult> sizes =
      memref::getMixedSizes(builder, stage.getLoc(), state);
  sizes.insert(sizes.begin(), builder.getIndexAttr(1));
  auto half = [&](Index which) -> Value {
    SmallVector<OpFoldResult> offsets(sizes.size(), builder.getIndexAttr(0));
    SmallVector<OpFoldResult> ones(sizes.size(), builder.getIndexAttr(1));
    offsets.front() = which.folded();
    MemRefType type = memref::SubViewOp::inferRankReducedResultType(
        cast<MemRefType>(state.getType()).getShape(),
        cast<MemRefType>(mirror.getType()), offsets, sizes, ones);
    return memref::SubViewOp::create(builder, type, mirror, offsets, sizes,
                                     ones);
  };
  linalg::makeMemRefCopyOp(builder, stage.getLoc(), state,
                           half(Index(builder, 0)));

  builder.setInsertionPoint(stage);
  Index trip = (Index(builder, loop.getInductionVar()) - loop.getLowerBound()) /
               loop.getStep();
  Index parity(builder,
               builder.createOrFold<arith::AndIOp>(trip, trip.constant(1)));
  Value current = half(parity);
  Value next = half(parity.constant(1) - parity);
  for (auto op : stage.getOps<linalg::LinalgOp>())
    if (Nest(op, Layouts()).isReduction())
      for (OpOperand *input : op.getDpsInputOperands())
        if (input->get() == state)
          input->set(current);
  builder.setInsertionPointToEnd(stage.getBody());
  linalg::makeMemRefCopyOp(builder, stage.getLoc(), state, next);
}

static bool isOnlyUsedIn(Value buffer, StageOp stage) {
  return llvm::all_of(buffer.getUsers(), [&](Operation *user) {
    if (isView(user))
      return isOnlyUsedIn(user->getResult(0), stage);
    return user->getParentOp() == stage ||
           isa<memref::DeallocOp, memref::DimOp>(user);
  });
}

static void markTemporaries(StageOp op) {
  Stage stage(op, Layouts());
  DenseSet<Value> loaded;
  for (const Cell &cell : stage.cells)
    if (cell.isInput)
      loaded.insert(cell.access.root);
  for (const Nest *nest : stage.reductions())
    for (unsigned input : llvm::seq(nest->inputCount))
      loaded.insert(nest->accesses[input].root);
  for (const Cell &cell : stage.cells) {
    auto alloc = cell.access.root.getDefiningOp<memref::AllocOp>();
    if (!alloc || loaded.contains(alloc) || isTemporary(alloc) ||
        !isOnlyUsedIn(alloc, op))
      continue;
    alloc->setAttr(kTemporary, UnitAttr::get(op.getContext()));
    remarkTaken(Choice::KeepOnChip, alloc.getLoc(),
                "a value never leaves the registers");
  }
}

/// Whether work on buffers can be put off until after the op.
static bool isTransparent(Operation &op) {
  return isa<memref::AllocOp, memref::DeallocOp, rnnabi::ResultBufferOp,
             rnnabi::ResultShapeOp>(op) ||
         isAssert(&op) || (op.getNumRegions() == 0 && isMemoryEffectFree(&op));
}

/// In a loop, a long product with no gates is split as if it had some. Each
/// value that a thread loads then meets several of the weights that it holds.
static int64_t gatesFor(const StagePlan &plan) {
  constexpr int64_t kLeastWidth = 32, kLeastDepth = 64;
  const auto *nest =
      llvm::find_if(plan.nests, [](const Nest &n) { return n.isReduction(); });
  if (plan.gates > 1 || nest == plan.nests.end() || nest->parallel.empty() ||
      !nest->op->getParentOfType<LoopLikeOpInterface>())
    return plan.gates;
  std::optional<Product> product = Product::match(*nest);
  if (!product || product->roles.back() != Role::Column ||
      nest->depth().constant().value_or(0) < kLeastDepth)
    return 1;
  int64_t columns = nest->sizes[nest->parallel.back()].constant().value_or(0);
  for (int64_t gates : {4, 3, 2})
    if (columns % gates == 0 && columns / gates >= kLeastWidth)
      return gates;
  return 1;
}

static void commit(const StagePlan &plan) {
  if (plan.nests.empty())
    return;
  auto ops =
      llvm::map_to_vector(plan.nests, [](const Nest &nest) { return nest.op; });
  for (Operation &op : llvm::make_early_inc_range(llvm::make_range(
           ops.front()->getIterator(), ops.back()->getIterator())))
    if (isa<memref::DeallocOp>(op))
      op.moveAfter(ops.back());
  StageOp stage = wrapInStage(ops, gatesFor(plan));
  for (Value state : plan.mirrored)
    addMirror(stage, state);
  markTemporaries(stage);
}

/// Whether `op` sets the value from which the reduction `next` starts.
static bool initializes(linalg::LinalgOp op, linalg::LinalgOp next) {
  return op.getNumReductionLoops() == 0 && next.getNumReductionLoops() != 0 &&
         llvm::equal(op.getDpsInits(), next.getDpsInits());
}

static void formStages(ArrayRef<linalg::LinalgOp> run) {
  StagePlan plan;
  for (auto [position, op] : llvm::enumerate(run)) {
    StagePlan grown = plan;
    std::optional<Declined> declined = grown.add(op);
    // An initial value belongs in the stage of its reduction.
    if (!declined && position + 1 < run.size() &&
        initializes(op, run[position + 1]))
      declined = StagePlan(grown).add(run[position + 1]);
    if (!declined && position > 0)
      remarkTaken(Choice::Fuse, op->getLoc(),
                  "the op shares a stage with the one before");
    if (declined) {
      if (position > 0)
        remarkDeclined(Choice::Fuse, op->getLoc(),
                       "the op shares no stage with the one before",
                       declined->reason);
      commit(plan);
      grown = StagePlan();
      grown.add(op);
    }
    plan = std::move(grown);
  }
  commit(plan);
}

static void formStagesIn(Block &block) {
  // Loops come first, since they may add a copy to this block.
  for (Operation &op : llvm::make_early_inc_range(block))
    if (!isa<linalg::LinalgOp>(op))
      for (Region &region : op.getRegions())
        for (Block &nested : region)
          formStagesIn(nested);

  SmallVector<SmallVector<linalg::LinalgOp>> runs(1);
  for (Operation &op : block) {
    if (auto nest = dyn_cast<linalg::LinalgOp>(op))
      runs.back().push_back(nest);
    else if (!isTransparent(op))
      runs.emplace_back();
  }
  for (ArrayRef<linalg::LinalgOp> run : runs)
    formStages(run);
}

namespace {
struct FormStages : rnngpu::impl::FormStagesBase<FormStages> {
  void runOnOperation() override { formStagesIn(*getOperation().getBody()); }
};
} // namespace
