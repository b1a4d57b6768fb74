#include "Analysis/Views.h"
#include "Dialect/Abi/IR/MemoryPlan.h"
#include "Support/Walks.h"
#include "Transforms/Passes.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::rnnexport {
#define GEN_PASS_DEF_NARROWLIFETIMES
#include "Transforms/Passes.h.inc"
} // namespace mlir::rnnexport

using namespace mlir;
using namespace mlir::rnnexport;

namespace {
/// The place of each op in a walk that takes an op before those inside it.
using OpOrder = DenseMap<Operation *, int64_t>;

struct BufferUses {
  /// Each comes after the one that it looks into.
  SmallVector<Operation *> views;
  SmallVector<OpOperand *> accesses;
  memref::DeallocOp free;
};

/// Some ops to put before `first`, and one to put after `last`.
struct Narrowing {
  SmallVector<Operation *> early;
  Operation *first, *last, *free;
};
} // namespace

/// Nothing if the buffer could be reached in any way but through its views.
static std::optional<BufferUses> findUses(memref::AllocOp alloc) {
  BufferUses uses;
  for (SmallVector<Value> pending = {alloc}; !pending.empty();) {
    Value buffer = pending.pop_back_val();
    if (buffer.use_empty())
      return std::nullopt;
    for (OpOperand &use : buffer.getUses()) {
      Operation *user = use.getOwner();
      if (isView(user)) {
        uses.views.push_back(user);
        pending.push_back(user->getResult(0));
      } else if (isa<DestinationStyleOpInterface, memref::CopyOp,
                     memref::LoadOp, memref::StoreOp>(user)) {
        uses.accesses.push_back(&use);
      } else if (isa<memref::DeallocOp>(user) && buffer == alloc &&
                 user->getBlock() == alloc->getBlock()) {
        uses.free = cast<memref::DeallocOp>(user);
      } else {
        return std::nullopt;
      }
    }
  }
  if (!uses.free || uses.accesses.empty())
    return std::nullopt;
  return uses;
}

/// Whether the op sets every element of the root, and reads none by this use.
static bool overwritesAll(OpOperand &use) {
  if (wholeBuffer(use.get()) != rootOf(use.get()))
    return false;
  Operation *op = use.getOwner();
  if (auto copy = dyn_cast<memref::CopyOp>(op))
    return &use == &copy.getTargetMutable();
  if (auto nest = dyn_cast<linalg::LinalgOp>(op);
      nest && !nest.getMatchingIndexingMap(&use).isPermutation())
    return false;
  auto writer = dyn_cast<DestinationStyleOpInterface>(op);
  return writer && writer.isDpsInit(&use) &&
         hasEffect<MemoryEffects::Write>(op, use.get()) &&
         !hasEffect<MemoryEffects::Read>(op, use.get());
}

static std::optional<Narrowing> findNarrowing(memref::AllocOp alloc,
                                              const OpOrder &order) {
  std::optional<BufferUses> uses = findUses(alloc);
  if (!uses)
    return std::nullopt;
  llvm::sort(uses->accesses, [&](OpOperand *one, OpOperand *other) {
    return order.at(one->getOwner()) < order.at(other->getOwner());
  });
  Operation *first = uses->accesses.front()->getOwner();
  Operation *last = uses->accesses.back()->getOwner();

  Block *home = first->getBlock();
  bool startsAnew =
      overwritesAll(*uses->accesses.front()) &&
      home->findAncestorOpInBlock(*last) &&
      (uses->accesses.size() == 1 || uses->accesses[1]->getOwner() != first);
  // The body of a linalg op is no place for a buffer, and a loop may carry its
  // contents from trip to trip.
  for (Block *block = home; block != alloc->getBlock();) {
    Operation *parent = block->getParentOp();
    bool canHold = isa<scf::IfOp>(parent) ||
                   (startsAnew && isa<scf::ForOp, scf::WhileOp>(parent));
    canHold &= block->findAncestorOpInBlock(*last) != nullptr;
    block = parent->getBlock();
    if (!canHold)
      home = block;
  }

  Narrowing narrowing{{alloc},
                      home->findAncestorOpInBlock(*first),
                      home->findAncestorOpInBlock(*last),
                      uses->free};
  for (Operation *view : uses->views)
    if (order.at(view) < order.at(narrowing.first))
      narrowing.early.push_back(view);
  return narrowing;
}

namespace {
struct NarrowLifetimes : rnnexport::impl::NarrowLifetimesBase<NarrowLifetimes> {
  void runOnOperation() override {
    OpOrder order;
    getOperation()->walk<WalkOrder::PreOrder>(
        [&](Operation *op) { order.try_emplace(op, order.size()); });
    SmallVector<Narrowing> narrowings;
    for (auto alloc : collectOps<memref::AllocOp>(getOperation()))
      if (rnnabi::fixedBytes(alloc.getType().getShape(), sizeof(double)))
        if (std::optional<Narrowing> found = findNarrowing(alloc, order))
          narrowings.push_back(std::move(*found));
    for (const Narrowing &narrowing : narrowings) {
      for (Operation *op : narrowing.early)
        op->moveBefore(narrowing.first);
      narrowing.free->moveAfter(narrowing.last);
    }
  }
};
} // namespace
