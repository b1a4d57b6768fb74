// All the threads of a team run the scalar code, and so take the same way
// through it. They divide the stages between them, and one makes the stores.

#include "Programs.h"

#include "Nvvm.h"
#include "Points.h"
#include "SharedState.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace mlir::rnngpu;

/// Whether the scalar code matters even where there are no rows.
static bool runsWithoutRows(const Program &program) {
  Operation *loop = program.ops.front();
  return program.rows &&
         (loop->getNumResults() != 0 || containsOp(loop, isAssert));
}

namespace {
class ProgramEmitter {
public:
  /// `block` counts from the program's first.
  ProgramEmitter(KernelSet &set, Kernel &kernel, const Program &program,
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
  const Program &program;
  Worker worker;
  Value threadInBlock, isFirstThread;
  /// Of the whole program, and of the ops since the last barrier.
  Effects all, pending;
};
} // namespace

ProgramEmitter::ProgramEmitter(KernelSet &set, Kernel &kernel,
                               const Program &program, Index block)
    : set(set), kernel(kernel), builder(kernel.builder), program(program) {

  Index row = block / program.team;
  worker.row = row;
  Index member =
      program.team > 1 ? block - row * program.team : kernel.number(0);
  threadInBlock = kernel.thread();
  worker.thread = member * kThreads + threadInBlock;
  // With rows, the only stores are to what each block has a copy of.
  isFirstThread = kernel.isZero(program.rows ? threadInBlock : worker.thread);
  for (Operation *op : program.ops)
    all.add(Effects::of(op));
}

/// Includes the slots behind the values that the op computes again.
Effects ProgramEmitter::effectsOf(Operation *op) {
  Effects effects = Effects::of(op);
  for (Operation *source : sourcesOf(op, set.recomputed))
    effects.add(Effects::of(source));
  return effects;
}

void ProgramEmitter::waitForTeam() {
  kernel.barrier();
  pending = {};
  if (program.team == 1)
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
                                         kernel.buffer(program.counters), at);
    };
    buildFence(builder);
    Value team = wide(program.team);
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

void ProgramEmitter::await(const Effects &next) {
  if (pending.conflictsWith(next))
    waitForTeam();
  pending.add(next);
}

/// At the edge of a region, where the next op may be any.
void ProgramEmitter::settle() {
  if (pending.conflictsWith(all))
    waitForTeam();
}

void ProgramEmitter::emitStage(StageOp op) {
  await(Effects::of(op));
  Worker placed = worker;
  placed.crew = program.crewOf(op);
  Value hasRow;
  if (program.rows && !placed.crew.rowAxis)
    placed.thread = threadInBlock;
  else if (program.rows && runsWithoutRows(program))
    hasRow = kernel.less(worker.row, kernel.number(program.rows->count()));
  kernel.when(hasRow,
              [&] { emitPoints(kernel, Stage(op, kernel.layouts), placed); });
}

void ProgramEmitter::emitOp(Operation &op) {
  if (auto stage = dyn_cast<StageOp>(op))
    return emitStage(stage);
  if (!hasStages(&op) && !hasStores(&op)) {
    await(Effects::of(&op));
    return kernel.repeat(op);
  }
  if (!hasStages(&op) && !containsOp(&op, isAssert) &&
      op.getNumResults() == 0) {
    await(Effects::of(&op));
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

void ProgramEmitter::emitOutermost(Operation *op) {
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
      worker.cache = &cache.emplace(kernel, op, program.registerWords,
                                    !runsWithoutRows(program) &&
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

void ProgramEmitter::emit() {

  SharedState state(kernel, program, worker.row);
  if (!state.empty())
    waitForTeam();
  for (Operation *op : program.ops)
    emitOutermost(op);
  if (!state.empty())
    settle();
  state.copyOut();
}

void rnngpu::launchPrograms(KernelSet &set, ImplicitLocOpBuilder &host,
                            ArrayRef<Program> programs, scf::IfOp fits) {
  SmallVector<Value> blocks;
  Index total(host, 0);
  for (const Program &program : programs) {
    Index rows(host, (program.rows ? program.rows->count() : 1).build(host));
    if (runsWithoutRows(program))
      rows = rows.max(rows.constant(1));
    total = total + blocks.emplace_back(rows * program.team);
  }
  bool loops = llvm::any_of(programs.front().ops, [](Operation *op) {
    return isa<LoopLikeOpInterface>(op) && hasStages(op);
  });
  Kernel kernel(set, host, loops ? "persistent" : "sequence");
  kernel.sideBySide(blocks, [&](size_t part, Index block) {
    ProgramEmitter(set, kernel, programs[part], block).emit();
  });
  if (!fits)
    return kernel.launch(total);
  fits.getConditionMutable().assign(arith::CmpIOp::create(
      host, arith::CmpIPredicate::sle, total, kernel.residentBlocks()));
  ImplicitLocOpBuilder launcher(host.getLoc(), fits.thenYield());
  kernel.launch(total, /*together=*/true, &launcher);
}
