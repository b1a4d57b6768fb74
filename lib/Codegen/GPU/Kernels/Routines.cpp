// All the threads of a team run the scalar code, and so take the same way
// through it. They divide the stages between them, and one makes the stores.

#include "Routines.h"

#include "Nvvm.h"
#include "Points.h"
#include "SharedState.h"
#include "Support/Builders.h"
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
  /// `block` counts from the routine's first. `rowsPerTeam` is a value of the
  /// host, or null for one.
  RoutineEmitter(KernelSet &set, Kernel &kernel, const Routine &routine,
                 Index block, Value rowsPerTeam);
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
  /// Its row is the number of the team.
  Worker worker;
  Value rowsPerTeam, threadInBlock, isFirstThread;
  /// A variable: the count at which the team's last meeting was over.
  Value arrivals;
  /// Of the whole routine, and of the ops since the last barrier.
  Effects all, pending;
};
} // namespace

RoutineEmitter::RoutineEmitter(KernelSet &set, Kernel &kernel,
                               const Routine &routine, Index block,
                               Value rowsPerTeam)
    : set(set), kernel(kernel), builder(kernel.builder), routine(routine),
      rowsPerTeam(rowsPerTeam) {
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
  if (routine.team > 1) {
    arrivals = kernel.allocatePrivate(builder.getI32Type());
    memref::StoreOp::create(
        builder, arith::ConstantIntOp::create(builder, 0, 32), arrivals);
  }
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
  // Each block counts for itself when a meeting is over, so it need not wait
  // for an answer to its own arrival.
  Value goal = arith::AddIOp::create(
      builder, memref::LoadOp::create(builder, arrivals),
      arith::ConstantIntOp::create(builder, routine.team, 32));
  memref::StoreOp::create(builder, goal, arrivals);
  kernel.when(kernel.isZero(kernel.thread()), [&] {
    Value counters = kernel.buffer(routine.counters);
    Value at = Index(builder, worker.row) * kCounterSpacing;
    buildReleasingIncrement(builder, counters, at);
    auto spin =
        scf::WhileOp::create(builder, TypeRange(), ValueRange(), nullptr,
                             [](OpBuilder &nested, Location loc, ValueRange) {
                               scf::YieldOp::create(nested, loc);
                             });
    builder.setInsertionPointToStart(spin.getBeforeBody());
    // The difference stays right when the counter wraps around.
    Value ahead = arith::SubIOp::create(
        builder, buildAcquiringLoad(builder, counters, at), goal);
    scf::ConditionOp::create(
        builder,
        kernel.less(ahead, arith::ConstantIntOp::create(builder, 0, 32)),
        ValueRange());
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
  auto emit = [&] { emitPoints(kernel, Stage(op, kernel.layouts), placed); };
  if (!routine.rows)
    return emit();
  if (placed.crew.rowAxes.empty()) {
    placed.thread = threadInBlock;
    return emit();
  }
  auto count = [&] { return kernel.number(routine.rows->count()); };
  if (!rowsPerTeam)
    return kernel.when(
        runsWithoutRows(routine) ? kernel.less(worker.row, count()) : nullptr,
        emit);
  Index each(builder, kernel.scalar(rowsPerTeam));
  Index first = each * worker.row;
  buildLoop(builder, first, (first + each).min(count()), 1, [&](Index row) {
    placed.row = row;
    placed.takesRowsInTurn = true;
    emit();
  });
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
                                    !rowsPerTeam && !runsWithoutRows(routine) &&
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

/// At least one, if the routine must run even so.
static Index rowsOf(ImplicitLocOpBuilder &host, const Routine &routine) {
  Index rows(host, (routine.rows ? routine.rows->count() : 1).build(host));
  return runsWithoutRows(routine) ? rows.max(rows.constant(1)) : rows;
}

/// Returns how many blocks they take. `rowsPerTeam` may be null, for one.
static Index emitRoutines(KernelSet &set, Kernel &kernel,
                          ImplicitLocOpBuilder &host,
                          ArrayRef<Routine> routines, Value rowsPerTeam) {
  SmallVector<Value> blocks;
  Index total(host, 0);
  for (const Routine &routine : routines) {
    Index teams = rowsOf(host, routine);
    if (rowsPerTeam)
      teams = teams.ceilDiv(rowsPerTeam);
    total = total + blocks.emplace_back(teams * routine.team);
  }
  kernel.sideBySide(blocks, [&](size_t part, Index block) {
    RoutineEmitter(set, kernel, routines[part], block, rowsPerTeam).emit();
  });
  return total;
}

/// The fewest rows that each team must take for all to fit in `room` blocks.
static Index rowsToFit(ImplicitLocOpBuilder &host, ArrayRef<Routine> routines,
                       Index room) {
  Index one(host, 1), mostRows = one;
  int64_t blocksPerRow = 0;
  for (const Routine &routine : routines) {
    mostRows = mostRows.max(rowsOf(host, routine));
    blocksPerRow += routine.team;
  }
  return mostRows.ceilDiv((room / blocksPerRow).max(one));
}

/// Where the device lacks room for a team for each row, a second kernel has the
/// teams take several rows in turn, with the same weights and one barrier.
static void launchTeams(KernelSet &set, ImplicitLocOpBuilder &host,
                        ArrayRef<Routine> routines, scf::IfOp fits) {
  // Beyond this, tiles take less time than a team's rows one after another.
  constexpr int64_t kMostRowsPerTeam = 8;
  auto atMost = [&](Value count, Value limit) -> Value {
    return arith::CmpIOp::create(host, arith::CmpIPredicate::sle, count, limit);
  };
  ImplicitLocOpBuilder launcher(host.getLoc(), fits.thenYield());
  Kernel single(set, host, "persistent");
  Index blocks = emitRoutines(set, single, host, routines, nullptr);
  Index room(host, single.residentBlocks());
  Value singleFits = atMost(blocks, room);
  auto launchSingle = [&] {
    single.launch(blocks, /*together=*/true, &launcher);
  };
  if (llvm::none_of(routines, [](const Routine &routine) {
        return routine.rows.has_value();
      })) {
    fits.getConditionMutable().assign(singleFits);
    return launchSingle();
  }

  Kernel several(set, host, "persistent_rows");
  // A launch that the driver has refused lowers only its own kernel's figure.
  room = room.min(several.residentBlocks());
  Index rowsPerTeam = rowsToFit(host, routines, room);
  Index fewer = emitRoutines(set, several, host, routines, rowsPerTeam);
  Value severalFit = arith::AndIOp::create(
      host, atMost(fewer, room),
      atMost(rowsPerTeam, room.constant(kMostRowsPerTeam)));
  fits.getConditionMutable().assign(
      arith::OrIOp::create(host, singleFits, severalFit));
  buildIf(launcher, singleFits, launchSingle,
          [&] { several.launch(fewer, /*together=*/true, &launcher); });
}

void rnngpu::launchRoutines(KernelSet &set, ImplicitLocOpBuilder &host,
                            ArrayRef<Routine> routines, scf::IfOp fits) {
  if (fits)
    return launchTeams(set, host, routines, fits);
  bool loops = llvm::any_of(routines.front().ops, [](Operation *op) {
    return isa<LoopLikeOpInterface>(op) && hasStages(op);
  });
  Kernel kernel(set, host, loops ? "persistent" : "sequence");
  kernel.launch(emitRoutines(set, kernel, host, routines, nullptr));
}
