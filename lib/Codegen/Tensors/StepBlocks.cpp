#include "StepBlocks.h"

#include "../Counters.h"
#include "../Support.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::rnnexport;

/// Enough rows that reading the weights once per block costs little.
static constexpr int64_t kRowsPerBlock = 96;
/// A loop that may end early wastes the rest of its last block.
static constexpr int64_t kRowsPerUncertainBlock = 24;
/// A product of up to this many vectors needs no block. It runs while its step
/// waits for the activations of the step before.
static constexpr int64_t kMostHiddenWork = 16;

/// Whether a position moves in step with the loop's counter. Every answer gives
/// right results; a position that jumps about would refill the block each time.
static bool followsCounter(Value position, Block *body) {
  auto loop = cast<LoopLikeOpInterface>(body->getParentOp());
  if (llvm::is_contained(countersOf(body), position))
    return true;
  Operation *op = position.getDefiningOp();
  if (!op || !loop->isAncestor(op) ||
      !isa<arith::AddIOp, arith::SubIOp, arith::IndexCastOp, arith::SelectOp,
           arith::CmpIOp>(op))
    return false;
  auto moving = llvm::make_filter_range(op->getOperands(), [&](Value operand) {
    return !loop.isDefinedOutsideOfLoop(operand);
  });
  return !moving.empty() && llvm::all_of(moving, [&](Value operand) {
    return followsCounter(operand, body);
  });
}

namespace {
/// A slice by which a loop's body takes one step of a tensor from outside.
struct Step {
  tensor::ExtractSliceOp slice;
  LoopLikeOpInterface loop;
  int64_t axis = 0;

  LogicalResult match(Operation *op);
};

/// The rows of a sequence, and the block of their products that a loop carries.
struct Blocks {
  Value matrix;
  const Panels &panels;
  Index steps;
  Index rowsPerStep;
  Index stepsPerBlock;
};
} // namespace

LogicalResult Step::match(Operation *op) {
  slice = dyn_cast_or_null<tensor::ExtractSliceOp>(op);
  loop = slice ? dyn_cast<LoopLikeOpInterface>(slice->getParentOp()) : nullptr;
  if (!loop || !loop.isDefinedOutsideOfLoop(slice.getSource()))
    return failure();
  llvm::SmallBitVector dropped = slice.getDroppedDims();
  int64_t last = slice.getSourceType().getRank() - 1;
  if (dropped[last] ||
      slice.getStaticSizes()[last] != slice.getSourceType().getDimSize(last))
    return failure();
  for (axis = 0; axis < last; ++axis)
    if (slice.isDynamicOffset(axis) && slice.getStaticSizes()[axis] == 1 &&
        (axis == 0 || dropped[axis]) &&
        followsCounter(slice.getDynamicOffset(axis), slice->getBlock()))
      return success();
  return failure();
}

template <typename T>
static SmallVector<T> moveToFront(SmallVector<T> items, int64_t position) {
  std::rotate(items.begin(), items.begin() + position,
              items.begin() + position + 1);
  return items;
}

static Value makeTimeMajor(ImplicitLocOpBuilder &builder, Value sequence,
                           int64_t axis) {
  if (axis == 0)
    return sequence;
  auto type = cast<ShapedType>(sequence.getType());
  Value empty = tensor::EmptyOp::create(
      builder,
      moveToFront(tensor::getMixedSizes(builder, builder.getLoc(), sequence),
                  axis),
      type.getElementType());
  auto order = moveToFront(llvm::to_vector(llvm::seq(type.getRank())), axis);
  return linalg::TransposeOp::create(builder, sequence, empty, order)
      ->getResult(0);
}

/// Computes the block that holds `position`. Returns it, and its first step.
static SmallVector<Value> refill(ImplicitLocOpBuilder &builder,
                                 const Blocks &blocks, Value block,
                                 Index position) {
  Index first = position / blocks.stepsPerBlock * blocks.stepsPerBlock;
  Index rows =
      (blocks.steps - first).min(blocks.stepsPerBlock) * blocks.rowsPerStep;
  OpFoldResult zero = builder.getIndexAttr(0), one = builder.getIndexAttr(1);
  auto rowsOf = [&](Value matrix, OpFoldResult start) {
    int64_t columns = cast<ShapedType>(matrix.getType()).getDimSize(1);
    return tensor::ExtractSliceOp::create(
        builder, matrix, {start, zero},
        {rows.folded(), builder.getIndexAttr(columns)}, {one, one});
  };
  Value input = rowsOf(blocks.matrix, (first * blocks.rowsPerStep).folded());
  tensor::ExtractSliceOp out = rowsOf(block, zero);
  Value product = blocks.panels.multiply(builder, input, out);
  Value filled = tensor::InsertSliceOp::create(
      builder, product, block, out.getMixedOffsets(), out.getMixedSizes(),
      out.getMixedStrides());
  return {filled, first};
}

/// Makes a loop carry more values, which it hands on unchanged.
static void carryMore(RewriterBase &rewriter, LoopLikeOpInterface loop,
                      ValueRange inits) {
  auto original = dyn_cast<scf::WhileOp>(*loop);
  if (!original) {
    (void)loop.replaceWithAdditionalIterOperands(rewriter, inits, false);
    return;
  }
  auto types = llvm::to_vector(original.getResultTypes());
  llvm::append_range(types, inits.getTypes());
  rewriter.setInsertionPoint(original);
  auto wider =
      scf::WhileOp::create(rewriter, loop.getLoc(), types, original.getInits());
  wider.getInitsMutable().append(inits);
  for (auto [region, source] :
       llvm::zip(wider->getRegions(), original->getRegions())) {
    region.takeBody(source);
    Operation *end = region.front().getTerminator();
    for (Value init : inits)
      end->insertOperands(end->getNumOperands(),
                          region.addArgument(init.getType(), init.getLoc()));
  }
  rewriter.replaceOp(original, wider.getResults().drop_back(inits.size()));
}

/// Makes the loop carry a block and its first step, and keep both current.
/// Returns them, as they are at `step`.
static ValueRange carryBlock(RewriterBase &rewriter, const Step &step,
                             const Blocks &blocks,
                             ImplicitLocOpBuilder &builder) {
  Value empty = blocks.panels.createOutput(
      builder, (blocks.stepsPerBlock * blocks.rowsPerStep).folded());
  // A block that starts past the end holds no step, so the first trip fills it.
  carryMore(rewriter, step.loop, {empty, blocks.steps});
  tensor::ExtractSliceOp slice = step.slice;
  ValueRange carried = slice->getBlock()->getArguments().take_back(2);

  builder.setInsertionPoint(slice);
  Index position(builder, slice.getDynamicOffset(step.axis));
  Value isHeld =
      arith::CmpIOp::create(builder, arith::CmpIPredicate::ult,
                            position - carried[1], blocks.stepsPerBlock);
  auto current = scf::IfOp::create(builder, carried.getTypes(), isHeld, true);
  builder.setInsertionPointToStart(current.thenBlock());
  scf::YieldOp::create(builder, carried);
  builder.setInsertionPointToStart(current.elseBlock());
  scf::YieldOp::create(builder, refill(builder, blocks, carried[0], position));
  builder.setInsertionPointAfter(current);

  Operation *yield = slice->getBlock()->getTerminator();
  yield->setOperands(yield->getNumOperands() - 2, 2, current.getResults());
  return current.getResults();
}

/// Cuts the matrix of one step from `sequence`, and multiplies just that.
static Value productOfStep(tensor::ExtractSliceOp slice, Value sequence,
                           const Panels &panels, int64_t columns) {
  ImplicitLocOpBuilder builder(slice.getLoc(), slice);
  int64_t depth = cast<ShapedType>(sequence.getType()).getShape().back();
  SmallVector<OpFoldResult> sizes = slice.getMixedSizes();
  sizes.back() = builder.getIndexAttr(depth);
  Value rows = tensor::ExtractSliceOp::create(
      builder, slice.getType().clone({slice.getType().getDimSize(0), depth}),
      sequence, slice.getMixedOffsets(), sizes, slice.getMixedStrides());
  OpFoldResult count = tensor::getMixedSize(builder, slice.getLoc(), rows, 0);
  OpFoldResult zero = builder.getIndexAttr(0), one = builder.getIndexAttr(1);
  Value product = tensor::ExtractSliceOp::create(
      builder,
      panels.multiply(builder, rows, panels.createOutput(builder, count)),
      {zero, zero}, {count, builder.getIndexAttr(columns)}, {one, one});
  return builder.createOrFold<tensor::CastOp>(
      slice.getType().clone({slice.getType().getDimSize(0), columns}), product);
}

/// The product of `sequence` with the weights, cut as `step` cuts.
static Value productAtStep(RewriterBase &rewriter, Step step, Value sequence,
                           const Panels &panels, int64_t columns) {
  if (panels.vectorsOfWeights() <= kMostHiddenWork &&
      step.slice.getType().getRank() == 2)
    return productOfStep(step.slice, sequence, panels, columns);
  ImplicitLocOpBuilder builder(step.slice.getLoc(), step.loop);
  sequence = makeTimeMajor(builder, sequence, step.axis);
  SmallVector<OpFoldResult> rowSizes =
      tensor::getMixedSizes(builder, builder.getLoc(), sequence);
  rowSizes.pop_back();
  Index steps(builder, rowSizes.front()), one(builder, 1), rowsPerStep = one;
  for (OpFoldResult size : llvm::drop_begin(rowSizes))
    rowsPerStep = rowsPerStep * Index(builder, size);
  // Blocks of equal length, so that the last one is not a sliver.
  Index longest =
      Index(builder, isa<scf::ForOp>(*step.loop) ? kRowsPerBlock
                                                 : kRowsPerUncertainBlock)
          .ceilDiv(rowsPerStep.max(one));
  Index stepsPerBlock = steps.ceilDiv(steps.ceilDiv(longest).max(one));
  Blocks blocks{
      flattenToMatrix(builder, sequence, static_cast<int64_t>(rowSizes.size())),
      panels, steps, rowsPerStep, stepsPerBlock};

  ValueRange current = carryBlock(rewriter, step, blocks, builder);
  rowSizes.front() = stepsPerBlock.folded();
  Value block = unflattenRows(builder, current[0], rowSizes);
  auto offsets =
      moveToFront<OpFoldResult>(step.slice.getMixedOffsets(), step.axis);
  auto sizes = moveToFront<OpFoldResult>(step.slice.getMixedSizes(), step.axis);
  auto strides =
      moveToFront<OpFoldResult>(step.slice.getMixedStrides(), step.axis);
  offsets.front() = (Index(builder, offsets.front()) - current[1]).folded();
  sizes.back() = builder.getIndexAttr(columns);
  auto shape = llvm::to_vector(step.slice.getType().getShape());
  shape.back() = columns;
  return tensor::ExtractSliceOp::create(builder,
                                        step.slice.getType().clone(shape),
                                        block, offsets, sizes, strides);
}

LogicalResult rnnexport::computeInStepBlocks(RewriterBase &rewriter,
                                             Contraction &contraction,
                                             const Panels &panels) {
  if (!contraction.hasPlainRows() || !contraction.hasPlainResult() ||
      contraction.depthLoops.size() != 1)
    return failure();
  Operation *op = contraction.op;
  Value data = contraction.data->get();
  Step step;
  if (op->hasOneUse() && succeeded(step.match(*op->user_begin())) &&
      step.loop->getBlock() == op->getBlock()) {
    rewriter.replaceOp(step.slice, productAtStep(rewriter, step, data, panels,
                                                 contraction.columns()));
    rewriter.eraseOp(op);
    return success();
  }
  if (succeeded(step.match(data.getDefiningOp())) &&
      step.slice->getBlock() == op->getBlock()) {
    Value product = productAtStep(rewriter, step, step.slice.getSource(),
                                  panels, contraction.columns());
    rewriter.setInsertionPoint(op);
    rewriter.replaceOp(op,
                       rewriter.createOrFold<tensor::CastOp>(
                           op->getLoc(), op->getResult(0).getType(), product));
    return success();
  }
  return failure();
}
