#include "StepBlocks.h"

#include "Analysis/Steps.h"
#include "Matrices.h"
#include "Support/Index.h"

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

namespace {
/// The rows of a sequence, and the block of their products that a loop carries.
struct Blocks {
  Value matrix;
  const Panels &panels;
  Index steps;
  Index rowsPerStep;
  Index stepsPerBlock;
};
} // namespace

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
                             int64_t axis, const Blocks &blocks,
                             ImplicitLocOpBuilder &builder) {
  Value empty = blocks.panels.createOutput(
      builder, (blocks.stepsPerBlock * blocks.rowsPerStep).folded());
  // A block that starts past the end holds no step, so the first trip fills it.
  carryMore(rewriter, step.loop, {empty, blocks.steps});
  tensor::ExtractSliceOp slice = step.slice;
  ValueRange carried = slice->getBlock()->getArguments().take_back(2);

  builder.setInsertionPoint(slice);
  Index position(builder, slice.getDynamicOffset(axis));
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
  auto typeWith = [&](int64_t last) {
    auto shape = llvm::to_vector(slice.getType().getShape());
    shape.back() = last;
    return slice.getType().clone(shape);
  };
  Value rows = tensor::ExtractSliceOp::create(builder, typeWith(depth),
                                              sequence, slice.getMixedOffsets(),
                                              sizes, slice.getMixedStrides());
  sizes = tensor::getMixedSizes(builder, slice.getLoc(), rows);
  sizes.pop_back();
  rows = flattenToMatrix(builder, rows, static_cast<int64_t>(sizes.size()));
  OpFoldResult count = tensor::getMixedSize(builder, slice.getLoc(), rows, 0);
  Value padded = unflattenRows(
      builder,
      panels.multiply(builder, rows, panels.createOutput(builder, count)),
      sizes);
  sizes.push_back(builder.getIndexAttr(columns));
  SmallVector<OpFoldResult> zeros(sizes.size(), builder.getIndexAttr(0));
  SmallVector<OpFoldResult> ones(sizes.size(), builder.getIndexAttr(1));
  return builder.createOrFold<tensor::CastOp>(
      typeWith(columns),
      tensor::ExtractSliceOp::create(builder, padded, zeros, sizes, ones));
}

/// The product of `sequence` with the weights, cut as `step` cuts.
static Value productAtStep(RewriterBase &rewriter, Location loc, Step step,
                           int64_t axis, Value sequence, const Panels &panels,
                           int64_t columns) {
  bool isScarce = panels.target().getScarceMemory();
  if (isScarce || (panels.vectorsOfWeights() <= kMostHiddenWork &&
                   step.slice.getType().getRank() == 2)) {
    remarkDeclined(Choice::Hoist, loc, "the product runs on each step",
                   isScarce
                       ? "the target has little memory"
                       : "it is small enough to hide behind the step before");
    return productOfStep(step.slice, sequence, panels, columns);
  }
  int64_t blockRows =
      isa<scf::ForOp>(*step.loop) ? kRowsPerBlock : kRowsPerUncertainBlock;
  remarkTaken(Choice::Hoist, loc,
              "the product is taken for about " + Twine(blockRows) +
                  " rows of the sequence at a time");
  ImplicitLocOpBuilder builder(step.slice.getLoc(), step.loop);
  sequence = makeTimeMajor(builder, sequence, axis);
  SmallVector<OpFoldResult> rowSizes =
      tensor::getMixedSizes(builder, builder.getLoc(), sequence);
  rowSizes.pop_back();
  Index steps(builder, rowSizes.front()), one(builder, 1), rowsPerStep = one;
  for (OpFoldResult size : llvm::drop_begin(rowSizes))
    rowsPerStep = rowsPerStep * Index(builder, size);
  // Blocks of equal length, so that the last one is not a sliver.
  Index longest = Index(builder, blockRows).ceilDiv(rowsPerStep.max(one));
  Index stepsPerBlock = steps.ceilDiv(steps.ceilDiv(longest).max(one));
  Blocks blocks{
      flattenToMatrix(builder, sequence, static_cast<int64_t>(rowSizes.size())),
      panels, steps, rowsPerStep, stepsPerBlock};

  ValueRange current = carryBlock(rewriter, step, axis, blocks, builder);
  rowSizes.front() = stepsPerBlock.folded();
  Value block = unflattenRows(builder, current[0], rowSizes);
  auto offsets = moveToFront<OpFoldResult>(step.slice.getMixedOffsets(), axis);
  auto sizes = moveToFront<OpFoldResult>(step.slice.getMixedSizes(), axis);
  auto strides = moveToFront<OpFoldResult>(step.slice.getMixedStrides(), axis);
  offsets.front() = (Index(builder, offsets.front()) - current[1]).folded();
  sizes.back() = builder.getIndexAttr(columns);
  auto shape = llvm::to_vector(step.slice.getType().getShape());
  shape.back() = columns;
  return tensor::ExtractSliceOp::create(builder,
                                        step.slice.getType().clone(shape),
                                        block, offsets, sizes, strides);
}

std::optional<Declined> rnnexport::computeInStepBlocks(RewriterBase &rewriter,
                                                       Contraction &contraction,
                                                       const Panels &panels) {
  Operation *op = contraction.op;
  if (StringRef reason = contraction.whyNotHoistable(); !reason.empty())
    return Declined{reason};
  auto multiply = [&](Step step, int64_t axis, Value sequence) {
    return productAtStep(rewriter, op->getLoc(), step, axis, sequence, panels,
                         contraction.columns());
  };
  Value data = contraction.data->get();
  OrDeclined<Step> step =
      Step::match(op->hasOneUse() ? *op->user_begin() : nullptr);
  if (std::optional<int64_t> axis = step ? step->timeAxis() : std::nullopt;
      axis && step->loop->getBlock() == op->getBlock()) {
    rewriter.replaceOp(step->slice, multiply(*step, *axis, data));
    rewriter.eraseOp(op);
    return std::nullopt;
  }
  step = contraction.inputStep();
  if (!step)
    return Declined{step.reason};
  std::optional<int64_t> axis = step->timeAxis();
  if (!axis)
    return Declined{"the loop does not take the steps one by one, in order"};
  Value product = multiply(*step, *axis, step->slice.getSource());
  rewriter.setInsertionPoint(op);
  rewriter.replaceOp(op,
                     rewriter.createOrFold<tensor::CastOp>(
                         op->getLoc(), op->getResult(0).getType(), product));
  return std::nullopt;
}
