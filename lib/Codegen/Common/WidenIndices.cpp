// A program computes with indices as if they had 64 bits. Where they will have
// 32, this does in i64 whatever could come out differently.
//
// Sums and products are right in their low bits whatever overflows, and an
// address needs no more. So each of those stays, and gains a twin in i64 if its
// range does not fit. Comparisons, divisions, sizes and bounds take the twins.

#include "Codegen/Common/Passes.h"
#include "Dialect/Abi/IR/Abi.h"
#include "rnnexport/Dialect/RNNExport/IR/RNNExport.h"
#include "rnnexport/Runtime/Limits.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/Interfaces/InferIntRangeInterface.h"

namespace mlir::rnnexport {
#define GEN_PASS_DEF_WIDENINDICES
#include "Codegen/Common/Passes.h.inc"
} // namespace mlir::rnnexport

using namespace mlir;
using namespace mlir::rnnexport;

/// Bounds within this leave a loop's counter room for one more step.
static constexpr int64_t kLongestLoop = (int64_t{1} << 30) - 1;

static ConstantIntRanges rangeBetween(int64_t least, int64_t most) {
  return ConstantIntRanges::fromSigned(APInt(64, least, /*isSigned=*/true),
                                       APInt(64, most, /*isSigned=*/true));
}

static bool isIndex(Value value) { return value.getType().isIndex(); }

/// Whether the low bits of the result depend on no higher ones.
static bool wrapsHarmlessly(Operation *op) {
  return isa<arith::AddIOp, arith::AndIOp, arith::ConstantOp, arith::MulIOp,
             arith::OrIOp, arith::SelectOp, arith::SubIOp, arith::XOrIOp>(op);
}

/// Whether the op gives the same for small numbers of either width, even
/// negative ones.
static bool heedsSigns(Operation *op) {
  return isa<arith::CeilDivSIOp, arith::CmpIOp, arith::DivSIOp,
             arith::FloorDivSIOp, arith::IndexCastOp, arith::MaxSIOp,
             arith::MinSIOp, arith::RemSIOp>(op);
}

namespace {
class Widener {
public:
  explicit Widener(Operation *root) : builder(root->getLoc(), root) {}

  void visit(Block &block);
  void eraseUnusedTwins();

private:
  ConstantIntRanges rangeOf(Value value);
  bool isWithin(Value value, int64_t least, int64_t most);
  bool fits(Value value) { return isWithin(value, INT32_MIN, INT32_MAX); }
  void inferRange(InferIntRangeInterface op);

  /// The exact value. It is built at the insertion point unless it has a twin.
  Value wide(Value index);
  /// An index whose twin is `exact`.
  Value narrow(Value exact, const ConstantIntRanges &range);
  Value clamped(Value exact, int64_t least, int64_t most);

  Operation *buildTwin(Operation *op);
  void visitArithmetic(Operation *op);
  void visitCast(Operation *op);
  void visitUser(Operation *op);
  void countFromZero(scf::ForOp loop);
  void carryWide(ValueRange values);
  void visitControl(Operation *op);

  ImplicitLocOpBuilder builder;
  DenseMap<Value, ConstantIntRanges> ranges;
  DenseMap<Value, Value> twins;
  SmallVector<Operation *> built;
};
} // namespace

ConstantIntRanges Widener::rangeOf(Value value) {
  if (auto known = ranges.find(value); known != ranges.end())
    return known->second;
  if (!isIndex(value))
    return ConstantIntRanges::maxRange(
        ConstantIntRanges::getStorageBitwidth(value.getType()));
  if (isa_and_nonnull<linalg::IndexOp, memref::DimOp>(value.getDefiningOp()))
    return rangeBetween(0, model_runtime::abi::kMaxNarrowElements);
  return rangeBetween(INT32_MIN, INT32_MAX);
}

bool Widener::isWithin(Value value, int64_t least, int64_t most) {
  ConstantIntRanges range = rangeOf(value);
  return range.smin().sge(least) && range.smax().sle(most);
}

void Widener::inferRange(InferIntRangeInterface op) {
  auto operands = llvm::map_to_vector(
      op->getOperands(), [&](Value operand) { return rangeOf(operand); });
  op.inferResultRanges(operands,
                       [&](Value result, const ConstantIntRanges &range) {
                         ranges.insert_or_assign(result, range);
                       });
}

Value Widener::wide(Value index) {
  if (Value twin = twins.lookup(index))
    return twin;
  return built
      .emplace_back(
          arith::IndexCastOp::create(builder, builder.getI64Type(), index))
      ->getResult(0);
}

Value Widener::narrow(Value exact, const ConstantIntRanges &range) {
  Value index =
      arith::IndexCastOp::create(builder, builder.getIndexType(), exact);
  built.push_back(index.getDefiningOp());
  ranges.insert_or_assign(index, range);
  if (!fits(index))
    twins[index] = exact;
  return index;
}

Value Widener::clamped(Value exact, int64_t least, int64_t most) {
  exact = arith::MaxSIOp::create(
      builder, exact, arith::ConstantIntOp::create(builder, least, 64));
  exact = arith::MinSIOp::create(
      builder, exact, arith::ConstantIntOp::create(builder, most, 64));
  return narrow(exact, rangeBetween(least, most));
}

Operation *Widener::buildTwin(Operation *op) {
  Type exact = builder.getI64Type();
  if (auto constant = dyn_cast<arith::ConstantIndexOp>(op))
    return built.emplace_back(
        arith::ConstantIntOp::create(builder, exact, constant.value()));
  auto operands = llvm::map_to_vector(op->getOperands(), [&](Value operand) {
    return isIndex(operand) ? wide(operand) : operand;
  });
  Operation *twin = built.emplace_back(builder.clone(*op));
  twin->setOperands(operands);
  for (Value result : twin->getResults())
    if (isIndex(result))
      result.setType(exact);
  return twin;
}

void Widener::visitArithmetic(Operation *op) {
  int64_t least = heedsSigns(op) ? INT32_MIN : 0;
  auto isSmall = [&](Value value) {
    return !isIndex(value) || isWithin(value, least, INT32_MAX);
  };
  if (wrapsHarmlessly(op)) {
    if (!fits(op->getResult(0)))
      twins[op->getResult(0)] = buildTwin(op)->getResult(0);
    if (isa<arith::AddIOp, arith::MulIOp, arith::SubIOp>(op))
      op->setAttr("overflowFlags",
                  arith::IntegerOverflowFlagsAttr::get(op->getContext(), {}));
    return;
  }
  // A shift by 32 or more has no result in 32 bits.
  bool shifts = isa<arith::ShLIOp, arith::ShRSIOp, arith::ShRUIOp>(op);
  if (op->getNumResults() == 1 && isSmall(op->getResult(0)) &&
      llvm::all_of(op->getOperands(), isSmall) &&
      (!shifts || isWithin(op->getOperand(1), 0, 31)))
    return;
  Operation *twin = buildTwin(op);
  for (auto [result, exact] : llvm::zip(op->getResults(), twin->getResults()))
    result.replaceAllUsesWith(
        isIndex(result) ? narrow(exact, ranges.contains(result)
                                            ? rangeOf(result)
                                            : ConstantIntRanges::maxRange(64))
                        : exact);
  built.push_back(op);
}

void Widener::visitCast(Operation *op) {
  Value from = op->getOperand(0), to = op->getResult(0);
  bool isUnsigned = isa<arith::IndexCastUIOp>(op);
  auto resize = [&](Value value, Type type) -> Value {
    unsigned bits = value.getType().getIntOrFloatBitWidth();
    if (bits == type.getIntOrFloatBitWidth())
      return value;
    if (bits > type.getIntOrFloatBitWidth())
      return arith::TruncIOp::create(builder, type, value);
    return isUnsigned ? Value(arith::ExtUIOp::create(builder, type, value))
                      : arith::ExtSIOp::create(builder, type, value);
  };
  if (isIndex(to)) {
    if (!fits(to))
      twins[to] = resize(from, builder.getI64Type());
  } else if (!isWithin(from, isUnsigned ? 0 : INT32_MIN, INT32_MAX)) {
    Value exact = resize(wide(from), to.getType());
    ranges.try_emplace(exact, rangeOf(to));
    to.replaceAllUsesWith(exact);
    built.push_back(op);
  }
}

/// An offset that is used fits. A size that does not is still too large, or
/// still negative, once it is clamped.
void Widener::visitUser(Operation *op) {
  for (OpOperand &operand : op->getOpOperands()) {
    Value index = operand.get();
    if (!isIndex(index) || fits(index))
      continue;
    bool isOffset = isa<memref::LoadOp>(op) || (isa<memref::StoreOp>(op) &&
                                                operand.getOperandNumber() > 0);
    if (isa<AssertOp>(op))
      operand.set(wide(index));
    else if (!isOffset)
      operand.set(clamped(wide(index), INT32_MIN, INT32_MAX));
  }
}

void Widener::countFromZero(scf::ForOp loop) {
  Value first = wide(loop.getLowerBound()), step = wide(loop.getStep());
  Value end =
      arith::MaxSIOp::create(builder, wide(loop.getUpperBound()), first);
  Value trips = builder.createOrFold<arith::SubIOp>(end, first);
  if (!isOneInteger(loop.getStep()))
    trips = arith::CeilDivUIOp::create(builder, trips, step);
  // Within a linalg op, a loop runs along a tensor.
  if (!loop->getParentOfType<linalg::LinalgOp>())
    cf::AssertOp::create(
        builder,
        arith::CmpIOp::create(
            builder, arith::CmpIPredicate::ule, trips,
            arith::ConstantIntOp::create(builder, kLongestLoop, 64)),
        "a loop has 2^30 trips or more, which is too many for this target");
  bool isPlain =
      isZeroInteger(loop.getLowerBound()) && isOneInteger(loop.getStep());
  Value lowerBound = loop.getLowerBound(), stride = loop.getStep();
  loop.setUpperBound(clamped(trips, 0, kLongestLoop));
  Value counter = loop.getInductionVar();
  ranges.insert_or_assign(counter, rangeBetween(0, kLongestLoop));
  if (isPlain)
    return;
  loop.setLowerBound(arith::ConstantIndexOp::create(builder, 0));
  loop.setStep(arith::ConstantIndexOp::create(builder, 1));
  // These two are visited with the rest of the body.
  auto inside =
      ImplicitLocOpBuilder::atBlockBegin(loop.getLoc(), loop.getBody());
  auto distance = arith::MulIOp::create(inside, counter, stride);
  counter.replaceAllUsesExcept(
      arith::AddIOp::create(inside, lowerBound, distance), distance);
}

/// Makes i64 of each index among a region's arguments or an op's results.
void Widener::carryWide(ValueRange values) {
  for (Value value : values) {
    if (!isIndex(value))
      continue;
    value.setType(builder.getI64Type());
    Value index = narrow(value, ConstantIntRanges::maxRange(64));
    value.replaceAllUsesExcept(index, index.getDefiningOp());
  }
}

void Widener::visitControl(Operation *op) {
  auto loop = dyn_cast<scf::ForOp>(op);
  if (loop && isIndex(loop.getInductionVar())) {
    if (llvm::all_of(op->getOperands().take_front(3), [&](Value bound) {
          return isWithin(bound, -kLongestLoop, kLongestLoop);
        }))
      ranges.insert_or_assign(loop.getInductionVar(),
                              rangeOf(loop.getLowerBound())
                                  .rangeUnion(rangeOf(loop.getUpperBound())));
    else
      countFromZero(loop);
  }
  if (isa<scf::IndexSwitchOp>(op))
    visitUser(op);
  else
    for (OpOperand &operand : op->getOpOperands().drop_front(loop ? 3 : 0))
      if (isIndex(operand.get()))
        operand.set(wide(operand.get()));
  for (Region &region : op->getRegions()) {
    for (Block &block : region) {
      builder.setInsertionPointToStart(&block);
      carryWide(block.getArguments().drop_front(loop ? 1 : 0));
      visit(block);
    }
  }
  builder.setInsertionPointAfter(op);
  carryWide(op->getResults());
}

void Widener::visit(Block &block) {
  for (Operation *op : llvm::to_vector(llvm::make_pointer_range(block))) {
    builder.setLoc(op->getLoc());
    builder.setInsertionPoint(op);
    if (isa<scf::SCFDialect>(op->getDialect())) {
      visitControl(op);
      continue;
    }
    bool isArithmetic = isa<arith::ArithDialect>(op->getDialect());
    auto isInteger = [](Type type) { return type.isIntOrIndex(); };
    if (auto inferring = dyn_cast<InferIntRangeInterface>(op);
        inferring && isArithmetic &&
        llvm::all_of(op->getOperandTypes(), isInteger) &&
        llvm::all_of(op->getResultTypes(), isInteger))
      inferRange(inferring);
    if (!isArithmetic)
      visitUser(op);
    else if (llvm::none_of(op->getOperands(), isIndex) &&
             llvm::none_of(op->getResults(), isIndex))
      continue;
    else if (isa<arith::IndexCastOp, arith::IndexCastUIOp>(op))
      visitCast(op);
    else
      visitArithmetic(op);
    for (Region &region : op->getRegions())
      for (Block &inner : region)
        visit(inner);
  }
}

void Widener::eraseUnusedTwins() {
  for (Operation *op : llvm::reverse(built))
    if (op->use_empty())
      op->erase();
}

namespace {
struct WidenIndices : rnnexport::impl::WidenIndicesBase<WidenIndices> {
  void runOnOperation() override {
    rnnabi::TargetAttr target = rnnabi::requireTarget(getOperation());
    if (!target)
      return signalPassFailure();
    if (target.getIndexBits() == 64)
      return;
    for (auto function : getOperation().getOps<func::FuncOp>()) {
      Widener widener(function);
      for (Block &block : function.getBody())
        widener.visit(block);
      widener.eraseUnusedTwins();
    }
  }
};
} // namespace
