#include "LongSums.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::rnnexport;

int64_t SumBlocks::tripsPerBlock(std::optional<int64_t> trips,
                                 int64_t termsPerTrip) const {
  if (trips && *trips <= longestPlainSum / termsPerTrip)
    return 0;
  return std::max<int64_t>(termsPerBlock / termsPerTrip, 1);
}

static SmallVector<Value> zerosLike(ImplicitLocOpBuilder &builder,
                                    ValueRange sums) {
  return llvm::map_to_vector(sums, [&](Value sum) -> Value {
    return arith::ConstantOp::create(builder,
                                     builder.getZeroAttr(sum.getType()));
  });
}

/// Adds `block` to `total`. `lost` is what the total lacks, before and after.
static void addCompensated(ImplicitLocOpBuilder &builder, Value block,
                           Value &total, Value &lost) {
  Value due = arith::AddFOp::create(builder, block, lost);
  Value next = arith::AddFOp::create(builder, total, due);
  Value rest = arith::SubFOp::create(
      builder, due, arith::SubFOp::create(builder, next, total));
  // Otherwise an infinite total would turn into NaN.
  Type type = total.getType();
  Value infinity = createScalarOrSplatConstant(
      builder, builder.getLoc(), type,
      APFloat::getInf(
          cast<FloatType>(getElementTypeOrSelf(type)).getFloatSemantics()));
  Value isFinite =
      arith::CmpFOp::create(builder, arith::CmpFPredicate::OLT,
                            math::AbsFOp::create(builder, rest), infinity);
  lost = arith::SelectOp::create(
      builder, isFinite, rest,
      arith::ConstantOp::create(builder, builder.getZeroAttr(type)));
  total = next;
}

SmallVector<Value> rnnexport::buildSumLoop(ImplicitLocOpBuilder &builder,
                                           Value begin, Value end, int64_t step,
                                           int64_t tripsPerBlock,
                                           ValueRange inits, size_t sumCount,
                                           LoopBody body) {
  if (tripsPerBlock == 0)
    return buildLoop(builder, begin, end, step, inits, body);
  SmallVector<Value> zeros = zerosLike(builder, inits.take_front(sumCount));
  int64_t span = step * tripsPerBlock;
  // What each total lacks is carried after the caller's values.
  auto addBlock = [&](Index first, ValueRange before) {
    SmallVector<Value> starts = zeros, after = before;
    llvm::append_range(starts, before.drop_back(sumCount).drop_front(sumCount));
    SmallVector<Value> results =
        buildLoop(builder, first, (first + span).min(end), step, starts, body);
    for (auto [number, result] : llvm::enumerate(results)) {
      if (number < sumCount)
        addCompensated(builder, result, after[number],
                       after[inits.size() + number]);
      else
        after[number] = result;
    }
    return after;
  };
  SmallVector<Value> carried = inits;
  carried.append(zeros);
  carried = buildLoop(builder, begin, end, span, carried, addBlock);
  carried.truncate(inits.size());
  return carried;
}

SmallVector<Value> rnnexport::buildSumLoopOfAnyLength(
    ImplicitLocOpBuilder &builder, Index begin, Index end, int64_t step,
    int64_t tripsPerBlock, ValueRange inits, bool isTile, LoopBody body) {
  Value isShort = arith::CmpIOp::create(builder, arith::CmpIPredicate::sle, end,
                                        begin + (2 * tripsPerBlock * step));
  auto choice = scf::IfOp::create(builder, inits.getTypes(), isShort,
                                  /*withElseRegion=*/true);
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToStart(choice.thenBlock());
  // A tile that ran on from `inits` would be spilled with the other arm's
  // totals.
  SmallVector<Value> sums =
      isTile ? zerosLike(builder, inits) : SmallVector<Value>(inits);
  sums = buildLoop(builder, begin, end, step, sums, body);
  if (isTile)
    for (auto [sum, init] : llvm::zip(sums, inits))
      sum = arith::AddFOp::create(builder, init, sum);
  scf::YieldOp::create(builder, sums);
  builder.setInsertionPointToStart(choice.elseBlock());
  scf::YieldOp::create(builder,
                       buildSumLoop(builder, begin, end, step, tripsPerBlock,
                                    inits, inits.size(), body));
  return choice.getResults();
}
