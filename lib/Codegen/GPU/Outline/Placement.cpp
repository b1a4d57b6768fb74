#include "Placement.h"

#include "../../Support.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace mlir::rnngpu;

/// Puts off `first` until just before `second`, if nothing from there to the
/// end of `second` depends on it. The directions of a layer are such loops.
static bool joinLoops(const Program &first, const Program &second) {
  Operation *early = first.ops.front(), *late = second.ops.front();
  if (early->getNumResults() != 0 || containsOp(early, isAssert) ||
      containsOp(late, isAssert) || (first.team > 1) != (second.team > 1) ||
      first.isBounded || second.isBounded ||
      countParameters({early, late}) > kMostParameters)
    return false;
  Effects effects = Effects::of(early);
  SmallVector<Operation *> frees;
  for (Operation *op = early; op != late;) {
    op = op->getNextNode();
    if (isa<memref::DeallocOp>(op))
      frees.push_back(op);
    else if (effects.conflictsWith(Effects::of(op)))
      return false;
  }
  early->moveBefore(late);
  for (Operation *free : frees)
    free->moveAfter(late);
  return true;
}

static Value buildCounters(ImplicitLocOpBuilder &builder,
                           const Program &program) {
  // A team may run even where there are no rows.
  Polynomial teams = (program.rows ? program.rows->count() : 0) + 1;
  Value count = (teams * kCounterSpacing).build(builder);
  Value counters = memref::AllocOp::create(builder, OpFoldResult(count),
                                           builder.getI64Type());
  Value zero = arith::ConstantIntOp::create(builder, 0, 64);
  auto stage = StageOp::create(builder, /*gates=*/1);
  OpBuilder::InsertionGuard guard(builder);
  builder.createBlock(&stage.getRegion());
  linalg::FillOp::create(builder, zero, counters);
  return counters;
}

/// The launch of teams sets the branch's condition later.
static scf::IfOp addFallback(Persistent &group) {
  const Program &first = group.programs.front();
  ImplicitLocOpBuilder builder(first.ops.front()->getLoc(), first.ops.front());
  for (Program &program : group.programs)
    if (program.team > 1)
      program.counters = buildCounters(builder, program);
  Value applies = first.isBounded ? first.buildBoundTest(builder)
                                  : arith::ConstantIntOp::create(builder, 1, 1);
  auto branch = scf::IfOp::create(builder, applies, /*withElseRegion=*/true);
  for (const Program &program : group.programs)
    if (program.counters)
      memref::DeallocOp::create(builder, program.counters);
  builder.setInsertionPoint(branch.elseYield());
  for (const Program &program : group.programs) {
    builder.clone(*program.ops.front());
    program.ops.front()->moveBefore(branch.thenYield());
  }
  return branch;
}

void Placement::findPersistent(Block &block) {
  SmallVector<Persistent, 1> groups;
  for (Operation *op : llvm::to_vector(llvm::make_pointer_range(block))) {
    if (!isa<scf::ForOp, scf::WhileOp>(op) || !hasStages(op) ||
        fallbacks.contains(op) || persistentLoops.contains(op))
      continue;
    std::optional<Program> program = Program::plan(op);
    if (!program)
      continue;
    persistentLoops.insert(op);
    if (groups.empty() || groups.back().programs.size() > 1 ||
        !joinLoops(groups.back().programs.front(), *program))
      groups.emplace_back();
    groups.back().programs.push_back(*program);
  }
  for (Persistent &group : groups) {
    if (group.programs.front().mayFallBack()) {
      scf::IfOp branch = addFallback(group);
      fallbacks.insert(branch);
      fallbacks.insert_range(llvm::make_pointer_range(*branch.elseBlock()));
      if (group.programs.front().team > 1)
        group.fits = branch;
    }
    persistent[group.programs.back().ops.front()] = group;
  }
}

/// For scalar loops and for branches, which the host could run as well.
bool Placement::movesWhole(Operation *op) const {
  if (auto branch = dyn_cast<scf::IfOp>(op))
    return dependent.contains(branch.getCondition()) &&
           !fallbacks.contains(op) && Program::plan(op);
  auto needsData = [&](Operation *nested) {
    return isa<memref::LoadOp, memref::StoreOp>(nested) ||
           llvm::any_of(nested->getOperands(),
                        [&](Value value) { return dependent.contains(value); });
  };
  return isa<scf::ForOp, scf::WhileOp>(op) && !hasStages(op) &&
         containsOp(op, needsData) && Program::plan(op);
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
