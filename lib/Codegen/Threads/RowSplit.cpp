#include "RowSplit.h"

#include "../Buffers/Footprint.h"
#include "rnnexport/Codegen/RNNCpu.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace mlir::rnnexport;
using arith::CmpIPredicate;

static int64_t axisBeforeDropping(memref::SubViewOp view, int64_t axis) {
  llvm::SmallBitVector kept = view.getDroppedDims().flip();
  return *std::next(kept.set_bits_begin(), axis);
}

OpFoldResult rnnexport::statedSize(Value buffer, int64_t axis) {
  auto type = cast<MemRefType>(buffer.getType());
  if (!type.isDynamicDim(axis))
    return Builder(type.getContext()).getIndexAttr(type.getDimSize(axis));
  Operation *op = buffer.getDefiningOp();
  if (isa_and_nonnull<memref::AllocOp, rnncpu::ResultBufferOp>(op))
    return op->getOperand(type.getDynamicDimIndex(axis));
  if (auto expand = dyn_cast_or_null<memref::ExpandShapeOp>(op))
    return expand.getMixedOutputShape()[axis];
  if (auto view = dyn_cast_or_null<memref::SubViewOp>(op))
    return view.getMixedSizes()[axisBeforeDropping(view, axis)];
  if (auto cast = dyn_cast_or_null<memref::CastOp>(op))
    return statedSize(cast.getSource(), axis);
  return nullptr;
}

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

bool RowSplit::requireMultiple(OpFoldResult offset) {
  if (isZeroInteger(offset))
    return true;
  auto value = dyn_cast<Value>(offset);
  auto product = value ? value.getDefiningOp<arith::MulIOp>() : nullptr;
  return product && requireBatch(product.getRhs());
}

/// The axis of a view's source whose positions equal those along `axis`, modulo
/// the batch.
std::optional<int64_t> RowSplit::sourceAxis(Operation *view, int64_t axis) {
  if (isa<memref::CastOp>(view))
    return axis;
  if (auto slice = dyn_cast<memref::SubViewOp>(view)) {
    axis = axisBeforeDropping(slice, axis);
    if (isOneInteger(slice.getMixedStrides()[axis]) &&
        requireMultiple(slice.getMixedOffsets()[axis]))
      return axis;
    return std::nullopt;
  }

  // Of the axes that a reshape joins, the rows have to be the last.
  auto lastOfGroup = [&](Value split,
                         ArrayRef<int64_t> group) -> std::optional<int64_t> {
    auto axes = llvm::filter_to_vector(group, [&](int64_t each) {
      return cast<MemRefType>(split.getType()).getDimSize(each) != 1;
    });
    if (axes.empty() ||
        (axes.size() > 1 && !requireBatch(statedSize(split, axes.back()))))
      return std::nullopt;
    return axes.back();
  };
  if (auto collapse = dyn_cast<memref::CollapseShapeOp>(view))
    return lastOfGroup(collapse.getSrc(),
                       collapse.getReassociationIndices()[axis]);
  if (auto expand = dyn_cast<memref::ExpandShapeOp>(view))
    for (auto [joined, group] :
         llvm::enumerate(expand.getReassociationIndices()))
      if (llvm::is_contained(group, axis) && lastOfGroup(expand, group) == axis)
        return joined;
  return std::nullopt;
}

/// Whether rows along this axis agree with every other use of the buffer.
bool RowSplit::claim(Value view, std::optional<int64_t> axis) {
  Value root = rootBuffer(view);
  for (; axis && view != root; view = view.getDefiningOp()->getOperand(0))
    axis = sourceAxis(view.getDefiningOp(), *axis);
  return axis && rowAxisOfRoot.try_emplace(root, *axis).first->second == *axis;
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

std::optional<RowOp> RowSplit::describe(Operation *op) const {
  if (auto product = dyn_cast<rnncpu::ProductOp>(op)) {
    RowOp found{op, statedSize(product.getOut(), 0), {}};
    found.axes.assign(op->getNumOperands(), 0);
    found.axes[product.getPanelsMutable().getOperandNumber()].reset();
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
  Footprint footprint(loop);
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
      return !footprint.writes(operand.get()) ||
             (found && split.claim(operand.get(),
                                   found->axes[operand.getOperandNumber()]));
    });
  };
  WalkResult result =
      loop.walk([&](Operation *op) { return WalkResult(success(visit(op))); });
  if (result.wasInterrupted() || !footprint.isKnown())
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
  constexpr int64_t kBitsPerLine = 512;
  return llvm::any_of(rowAxisOfRoot, [](std::pair<Value, int64_t> entry) {
    auto type = cast<MemRefType>(entry.first.getType());
    int64_t stride = type.getStridesAndOffset().first[entry.second];
    Type element = type.getElementType();
    int64_t bits = element.isIndex() ? 64 : element.getIntOrFloatBitWidth();
    return ShapedType::isStatic(stride) && stride * bits % kBitsPerLine != 0;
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
