#include "Steps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace mlir::rnnexport;

SmallVector<Value> rnnexport::countersOf(Block *body) {
  if (auto counted = dyn_cast<scf::ForOp>(body->getParentOp()))
    return {counted.getInductionVar()};
  auto loop = dyn_cast<scf::WhileOp>(body->getParentOp());
  if (!loop || body != loop.getAfterBody())
    return {};
  SmallVector<Value> counters;
  for (auto [current, passed] :
       llvm::zip(body->getArguments(), loop.getConditionOp().getArgs())) {
    auto tested = dyn_cast<BlockArgument>(passed);
    if (!tested || tested.getOwner() != loop.getBeforeBody())
      continue;
    Operation *next =
        loop.getYieldOp().getOperand(tested.getArgNumber()).getDefiningOp();
    if (isa_and_nonnull<arith::AddIOp, arith::SubIOp>(next) &&
        next->getOperand(0) == current &&
        loop.isDefinedOutsideOfLoop(next->getOperand(1)))
      counters.push_back(current);
  }
  return counters;
}

/// A position that comes from data, as a token does, may visit few of the rows.
static bool isCounted(Value position, LoopLikeOpInterface loop) {
  Operation *op = position.getDefiningOp();
  if (!op || loop.isDefinedOutsideOfLoop(position))
    return true;
  return isa<arith::ArithDialect>(op->getDialect()) &&
         llvm::all_of(op->getOperands(),
                      [&](Value operand) { return isCounted(operand, loop); });
}

OrDeclined<Step> Step::match(Operation *op) {
  auto slice = dyn_cast_or_null<tensor::ExtractSliceOp>(op);
  auto loop =
      slice ? dyn_cast<LoopLikeOpInterface>(slice->getParentOp()) : nullptr;
  if (!loop || !loop.isDefinedOutsideOfLoop(slice.getSource()) ||
      slice.getOffsets().empty())
    return Declined{"its input is no step of a sequence from before the loop"};
  int64_t last = slice.getSourceType().getRank() - 1;
  if (slice.getDroppedDims()[last] || slice.isDynamicSize(last) ||
      slice.getStaticStrides()[last] != 1 ||
      slice.getStaticSizes()[last] != slice.getSourceType().getDimSize(last))
    return Declined{"a step takes only part of the sequence's last axis"};
  if (!llvm::all_of(slice.getOffsets(),
                    [&](Value offset) { return isCounted(offset, loop); }))
    return Declined{"data decides which step it takes"};
  return Step{slice, loop};
}

/// Whether a position moves in step with the loop's counter. No result may
/// depend on the answer, since a select can make it jump.
static bool followsCounter(Value position, Block *body) {
  auto loop = cast<LoopLikeOpInterface>(body->getParentOp());
  if (llvm::is_contained(countersOf(body), position))
    return true;
  Operation *op = position.getDefiningOp();
  if (!op || !loop->isAncestor(op) ||
      !isa<arith::AddIOp, arith::SubIOp, arith::IndexCastOp, arith::SelectOp,
           arith::CmpIOp, arith::MinSIOp, arith::MaxSIOp>(op))
    return false;
  auto moving = llvm::make_filter_range(op->getOperands(), [&](Value operand) {
    return !loop.isDefinedOutsideOfLoop(operand);
  });
  return !moving.empty() && llvm::all_of(moving, [&](Value operand) {
    return followsCounter(operand, body);
  });
}

std::optional<int64_t> Step::timeAxis() {
  llvm::SmallBitVector dropped = slice.getDroppedDims();
  for (int64_t axis : llvm::seq(slice.getSourceType().getRank() - 1))
    if (slice.isDynamicOffset(axis) && slice.getStaticSizes()[axis] == 1 &&
        (dropped[axis] ||
         llvm::all_of(slice.getStaticSizes().take_front(axis),
                      [](int64_t size) { return size == 1; })) &&
        followsCounter(slice.getDynamicOffset(axis), slice->getBlock()))
      return axis;
  return std::nullopt;
}
