#include "RowSplit.h"

#include "Analysis/Effects.h"
#include "Dialect/RNNCpu/IR/RNNCpu.h"
#include "Support/Builders.h"
#include "Support/Bytes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace mlir::rnnexport;
using arith::CmpIPredicate;

bool RowSplit::isFixed(OpFoldResult size) {
  auto value = dyn_cast<Value>(size);
  return !value || loop.isDefinedOutsideOfLoop(value);
}

bool RowSplit::requireBatch(OpFoldResult size) {
  if (!size || !isFixed(size))
    return false;
  if (isEqualConstantIntOrValue(size, batch))
    return true;
  if (getConstantIntValue(size))
    return false;
  batchSizes.insert(cast<Value>(size));
  return true;
}

/// The op, if it treats the positions of one of its loops apart and alike.
static std::optional<RowOp> alongLoop(Operation *op, ArrayRef<AffineMap> maps,
                                      unsigned loop) {
  RowOp found{op, nullptr, {}};
  for (auto [operand, map] : llvm::zip(op->getOperands(), maps)) {
    std::optional<int64_t> &axis = found.axes.emplace_back();
    for (auto [position, expr] : llvm::enumerate(map.getResults())) {
      if (!expr.isFunctionOfDim(loop))
        continue;
      if (axis || !isa<AffineDimExpr>(expr))
        return std::nullopt;
      axis = position;
    }
    if (axis && !found.rows)
      found.rows = statedSize(operand, *axis);
  }
  WalkResult counts = op->walk([&](linalg::IndexOp index) {
    return WalkResult(failure(index.getDim() == loop));
  });
  if (!found.rows || counts.wasInterrupted())
    return std::nullopt;
  return found;
}

static std::optional<RowOp> describeWindows(rnncpu::ProductOp product,
                                            AffineMap windows) {
  AffineMap rows = AffineMap::getMultiDimIdentityMap(windows.getNumDims(),
                                                     product.getContext());
  SmallVector<AffineMap> maps(product->getNumOperands(),
                              rows.getSliceMap(0, 0));
  maps.front() = windows;
  maps.back() = rows.getMajorSubMap(1);
  return alongLoop(product, maps, 0);
}

std::optional<RowOp> RowSplit::describe(Operation *op) const {
  if (auto product = dyn_cast<rnncpu::ProductOp>(op)) {
    if (AffineMapAttr windows = product.getWindowsAttr())
      return describeWindows(product, windows.getValue());
    RowOp found{op, statedSize(product.getOut(), 0), {}};
    found.axes.assign(op->getNumOperands(), 0);
    found.axes[product.getPanelsMutable().getOperandNumber()].reset();
    for (auto [operand, axis] : llvm::zip(op->getOperandTypes(), found.axes))
      if (cast<ShapedType>(operand).getRank() == 0)
        axis.reset();
    return found.rows ? std::optional(found) : std::nullopt;
  }

  SmallVector<AffineMap> maps;
  SmallVector<unsigned> loops;
  if (auto nest = dyn_cast<linalg::LinalgOp>(op)) {
    maps = nest.getIndexingMapsArray();
    nest.getParallelDims(loops);
  } else if (auto copy = dyn_cast<memref::CopyOp>(op)) {
    unsigned rank = copy.getSource().getType().getRank();
    maps.assign(2, AffineMap::getMultiDimIdentityMap(rank, op->getContext()));
    llvm::append_range(loops, llvm::seq(rank));
  }
  // Failing a loop over the batch itself, the first of unknown size is likely.
  std::optional<RowOp> likely;
  for (unsigned each : loops) {
    std::optional<RowOp> found = alongLoop(op, maps, each);
    if (found && isEqualConstantIntOrValue(found->rows, batch))
      return found;
    if (found && !likely && !getConstantIntValue(found->rows))
      likely = found;
  }
  return likely;
}

std::optional<RowSplit> RowSplit::analyze(scf::ForOp loop, OpFoldResult batch) {
  RowSplit split(loop, batch);
  Effects effects = Effects::of(loop);
  auto isBatch = [&](OpFoldResult size) { return split.requireBatch(size); };
  auto visit = [&](Operation *op) {
    if (isMemoryEffectFree(op))
      return true;
    std::optional<RowOp> found = split.describe(op);
    if (found) {
      if (split.isFixed(found->rows) && !split.requireBatch(found->rows))
        return false;
      split.ops.push_back(*found);
    }
    // Every thread runs the other ops, so those may only see what none writes.
    return llvm::all_of(op->getOpOperands(), [&](OpOperand &operand) {
      Value view = operand.get();
      if (!isa<BaseMemRefType>(view.getType()) ||
          !effects.mayWrite(rootOf(view)))
        return true;
      std::optional<int64_t> axis =
          found ? found->axes[operand.getOperandNumber()] : std::nullopt;
      return axis && split.proof.claim(view, *axis, isBatch);
    });
  };
  WalkResult result =
      loop.walk([&](Operation *op) { return WalkResult(success(visit(op))); });
  if (result.wasInterrupted() || !split.proof.holdsIn(loop))
    return std::nullopt;
  return split;
}

Index RowSplit::buildMostShares(ImplicitLocOpBuilder &builder) const {
  Index rows(builder, batch), one(builder, 1);
  Value most = rows.max(one);
  for (Value size : batchSizes)
    most = arith::SelectOp::create(
        builder, arith::CmpIOp::create(builder, CmpIPredicate::eq, size, rows),
        most, one);
  return {builder, most};
}

bool RowSplit::sharesCacheLines() const {
  constexpr int64_t kBytesPerLine = 64;
  return llvm::any_of(proof.rootAxes, [](std::pair<Value, int64_t> entry) {
    auto type = cast<MemRefType>(entry.first.getType());
    int64_t stride = type.getStridesAndOffset().first[entry.second];
    return ShapedType::isStatic(stride) &&
           stride * elementBytes(type.getElementType()) % kBytesPerLine != 0;
  });
}

static void sliceOperands(ImplicitLocOpBuilder &builder, const RowOp &rowOp,
                          const Range &rows) {
  for (auto [operand, axis] :
       llvm::zip(rowOp.op->getOpOperands(), rowOp.axes)) {
    if (!axis)
      continue;
    SmallVector<OpFoldResult> sizes =
        memref::getMixedSizes(builder, builder.getLoc(), operand.get());
    SmallVector<OpFoldResult> offsets(sizes.size(), builder.getIndexAttr(0));
    SmallVector<OpFoldResult> strides(sizes.size(), builder.getIndexAttr(1));
    offsets[*axis] = rows.offset;
    sizes[*axis] = rows.size;
    strides[*axis] = rows.stride;
    operand.set(memref::SubViewOp::create(builder, operand.get(), offsets,
                                          sizes, strides));
  }
}

/// For an op over several steps' rows. It runs once for each step, or for each
/// of the thread's rows if those are fewer.
static void sliceEachPeriod(ImplicitLocOpBuilder &builder, const RowOp &rowOp,
                            Index begin, Index own, Index period) {
  Index rows(builder, rowOp.rows), zero(builder, 0), one(builder, 1);
  Index steps = rows.ceilDiv(period);
  Value byRow = arith::CmpIOp::create(builder, CmpIPredicate::slt, own, steps);
  auto choose = [&](Value ifByRow, Value ifByStep) {
    return Value(arith::SelectOp::create(builder, byRow, ifByRow, ifByStep));
  };
  buildLoop(builder, zero, choose(own, steps), 1, [&](Index turn) {
    Index first = begin + turn * choose(one, period);
    Index rest = (rows - first).max(zero);
    sliceOperands(builder, rowOp,
                  {Value(first), choose(rest.ceilDiv(period), rest.min(own)),
                   choose(period, one)});
    rowOp.op->remove();
    builder.insert(rowOp.op);
  });
}

void RowSplit::restrictTo(ImplicitLocOpBuilder &builder, Index share,
                          Index shares) {
  // A single share is one endless period, so it needs no size to be the batch.
  constexpr int64_t kEndless = int64_t{1} << 62;
  Value isWhole = arith::CmpIOp::create(builder, CmpIPredicate::eq, shares,
                                        Index(builder, 1));
  Index period(builder,
               builder.createOrFold<arith::SelectOp>(
                   isWhole, Index(builder, kEndless), Index(builder, batch)));
  Index begin = period * share / shares;
  Index own = period * (share + 1) / shares - begin;

  OpBuilder::InsertionGuard guard(builder);
  for (const RowOp &rowOp : ops) {
    builder.setInsertionPoint(rowOp.op);
    if (isFixed(rowOp.rows))
      sliceOperands(builder, rowOp,
                    {Value(begin), Value(own.min(Index(builder, rowOp.rows))),
                     builder.getIndexAttr(1)});
    else
      sliceEachPeriod(builder, rowOp, begin, own, period);
  }
}
