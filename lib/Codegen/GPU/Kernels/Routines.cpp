// All the threads of a team run the scalar code, and so take the same way
// through it. They divide the stages between them, and one makes the stores.

#include "Routines.h"

#include "Nvvm.h"
#include "Points.h"
#include "SharedState.h"
#include "Support/Index.h"
#include "Support/Walks.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace mlir::rnnexport;
using namespace mlir::rnnexport::rnngpu;

/// Whether the scalar code matters even where there are no rows.
static bool runsWithoutRows(const Routine &routine) {
  Operation *loop = routine.ops.front();
  return routine.rows &&
         (loop->getNumResults() != 0 || containsOp(loop, isAssert));
}

namespace {
class RoutineEmitter {
public:
  /// `block` counts from the routine's first.
  RoutineEmitter(KernelSet &set, Kernel &kernel, const Routine &routine,
                 Index block);
  void emit();

private:
  Effects effectsOf(Operation *op);
  void emitOutermost(Operation *op);
  void emitOp(Operation &op);
  void emitStage(StageOp op);
  /// Waits, if an op with these effects could disturb earlier ones.
  void await(const Effects &next);
  void settle();
  void waitForTeam();

  KernelSet &set;
  Kernel &kernel;
  ImplicitLocOpBuilder &builder;
  const Routine &routine;
  Worker worker;
  Value threadInBlock, isFirstThread;
  /// Of the whole routine, and of the ops since the last barrier.
  Effects all, pending;
};
} // namespace

RoutineEmitter::RoutineEmitter(KernelSet &set, Kernel &kernel,
                               const Routine &routine, Index block)
    : set(set), kernel(kernel), builder(kernel.builder), routine(routine) {

  Index row = block / routine.team;
  worker.row = row;
  Index member =
      routine.team > 1 ? block - row * routine.team : kernel.number(0);
  threadInBlock = kernel.thread();
  worker.thread = member * kThreads + threadInBlock;
  // With rows, the only stores are to what each block has a copy of.
  isFirstThread = kernel.isZero(routine.rows ? threadInBlock : worker.thread);
  for (Operation *op : routine.ops)
    all.add(effectsOnMemory(op));
}

/// Includes the slots behind the values that the op computes again.
Effects RoutineEmitter::effectsOf(Operation *op) {
  Effects effects = effectsOnMemory(op);
  for (Operation *source : sourcesOf(op, set.recomputed))
    effects.add(effectsOnMemory(source));
  return effects;
}

void RoutineEmitter::waitForTeam() {
  kernel.barrier();
  pending = {};
  if (routine.team == 1)
    return;
  // The counter only grows: a meeting is over once it reaches a full multiple.
  kernel.when(kernel.isZero(kernel.thread()), [&] {
    auto wide = [&](int64_t value) -> Value {
      return arith::ConstantIntOp::create(builder, value, 64);
    };
    Value at = Index(builder, worker.row) * kCounterSpacing;
    auto add = [&](int64_t amount) -> Value {
      return memref::AtomicRMWOp::create(builder, arith::AtomicRMWKind::addi,
                                         wide(amount),
                                         kernel.buffer(routine.counters), at);
    };
    buildFence(builder);
    Value team = wide(routine.team);
    Value meetings = arith::DivUIOp::create(builder, add(1), team);
    Value goal = arith::MulIOp::create(
        builder, arith::AddIOp::create(builder, meetings, wide(1)), team);
    auto spin =
        scf::WhileOp::create(builder, TypeRange(), ValueRange(), nullptr,
                             [](OpBuilder &nested, Location loc, ValueRange) {
                               scf::YieldOp::create(nested, loc);
                             });
    buildFence(builder);
    builder.setInsertionPointToStart(spin.getBeforeBody());
    scf::ConditionOp::create(builder, kernel.less(add(0), goal), ValueRange());
  });
  kernel.barrier();
}

void RoutineEmitter::await(const Effects &next) {
  if (pending.conflictsWith(next))
    waitForTeam();
  pending.add(next);
}

/// At the edge of a region, where the next op may be any.
void RoutineEmitter::settle() {
  if (pending.conflictsWith(all))
    waitForTeam();
}

void RoutineEmitter::emitStage(StageOp op) {
  await(effectsOnMemory(op));
  Worker placed = worker;
  placed.crew = routine.crewOf(op);
  Value hasRow;
  if (routine.rows && !placed.crew.rowAxis)
    placed.thread = threadInBlock;
  else if (routine.rows && runsWithoutRows(routine))
    hasRow = kernel.less(worker.row, kernel.number(routine.rows->count()));
  kernel.when(hasRow,
              [&] { emitPoints(kernel, Stage(op, kernel.layouts), placed); });
}

void RoutineEmitter::emitOp(Operation &op) {
  if (auto stage = dyn_cast<StageOp>(op))
    return emitStage(stage);
  if (!hasStages(&op) && !hasStores(&op)) {
    await(effectsOnMemory(&op));
    return kernel.repeat(op);
  }
  if (!hasStages(&op) && !containsOp(&op, isAssert) &&
      op.getNumResults() == 0) {
    await(effectsOnMemory(&op));
    return kernel.when(isFirstThread, [&] { kernel.repeat(op); });
  }
  settle();
  Effects before = pending;
  kernel.repeat(op, [&](Block &block) {
    for (Operation &nested : block.without_terminator())
      emitOp(nested);
    settle();
    before.add(pending);
    kernel.repeat(*block.getTerminator());
  });
  pending = before;
}

void RoutineEmitter::emitOutermost(Operation *op) {
  Effects effects = effectsOf(op);
  if (pending.conflictsWith(effects))
    waitForTeam();
  if (!hasStages(op) && !containsOp(op, isAssert)) {
    kernel.when(isFirstThread, [&] {
      kernel.repeat(*op);
      kernel.storeResults(op);
    });
    pending.add(effects);
  } else {
    std::optional<LoopCache> cache;
    if (isa<LoopLikeOpInterface>(op) && hasStages(op))
      worker.cache = &cache.emplace(kernel, op, routine.registerWords,
                                    !runsWithoutRows(routine) &&
                                        !containsOp(op, isAssert));
    emitOp(*op);
    worker.cache = nullptr;
    if (op->getNumResults() != 0)
      kernel.when(kernel.isZero(Index(builder, worker.row) + worker.thread),
                  [&] { kernel.storeResults(op); });
  }
  for (Value result : op->getResults())
    if (Value slot = set.slots.lookup(result))
      pending.writes.insert(slot);
}

void RoutineEmitter::emit() {

  SharedState state(kernel, routine, worker.row);
  if (!state.empty())
    waitForTeam();
  for (Operation *op : routine.ops)
    emitOutermost(op);
  if (!state.empty())
    settle();
  state.copyOut();
}

void rnngpu::launchRoutines(KernelSet &set, ImplicitLocOpBuilder &host,
                            ArrayRef<Routine> routines, scf::IfOp fits) {
  SmallVector<Value> blocks;
  Index total(host, 0);
  for (const Routine &routine : routines) {
    Index rows(host, (routine.rows ? routine.rows->count() : 1).build(host));
    if (runsWithoutRows(routine))
      rows = rows.max(rows.constant(1));
    total = total + blocks.emplace_back(rows * routine.team);
  }
  bool loops = llvm::any_of(routines.front().ops, [](Operation *op) {
    return isa<LoopLikeOpInterface>(op) && hasStages(op);
  });
  Kernel kernel(set, host, loops ? "persistent" : "sequence");
  kernel.sideBySide(blocks, [&](size_t part, Index block) {
    RoutineEmitter(set, kernel, routines[part], block).emit();
  });
  if (!fits)
    return kernel.launch(total);
  fits.getConditionMutable().assign(arith::CmpIOp::create(
      host, arith::CmpIPredicate::sle, total, kernel.residentBlocks()));
  ImplicitLocOpBuilder launcher(host.getLoc(), fits.thenYield());
  kernel.launch(total, /*together=*/true, &launcher);
}
