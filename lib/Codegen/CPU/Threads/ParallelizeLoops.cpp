// Threads that slice a product meet on every step, and leave the gates to one
// of them. Threads that each take a direction, or some rows, meet only once.

#include "Analysis/Effects.h"
#include "Codegen/CPU/Passes.h"
#include "Codegen/Common/RuntimeCalls.h"
#include "Dialect/Abi/IR/Abi.h"
#include "Dialect/RNNCpu/IR/RNNCpu.h"
#include "LoopCost.h"
#include "RowSplit.h"
#include "Support/Builders.h"
#include "Support/Remarks.h"
#include "Support/Walks.h"
#include "Task.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

namespace mlir::rnnexport {
#define GEN_PASS_DEF_PARALLELIZELOOPS
#include "Codegen/CPU/Passes.h.inc"
} // namespace mlir::rnnexport

using namespace mlir;
using namespace mlir::rnnexport;

/// The number of rows of the loop's first product, if every trip has as many.
static OpFoldResult batchOf(scf::ForOp loop) {
  auto products = loop.getOps<rnncpu::ProductOp>();
  if (products.empty())
    return nullptr;
  OpFoldResult rows = statedSize((*products.begin()).getOut(), 0);
  auto value = dyn_cast_if_present<Value>(rows);
  return !value || loop.isDefinedOutsideOfLoop(value) ? rows : nullptr;
}

/// A task cannot allocate or fail, and hands back nothing but what it writes.
static StringRef whyNoTask(Operation *op) {
  auto loop = dyn_cast<scf::ForOp>(op);
  if (!loop || !loop.getInductionVar().getType().isIndex())
    return "its number of trips is not known when it starts";
  if (!batchOf(loop))
    return "it has no product with the same rows on each trip";
  if (!loop->use_empty())
    return "it gives a number, or a tensor whose size may change";
  if (containsOp(loop, isAssert))
    return "it holds a check that may fail";
  auto needsRuntime = [](Operation *inner) {
    return !isa<linalg::LinalgOp, rnncpu::ProductOp, memref::CopyOp,
                memref::LoadOp, memref::StoreOp, scf::ForOp, scf::IfOp,
                scf::WhileOp>(inner) &&
           !isMemoryEffectFree(inner);
  };
  if (containsOp(loop, needsRuntime))
    return "it allocates, or holds a loop that uses threads";
  return "";
}

static void remarkNoTask(Operation *loop, StringRef reason) {
  remarkDeclined(Choice::UseThreads, loop->getLoc(),
                 "threads do not divide the loop among them", reason);
}

/// Adds the next loop to the group if it is independent of those in it. They
/// move down to it, and the ops between that need them move past it.
static LogicalResult joinNextLoop(SmallVector<scf::ForOp> &group) {
  Effects waiting;
  for (scf::ForOp loop : group)
    waiting.add(Effects::of(loop));
  SmallVector<Operation *> followers;
  for (Operation *op = group.back()->getNextNode(); op;
       op = op->getNextNode()) {
    Effects effects = Effects::of(op);
    bool follows = effects.conflictsWith(waiting);
    if (!follows && whyNoTask(op).empty()) {
      for (scf::ForOp loop : group)
        loop->moveBefore(op);
      for (Operation *follower : llvm::reverse(followers))
        follower->moveAfter(op);
      group.push_back(cast<scf::ForOp>(op));
      return success();
    }
    // Any other follower could be a check that guards what comes after it.
    if (follows && !isa<memref::DeallocOp, memref::CopyOp>(op))
      return failure();
    if (follows) {
      followers.push_back(op);
      waiting.add(effects);
    }
  }
  return failure();
}

namespace {
/// Neighbouring loops that may run in any order.
class LoopGroup {
public:
  LoopGroup(ArrayRef<scf::ForOp> loops, rnnabi::TargetAttr target);

  /// Empty if threads may pay.
  StringRef whyNoThreads() const;
  void parallelize(SymbolTable &symbols);

private:
  void buildPart(Index part, Index parts, Index mostShares);

  ArrayRef<scf::ForOp> loops;
  rnnabi::TargetAttr target;
  ImplicitLocOpBuilder builder;
  SmallVector<LoopCost> costs;
  /// One for each loop, or none.
  SmallVector<RowSplit, 2> splits;
};
} // namespace

LoopGroup::LoopGroup(ArrayRef<scf::ForOp> loops, rnnabi::TargetAttr target)
    : loops(loops), target(target),
      builder(loops.front()->getLoc(), loops.front()) {
  for (scf::ForOp loop : loops) {
    OpFoldResult batch = batchOf(loop);
    LoopCost &cost = costs.emplace_back(loop, batch, target);
    if (isOneInteger(batch))
      continue;
    if (std::optional<RowSplit> split = RowSplit::analyze(loop, batch)) {
      cost.rowsCollide = split->sharesCacheLines();
      splits.push_back(std::move(*split));
    }
  }
  if (splits.size() != loops.size())
    splits.clear();
}

StringRef LoopGroup::whyNoThreads() const {
  if (!target.getHasThreads())
    return "the target has no threads";
  if (loops.size() == 1 && splits.empty())
    return isOneInteger(costs.front().batch)
               ? "it has one row, and no independent loop beside it"
               : "its rows may depend on each other";
  return mayPayForThreads(costs) ? "" : "it is too little work to hand over";
}

/// An item is one share of one loop's rows, and a part is a run of items.
void LoopGroup::buildPart(Index part, Index parts, Index mostShares) {
  auto count = static_cast<int64_t>(loops.size());
  Index shares = (parts / count).min(mostShares).max(Index(builder, 1));
  Index items = shares * count;
  auto buildItem = [&](Index item) {
    Index number = item / shares;
    for (int64_t position : llvm::seq(count)) {
      Value isThisLoop = arith::CmpIOp::create(
          builder, arith::CmpIPredicate::eq, number, Index(builder, position));
      auto buildLoopShare = [&] {
        if (!splits.empty())
          splits[position].restrictTo(builder, item - number * shares, shares);
        loops[position]->remove();
        builder.insert(loops[position]);
      };
      buildIf(builder, isThisLoop, buildLoopShare, nullptr);
    }
  };
  buildLoop(builder, items * part / parts, items * (part + 1) / parts, 1,
            buildItem);
}

void LoopGroup::parallelize(SymbolTable &symbols) {
  for (scf::ForOp loop : loops)
    remarkTaken(Choice::UseThreads, loop.getLoc(),
                splits.empty()
                    ? "a thread can run the loop beside its neighbours"
                : loops.size() == 1 ? "threads can divide the loop's rows"
                                    : "threads can divide the loop's rows, and "
                                      "run it beside its neighbours");
  Value context = rnnabi::getEntryParameter(loops.front(), rnnabi::kContext);
  Index one(builder, 1);
  Index mostShares =
      splits.empty() ? one : splits.front().buildMostShares(builder);
  for (size_t position = 1; position < splits.size(); ++position)
    mostShares = mostShares.min(splits[position].buildMostShares(builder));
  Index parts = buildThreadChoice(
      builder, costs, Index(builder, buildThreadLimit(builder, context)),
      mostShares, target);

  Task(builder, symbols, "loops", [&](Index part, Index count) {
    buildPart(part, count, mostShares);
  }).runInParts(parts);
}

namespace {
struct ParallelizeLoops
    : rnnexport::impl::ParallelizeLoopsBase<ParallelizeLoops> {
  void runOnOperation() override {
    rnnabi::TargetAttr target = rnnabi::requireTarget(getOperation());
    if (!target)
      return signalPassFailure();
    SymbolTable symbols(getOperation());
    DenseSet<Operation *> grouped;
    // Inner loops come first. An outer one then calls the runtime, and so is no
    // task itself.
    for (auto op : collectOps<LoopLikeOpInterface>(getOperation())) {
      if (grouped.contains(op) ||
          !containsOp(op, llvm::IsaPred<rnncpu::ProductOp>) ||
          op->getParentOfType<func::FuncOp>().isPrivate())
        continue;
      if (StringRef reason = whyNoTask(op); !reason.empty()) {
        remarkNoTask(op, reason);
        continue;
      }
      SmallVector<scf::ForOp> loops = {cast<scf::ForOp>(*op)};
      while (succeeded(joinNextLoop(loops)))
        grouped.insert(loops.back());
      LoopGroup group(loops, target);
      if (StringRef reason = group.whyNoThreads(); reason.empty())
        group.parallelize(symbols);
      else
        for (scf::ForOp loop : loops)
          remarkNoTask(loop, reason);
    }
  }
};
} // namespace
