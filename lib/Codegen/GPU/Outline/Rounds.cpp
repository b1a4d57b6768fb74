#include "Rounds.h"

#include "Analysis/Steps.h"
#include "Codegen/GPU/Planning/Routine.h"
#include "Support/Index.h"
#include "Support/Walks.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;
using namespace mlir::rnnexport;
using namespace mlir::rnnexport::rnngpu;

/// Some milliseconds, beside which a launch and a wait are small.
static constexpr int64_t kTripsPerRound = 2048;

/// Whether the condition fails once a counter reaches a limit. ONNX writes the
/// lack of a limit as a huge one.
static bool limitsCounter(Value condition, scf::WhileOp loop) {
  if (auto both = condition.getDefiningOp<arith::AndIOp>())
    return limitsCounter(both.getLhs(), loop) ||
           limitsCounter(both.getRhs(), loop);
  auto test = condition.getDefiningOp<arith::CmpIOp>();
  if (!test || test.getPredicate() != arith::CmpIPredicate::slt ||
      !loop.isDefinedOutsideOfLoop(test.getRhs()) ||
      getConstantIntValue(test.getRhs()).value_or(0) >= INT32_MAX)
    return false;
  return llvm::any_of(countersOf(loop.getAfterBody()), [&](Value counter) {
    unsigned position = cast<BlockArgument>(counter).getArgNumber();
    return loop.getConditionOp().getArgs()[position] == test.getLhs();
  });
}

/// Moves the loop to one that also counts its trips, and whose last result
/// tells whether the original would go on.
static scf::WhileOp limitTrips(ImplicitLocOpBuilder &builder, scf::WhileOp loop,
                               ValueRange inits) {
  Type index = builder.getIndexType(), flag = builder.getI1Type();
  auto starts = llvm::to_vector_of<Value>(inits);
  starts.push_back(Index(builder, 0));
  auto types = llvm::to_vector(loop.getResultTypes());
  types.append({index, flag});
  auto round = scf::WhileOp::create(builder, types, starts);
  round.getBefore().takeBody(loop.getBefore());
  round.getAfter().takeBody(loop.getAfter());

  OpBuilder::InsertionGuard guard(builder);
  scf::ConditionOp condition = round.getConditionOp();
  builder.setInsertionPoint(condition);
  Value trips = round.getBefore().addArgument(index, builder.getLoc());
  Value goesOn = condition.getCondition();
  Value hasTime = arith::CmpIOp::create(builder, arith::CmpIPredicate::slt,
                                        trips, Index(builder, kTripsPerRound));
  condition.getConditionMutable().assign(
      arith::AndIOp::create(builder, goesOn, hasTime));
  condition.getArgsMutable().append({trips, goesOn});

  builder.setInsertionPoint(round.getYieldOp());
  Index taken(builder,
              Value(round.getAfter().addArgument(index, builder.getLoc())));
  round.getAfter().addArgument(flag, builder.getLoc());
  round.getYieldOp().getResultsMutable().append(Value(taken + 1));
  return round;
}

/// A round ends between a test and its trip, so the host takes that trip.
static void divideLoop(scf::WhileOp loop) {
  ImplicitLocOpBuilder builder(loop.getLoc(), loop);
  auto rounds =
      scf::WhileOp::create(builder, loop.getResultTypes(), loop.getInits());
  rounds->setAttr(kStaysOnHost, builder.getUnitAttr());
  IRMapping unused;
  loop.getAfter().cloneInto(&rounds.getAfter(), unused);
  Block *test = builder.createBlock(
      &rounds.getBefore(), {}, loop.getInits().getTypes(),
      SmallVector<Location>(loop.getInits().size(), loop.getLoc()));
  ValueRange results =
      limitTrips(builder, loop, test->getArguments()).getResults();
  scf::ConditionOp::create(builder, results.back(), results.drop_back(2));
  loop->replaceAllUsesWith(rounds);
  loop.erase();
}

void rnngpu::divideIntoRounds(func::FuncOp function) {
  for (auto loop : collectOps<scf::WhileOp>(function)) {
    // The searches within an op's own loops have no stages, and always end.
    bool isSearch = !hasStages(loop) && loop->getParentOfType<scf::ForOp>();
    if (!isSearch &&
        !limitsCounter(loop.getConditionOp().getCondition(), loop) &&
        Routine::plan(loop))
      divideLoop(loop);
  }
}
