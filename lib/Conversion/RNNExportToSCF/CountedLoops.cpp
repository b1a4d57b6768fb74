// Finds the `while` loops whose trip count is known on entry.

#include "Invariants.h"
#include "Loops.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"
#include "rnnexport/Conversion/Passes.h"
#include "rnnexport/Dialect/RNNExport/IR/Utils.h"

namespace mlir::rnnexport {
#define GEN_PASS_DEF_COUNTLOOPS
#include "rnnexport/Conversion/Passes.h.inc"
} // namespace mlir::rnnexport

using namespace mlir;
using namespace mlir::rnnexport;

namespace {
/// A carried value that moves by `step` until it reaches `bound + slack`.
struct Counter {
  unsigned position;
  int64_t step;
  Value bound;
  int64_t slack;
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
  Operation *move = unwrap(next).getDefiningOp();
  if (!isa_and_nonnull<arith::AddIOp, arith::SubIOp>(move))
    return 0;
  Value counter = unwrap(move->getOperand(0));
  Value distance = unwrap(move->getOperand(1));
  if (isa<arith::AddIOp>(move) && matchPattern(counter, m_Constant()))
    std::swap(counter, distance);
  APInt step;
  if (counter != loop.getBody().getArgument(position) ||
      !matchPattern(distance, m_ConstantInt(&step)) || !step.isSignedIntN(32))
    return 0;
  return isa<arith::AddIOp>(move) ? step.getSExtValue() : -step.getSExtValue();
}

/// Whether the counter could pass the end of its type before the test fails.
static bool mayWrap(const Counter &counter, Type type) {
  int64_t overshoot =
      counter.slack + counter.step + (counter.step > 0 ? -1 : 1);
  if (isWideInteger(type) || overshoot == 0)
    return false;
  APInt bound;
  unsigned bits = getElementTypeOrSelf(type).getIntOrFloatBitWidth();
  return !matchPattern(counter.bound, m_ConstantInt(&bound)) ||
         !llvm::isIntN(bits, bound.getSExtValue() + overshoot);
}

static bool isCountable(Type type) {
  Type element = isRankZero(type) ? getElementTypeOrSelf(type) : type;
  return element.isIndex() ||
         (element.isSignlessInteger() && element.getIntOrFloatBitWidth() > 1 &&
          element.getIntOrFloatBitWidth() <= 64);
}

/// `side` is the operand of the comparison that may be a counter.
static std::optional<Counter> findCounterAt(OpBuilder &builder, WhileOp loop,
                                            arith::CmpIOp compare,
                                            unsigned side) {
  using arith::CmpIPredicate;
  CmpIPredicate predicate = compare.getPredicate();
  bool isLess =
      llvm::is_contained({CmpIPredicate::slt, CmpIPredicate::sle}, predicate);
  bool isGreater =
      llvm::is_contained({CmpIPredicate::sgt, CmpIPredicate::sge}, predicate);
  auto tested = dyn_cast<BlockArgument>(unwrap(compare->getOperand(side)));
  if (!(isLess || isGreater) || !tested ||
      tested.getOwner() != &loop.getTest().front() ||
      !isCountable(tested.getType()))
    return std::nullopt;

  int64_t direction = isLess == (side == 0) ? 1 : -1;
  bool isStrict =
      predicate == CmpIPredicate::slt || predicate == CmpIPredicate::sgt;
  Counter counter{
      tested.getArgNumber(), findStep(loop, tested.getArgNumber()),
      Invariants(builder, loop).getValue(unwrap(compare->getOperand(1 - side))),
      isStrict ? 0 : direction};
  if (counter.step * direction <= 0 || !counter.bound ||
      mayWrap(counter, tested.getType()))
    return std::nullopt;
  return counter;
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
  std::optional<Counter> first = findCounterAt(builder, loop, compare, 0);
  return first ? first : findCounterAt(builder, loop, compare, 1);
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
  if (step < 0) {
    std::swap(start, bound);
    step = -step;
  }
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
  Value end = b.createOrFold<arith::AddIOp>(
      toIndex(b, counter->bound),
      arith::ConstantIndexOp::create(b, counter->slack));
  Value trips = countTrips(b, start, end, counter->step);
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

static void carryAsScalar(RewriterBase &rewriter, WhileOp loop,
                          unsigned position) {
  Type tensor = loop.getResult(position).getType();
  auto unwrapOperand = [&](OpOperand &operand) {
    rewriter.setInsertionPoint(operand.getOwner());
    operand.set(toScalar(rewriter, loop.getLoc(), operand.get()));
  };
  auto wrapUses = [&](Value value) {
    value.setType(getElementTypeOrSelf(tensor));
    rewriter.setInsertionPointAfterValue(value);
    auto wrapped =
        tensor::FromElementsOp::create(rewriter, loop.getLoc(), tensor, value);
    rewriter.replaceAllUsesExcept(value, wrapped, wrapped);
  };
  unwrapOperand(loop.getInitsMutable()[position]);
  wrapUses(loop.getResult(position));
  for (Region &region : loop->getRegions()) {
    wrapUses(region.getArgument(position));
    unwrapOperand(loop.getCarriedOutgoing(region)[position]);
  }
}

namespace {
struct CountLoops : rnnexport::impl::CountLoopsBase<CountLoops> {
  void runOnOperation() override {
    IRRewriter rewriter(&getContext());
    getOperation()->walk([&](WhileOp loop) {
      if (!isa<WhileOp>(*recognizeCountedLoop(rewriter, loop)))
        return;
      for (auto [position, type] : llvm::enumerate(loop.getResultTypes()))
        if (isRankZero(type) && findStep(loop, position) != 0 &&
            !llvm::is_contained(loop.getResizes().value_or(ArrayRef<int64_t>()),
                                position))
          carryAsScalar(rewriter, loop, position);
    });
  }
};
} // namespace
