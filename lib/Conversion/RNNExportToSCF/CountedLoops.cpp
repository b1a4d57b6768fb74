// Finds the `while` loops whose trip count is known on entry.

#include "Invariants.h"
#include "Loops.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"
#include "rnnexport/Dialect/RNNExport/IR/Utils.h"

using namespace mlir;
using namespace mlir::rnnexport;

namespace {
/// A carried value that rises by `step` while it is less than `bound`.
struct Counter {
  unsigned position;
  int64_t step;
  Value bound;
};
} // namespace

static bool isRankZero(Type type) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  return tensor && tensor.getRank() == 0;
}

static bool isWideInteger(Type type) {
  if (isRankZero(type))
    type = getElementTypeOrSelf(type);
  return type.isIndex() || type.isInteger(64);
}

/// Looks through the ops that change how a number is held, but not its value.
static Value unwrap(Value value) {
  while (Operation *op = value.getDefiningOp()) {
    bool wraps = isa<tensor::FromElementsOp>(op) && isRankZero(value.getType());
    bool unwraps = isa<tensor::ExtractOp>(op) && op->getNumOperands() == 1;
    bool casts = isa<arith::IndexCastOp>(op) &&
                 isWideInteger(value.getType()) &&
                 isWideInteger(op->getOperand(0).getType());
    if (!wraps && !unwraps && !casts)
      break;
    value = op->getOperand(0);
  }
  return value;
}

/// What the body adds to a carried value, or 0 if that is not a constant.
static int64_t findStep(WhileOp loop, unsigned position) {
  Value next = loop.getCarriedOutgoing(loop.getBody())[position].get();
  auto add = unwrap(next).getDefiningOp<arith::AddIOp>();
  if (!add)
    return 0;
  Value counter = unwrap(add.getLhs());
  Value rise = unwrap(add.getRhs());
  if (matchPattern(counter, m_Constant()))
    std::swap(counter, rise);
  APInt step;
  if (counter != loop.getBody().getArgument(position) ||
      !matchPattern(rise, m_ConstantInt(&step)))
    return 0;
  return step.getSExtValue();
}

static std::optional<Counter> findCounter(OpBuilder &builder, WhileOp loop) {
  Block &test = loop.getTest().front();
  ConditionOp condition = loop.getCondition();
  auto compare =
      unwrap(condition.getPredicate()).getDefiningOp<arith::CmpIOp>();
  if (!compare || !llvm::equal(condition.getForwarded(), test.getArguments()) ||
      !llvm::all_of(test,
                    [](Operation &op) { return isMemoryEffectFree(&op); }))
    return std::nullopt;

  Value less = compare.getLhs();
  Value greater = compare.getRhs();
  if (compare.getPredicate() == arith::CmpIPredicate::sgt)
    std::swap(less, greater);
  else if (compare.getPredicate() != arith::CmpIPredicate::slt)
    return std::nullopt;
  auto counter = dyn_cast<BlockArgument>(unwrap(less));
  if (!counter || counter.getOwner() != &test ||
      !isWideInteger(counter.getType()))
    return std::nullopt;

  int64_t step = findStep(loop, counter.getArgNumber());
  Value bound = Invariants(builder, loop).getValue(unwrap(greater));
  if (step <= 0 || !bound)
    return std::nullopt;
  return Counter{counter.getArgNumber(), step, bound};
}

static Value toIndex(ImplicitLocOpBuilder &b, Value value) {
  value = toScalar(b, b.getLoc(), value);
  if (value.getType().isIndex())
    return value;
  return b.createOrFold<arith::IndexCastOp>(b.getIndexType(), value);
}

static Value fromIndex(ImplicitLocOpBuilder &b, Value value, Type type) {
  Type element = getElementTypeOrSelf(type);
  if (!element.isIndex())
    value = b.createOrFold<arith::IndexCastOp>(element, value);
  if (isRankZero(type))
    value = tensor::FromElementsOp::create(b, type, value);
  return value;
}

static Value countTrips(ImplicitLocOpBuilder &b, Value start, Value bound,
                        int64_t step) {
  if (isZeroInteger(start) && step == 1)
    return bound;
  Value end = b.createOrFold<arith::MaxSIOp>(bound, start);
  Value span = b.createOrFold<arith::SubIOp>(end, start);
  Value padded = b.createOrFold<arith::AddIOp>(
      span, arith::ConstantIndexOp::create(b, step - 1));
  return b.createOrFold<arith::DivUIOp>(
      padded, arith::ConstantIndexOp::create(b, step));
}

CarryingLoopOpInterface rnnexport::recognizeCountedLoop(RewriterBase &rewriter,
                                                        WhileOp loop) {
  std::optional<Counter> counter = findCounter(rewriter, loop);
  if (!counter)
    return loop;

  ImplicitLocOpBuilder b(loop.getLoc(), rewriter);
  b.setInsertionPoint(loop);
  Value init = loop.getInits()[counter->position];
  Value start = toIndex(b, init);
  Value trips = countTrips(b, start, toIndex(b, counter->bound), counter->step);
  auto valueAfter = [&](Value iterations) {
    Value rise = b.createOrFold<arith::MulIOp>(
        iterations, arith::ConstantIndexOp::create(b, counter->step));
    return fromIndex(b, b.createOrFold<arith::AddIOp>(rise, start),
                     init.getType());
  };
  rewriter.replaceAllUsesWith(
      loop.getResult(counter->position),
      valueAfter(b.createOrFold<arith::MaxSIOp>(
          trips, arith::ConstantIndexOp::create(b, 0))));

  auto counted = LoopForOp::create(
      b, loop.getResultTypes(), trips, /*proceed=*/Value(), loop.getInits(),
      /*prefixes=*/ValueRange(), b.getDenseI64ArrayAttr({}),
      loop.getResizesAttr());
  Region &body = counted.getBody();
  rewriter.inlineRegionBefore(loop.getBody(), body, body.end());
  rewriter.replaceOp(loop, counted);

  Value oldCounter = body.getArgument(counter->position);
  Value iteration = body.insertArgument(0U, b.getIndexType(), b.getLoc());
  b.setInsertionPointToStart(&body.front());
  rewriter.replaceAllUsesWith(oldCounter, valueAfter(iteration));
  Operation *yield = body.front().getTerminator();
  b.setInsertionPoint(yield);
  ContinueOp::create(b, Value(), yield->getOperands(), ValueRange());
  rewriter.eraseOp(yield);
  return eraseCarried(rewriter, counted, counter->position);
}
