#include "Placement.h"

#include "Support/Remarks.h"
#include "Support/Walks.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::rnnexport;
using namespace mlir::rnnexport::rnngpu;

/// Puts off `first` until just before `second`, if nothing from there to the
/// end of `second` depends on it. The directions of a layer are such loops.
static bool joinLoops(const Routine &first, const Routine &second) {
  Operation *early = first.ops.front(), *late = second.ops.front();
  auto decline = [&](StringRef reason) {
    remarkDeclined(Choice::Fuse, late->getLoc(),
                   "the loop shares no launch with the one before", reason);
    return false;
  };
  if (early->getNumResults() != 0 || containsOp(early, isAssert) ||
      containsOp(late, isAssert))
    return decline("one of them gives a number, or holds a check");
  if ((first.team > 1) != (second.team > 1) || first.isBounded ||
      second.isBounded || countParameters({early, late}) > kMostParameters)
    return decline("they do not fit one grid");
  Effects effects = effectsOnMemory(early);
  SmallVector<Operation *> frees;
  for (Operation *op = early; op != late;) {
    op = op->getNextNode();
    if (isa<memref::DeallocOp>(op))
      frees.push_back(op);
    else if (effects.conflictsWith(effectsOnMemory(op)))
      return decline("it depends on that one");
  }
  remarkTaken(Choice::Fuse, late->getLoc(),
              "the loop shares a launch with the one before");
  early->moveBefore(late);
  for (Operation *free : frees)
    free->moveAfter(late);
  return true;
}

static Value buildCounters(ImplicitLocOpBuilder &builder,
                           const Routine &routine) {
  // A team may run even where there are no rows.
  Polynomial teams = (routine.rows ? routine.rows->count() : 0) + 1;
  Value count = (teams * kCounterSpacing).build(builder);
  Value counters = memref::AllocOp::create(builder, OpFoldResult(count),
                                           builder.getI32Type());
  Value zero = arith::ConstantIntOp::create(builder, 0, 32);
  auto stage = StageOp::create(builder, /*gates=*/1);
  OpBuilder::InsertionGuard guard(builder);
  builder.createBlock(&stage.getRegion());
  linalg::FillOp::create(builder, zero, counters);
  return counters;
}

/// The launch of teams sets the branch's condition later.
static scf::IfOp addFallback(Persistent &group) {
  const Routine &first = group.routines.front();
  ImplicitLocOpBuilder builder(first.ops.front()->getLoc(), first.ops.front());
  for (Routine &routine : group.routines)
    if (routine.team > 1)
      routine.counters = buildCounters(builder, routine);
  Value applies = first.isBounded ? first.buildBoundTest(builder)
                                  : arith::ConstantIntOp::create(builder, 1, 1);
  auto branch = scf::IfOp::create(builder, applies, /*withElseRegion=*/true);
  for (const Routine &routine : group.routines)
    if (routine.counters)
      memref::DeallocOp::create(builder, routine.counters);
  builder.setInsertionPoint(branch.elseYield());
  for (const Routine &routine : group.routines) {
    builder.clone(*routine.ops.front());
    routine.ops.front()->moveBefore(branch.thenYield());
  }
  return branch;
}

static void remarkPersistent(const Routine &routine) {
  remarkTaken(Choice::KeepOnChip, routine.ops.front()->getLoc(),
              llvm::formatv("the loop runs in one kernel, on {0} block{1}{2}, "
                            "with room for {3} kB of weights on chip",
                            routine.team, routine.team > 1 ? "s" : "",
                            routine.rows ? " for each row" : "",
                            routine.residentBytes / 1024));
}

void Placement::findPersistent(Block &block) {
  SmallVector<Persistent, 1> groups;
  for (Operation *op : llvm::to_vector(llvm::make_pointer_range(block))) {
    if (!isa<scf::ForOp, scf::WhileOp>(op) || !hasStages(op) ||
        fallbacks.contains(op) || persistentLoops.contains(op))
      continue;
    OrDeclined<Routine> routine = Routine::plan(op);
    if (!routine) {
      remarkDeclined(Choice::KeepOnChip, op->getLoc(),
                     "the host launches each step of the loop", routine.reason);
      continue;
    }
    remarkPersistent(*routine);
    persistentLoops.insert(op);
    if (groups.empty() || groups.back().routines.size() > 1 ||
        !joinLoops(groups.back().routines.front(), *routine))
      groups.emplace_back();
    groups.back().routines.push_back(*routine);
  }
  for (Persistent &group : groups) {
    if (group.routines.front().mayFallBack()) {
      scf::IfOp branch = addFallback(group);
      fallbacks.insert(branch);
      fallbacks.insert_range(llvm::make_pointer_range(*branch.elseBlock()));
      if (group.routines.front().team > 1)
        group.fits = branch;
    }
    persistent[group.routines.back().ops.front()] = group;
  }
}

/// For scalar loops and for branches, which the host could run as well.
bool Placement::movesWhole(Operation *op) const {
  if (auto branch = dyn_cast<scf::IfOp>(op))
    return dependent.contains(branch.getCondition()) &&
           !fallbacks.contains(op) && Routine::plan(op);
  auto needsData = [&](Operation *nested) {
    return isa<memref::LoadOp, memref::StoreOp>(nested) ||
           llvm::any_of(nested->getOperands(),
                        [&](Value value) { return dependent.contains(value); });
  };
  return isa<scf::ForOp, scf::WhileOp>(op) && !hasStages(op) &&
         containsOp(op, needsData) && Routine::plan(op);
}

void Placement::placeOnDevice(Operation *op) {
  onDevice.insert(op);
  dependent.insert_range(op->getResults());
}

/// A buffer that is no view is a root, whose address comes from the host.
static bool canBeRecomputed(Operation *op) {
  return op->getNumRegions() == 0 && isMemoryEffectFree(op) &&
         canRunInKernel(op);
}

void Placement::place(Block &block) {
  findPersistent(block);
  for (Operation &op : block) {
    if (isa<StageOp>(op) || persistentLoops.contains(&op) || movesWhole(&op)) {
      placeOnDevice(&op);
      continue;
    }
    bool follows = llvm::any_of(op.getOperands(), [&](Value value) {
      return dependent.contains(value);
    });
    if (isa<memref::LoadOp, memref::StoreOp>(op)) {
      Value view = op.getOperand(isa<memref::StoreOp>(op));
      bool isHosts = rootOf(view).getDefiningOp<memref::AllocaOp>() ||
                     (view.getDefiningOp<memref::GetGlobalOp>() && !follows);
      if (!isHosts && !isReadOnly(rootOf(view))) {
        placeOnDevice(&op);
        continue;
      }
      follows = !isHosts;
    } else if (!canBeRecomputed(&op)) {
      follows = false;
    }
    others.push_back(&op);
    if (follows)
      dependent.insert_range(op.getResults());
    for (Region &region : op.getRegions())
      for (Block &nested : region)
        place(nested);
  }
}

Placement::Placement(func::FuncOp function) { place(function.front()); }
