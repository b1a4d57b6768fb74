// Ops that combine the elements of an axis or a window.

#include "Lowering.h"

#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;
using namespace mlir::rnnx;

/// Combines into `result` the elements that the first of `inputs` reads.
static Value accumulate(Emitter &b, ArrayRef<Indexed> inputs, Indexed result,
                        int64_t loops, Combination combination) {
  Type element = typeOf(result.tensor).getElementType();
  result.tensor = b.fill(b.neutral(combination, element), result.tensor);
  return b.generic(inputs, result, loops, [&](ValueRange elements) {
    return b.combine(combination, elements.back(), elements.front());
  });
}

static Indexed whole(Emitter &b, Value tensor) {
  return {tensor, b.dims(typeOf(tensor).getRank())};
}

/// The reduced tensor, and how the loops over `input` address it.
static Indexed reduce(Emitter &b, Value input, ArrayRef<int64_t> axes,
                      Combination combination) {
  RankedTensorType type = typeOf(input);
  Indexed result;
  SmallVector<OpFoldResult> sizes;
  for (int64_t axis : llvm::seq(type.getRank())) {
    if (llvm::is_contained(axes, axis))
      continue;
    sizes.push_back(tensor::getMixedSize(b, b.getLoc(), input, axis));
    result.position.push_back(b.getAffineDimExpr(axis));
  }
  result.tensor = b.empty(sizes, type.getElementType());
  result.tensor =
      llvm::is_contained(type.getShape(), 0)
          ? b.fill(b.neutral(combination, type.getElementType()), result.tensor)
          : accumulate(b, whole(b, input), result, type.getRank(), combination);
  return result;
}

static Value lowerReduce(ReduceOp op, Emitter &b) {
  return reduce(b, op.getInput(), op.getAxes(),
                {op.getCombiner(), op.getIsUnsigned()})
      .tensor;
}

static Value lowerPool(PoolOp op, Emitter &b) {
  int64_t rank = op.getType().getRank();
  int64_t spatial = op.getWindow().size();
  // The window is never read: its shape gives the bounds of its loops.
  Indexed window = {
      b.empty(getAsIndexOpFoldResult(b.getContext(), op.getWindow()),
              op.getType().getElementType()),
      b.dims(spatial, rank)};
  Indexed input = whole(b, op.getInput());
  for (auto [at, stride, tap, dilation] :
       llvm::zip(llvm::drop_begin(input.position, rank - spatial),
                 op.getStrides(), window.position, op.getDilations()))
    at = at * stride + tap * dilation;
  return accumulate(b, {input, window}, whole(b, b.emptyResult()),
                    rank + spatial, {op.getCombiner()});
}

static Value lowerAdaptivePool(AdaptivePoolOp op, Emitter &b) {
  int64_t axis = op.getAxisAttr().getInt();
  Value length = b.size(op.getInput(), axis);
  Value count = op.getSize();
  RankedTensorType rowType =
      RankedTensorType::Builder(op.getInput().getType()).dropDim(axis);
  SmallVector<OpFoldResult> sizes = b.mixedSizes(op.getInput());
  sizes[axis] = b.getIndexAttr(1);
  SmallVector<OpFoldResult> offsets(sizes.size(), b.getIndexAttr(0));
  SmallVector<OpFoldResult> strides(sizes.size(), b.getIndexAttr(1));
  return b.loop(count, b.emptyResult(), [&](ValueRange at, Value result) {
    Value scaled = b.emit<arith::MulIOp>(at.front(), length);
    Value begin = b.emit<arith::DivUIOp>(scaled, count);
    Value roundedUp =
        b.emit<arith::AddIOp>(b.emit<arith::AddIOp>(scaled, length),
                              b.emit<arith::SubIOp>(count, b.index(1)));
    Value end = b.emit<arith::DivUIOp>(roundedUp, count);
    Value window = b.sliceAxis(op.getInput(), axis, begin,
                               b.emit<arith::SubIOp>(end, begin));
    Value row = ReduceOp::create(b, rowType, window, op.getCombiner(),
                                 ArrayRef<int64_t>(axis), false);
    offsets[axis] = at.front();
    return b.emit<tensor::InsertSliceOp>(row, result, offsets, sizes, strides);
  });
}

/// The lowest position that holds the best element: two plain reductions.
static Value lowerArgReduce(ArgReduceOp op, Emitter &b) {
  Value input = op.getInput();
  int64_t axis = op.getAxisAttr().getInt();
  Type i64 = b.getI64Type();
  Indexed best = reduce(b, input, axis, {op.getCombiner(), op.getIsUnsigned()});
  Value never = b.neutral({Combiner::Min}, i64);
  auto isBest = [&](Value element, Value target) {
    if (!isa<FloatType>(element.getType()))
      return b.emit<arith::CmpIOp>(arith::CmpIPredicate::eq, element, target);
    return b.emit<arith::OrIOp>(
        b.emit<arith::CmpFOp>(arith::CmpFPredicate::OEQ, element, target),
        b.emit<arith::CmpFOp>(arith::CmpFPredicate::UNO, element, element));
  };
  Value candidates =
      b.map({whole(b, input), best}, b.empty(b.mixedSizes(input), i64),
            [&](ValueRange elements) {
              Value position = b.emit<arith::IndexCastOp>(
                  i64, b.emit<linalg::IndexOp>(axis));
              return b.emit<arith::SelectOp>(isBest(elements[0], elements[1]),
                                             position, never);
            });
  return reduce(b, candidates, axis, {Combiner::Min}).tensor;
}

static Value lowerSoftmax(SoftmaxOp op, Emitter &b) {
  int64_t axis = op.getAxisAttr().getInt();
  Indexed input = whole(b, op.getInput());
  Indexed largest = reduce(b, input.tensor, axis, {Combiner::Max});
  Value powers =
      b.map({input, largest}, b.emptyResult(), [&](ValueRange elements) {
        return b.emit<math::ExpOp>(
            b.emit<arith::SubFOp>(elements[0], elements[1]));
      });
  Indexed total = reduce(b, powers, axis, {Combiner::Add});
  // The largest power is 1. Saying so shows that the total is not subnormal.
  auto atLeastOne = [&](Value sum) {
    return b.emit<arith::MaximumFOp>(
        sum, b.emit<arith::ConstantOp>(b.getOneAttr(sum.getType())));
  };
  total.tensor =
      b.map(whole(b, total.tensor),
            b.empty(b.mixedSizes(total.tensor), op.getType().getElementType()),
            [&](ValueRange elements) {
              Value sum = atLeastOne(elements[0]);
              if (op.getLog())
                return b.emit<math::LogOp>(sum);
              return b.emit<arith::DivFOp>(
                  b.emit<arith::ConstantOp>(b.getOneAttr(sum.getType())), sum);
            });
  if (!op.getLog())
    return b.map({whole(b, powers), total}, b.emptyResult(),
                 [&](ValueRange elements) {
                   return b.emit<arith::MulFOp>(elements[0], elements[1]);
                 });
  return b.map(
      {input, largest, total}, b.emptyResult(), [&](ValueRange elements) {
        return b.emit<arith::SubFOp>(
            b.emit<arith::SubFOp>(elements[0], elements[1]), elements[2]);
      });
}

void rnnx::populateReductionLowerings(RewritePatternSet &patterns) {
  addLowering(patterns, lowerReduce);
  addLowering(patterns, lowerPool);
  addLowering(patterns, lowerAdaptivePool);
  addLowering(patterns, lowerArgReduce);
  addLowering(patterns, lowerSoftmax);
}
