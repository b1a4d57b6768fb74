// Matrix products and convolutions. Each becomes one multiply-add generic that
// reads its weights directly, which is what weight packing looks for.

#include "Lowering.h"

using namespace mlir;
using namespace mlir::rnnx;

/// Sums `data * weights` into `result`, which starts as the bias or as zero.
static Value contract(Emitter &b, const Indexed &data, const Indexed &weights,
                      const Indexed &bias, Value result, int64_t loops) {
  RankedTensorType type = typeOf(result);
  Value start =
      bias.tensor
          ? b.copy(bias, result)
          : b.fill(b.neutral({Combiner::Add}, type.getElementType()), result);
  if (llvm::is_contained(typeOf(weights.tensor).getShape(), 0))
    return start;
  return b.generic({data, weights}, {start, b.dims(type.getRank())}, loops,
                   [&](ValueRange elements) {
                     Value product =
                         b.combine({Combiner::Mul}, elements[0], elements[1]);
                     return b.combine({Combiner::Add}, elements[2], product);
                   });
}

static Value lowerMatmul(MatmulOp op, Emitter &b) {
  int64_t rank = op.getType().getRank();
  AffineExpr column = b.getAffineDimExpr(rank - 1);
  AffineExpr depth = b.getAffineDimExpr(rank);
  Indexed lhs = {op.getLhs(), b.dims(rank - 1)};
  lhs.position.push_back(depth);
  Indexed rhs = {op.getRhs(), b.dims(op.getRhs().getType().getRank() - 2)};
  if (op.getTransposeRhs())
    rhs.position.append({column, depth});
  else
    rhs.position.append({depth, column});
  return contract(b, lhs, rhs, {op.getBias(), {column}}, b.emptyResult(),
                  rank + 1);
}

/// The loops are batch, [group], filter, positions, [channel], taps. There is
/// no group loop for one group, and a depthwise convolution has neither.
static Value lowerConv(ConvOp op, Emitter &b) {
  ArrayRef<int64_t> shape = op.getWeights().getType().getShape();
  int64_t groups = op.getGroupsAttr().getInt();
  int64_t filters = shape[0];
  int64_t spatial = op.getStrides().size();
  bool isDepthwise = groups > 1 && groups == filters && shape[1] == 1;
  bool isGrouped = groups > 1 && !isDepthwise;
  int64_t parallel = (isGrouped ? 3 : 2) + spatial;
  int64_t firstTap = parallel + (isDepthwise ? 0 : 1);
  SmallVector<AffineExpr> filter = b.dims(isGrouped ? 2 : 1, 1);

  Indexed input = {b.withStaticAxis(op.getInput(), 1, shape[1] * groups),
                   b.dims(groups > 1 ? 2 : 1)};
  Indexed weights = {op.getWeights(), filter};
  Indexed bias = {op.getBias(), filter};
  SmallVector<OpFoldResult> sizes = b.resultSizes();
  sizes[1] = b.getIndexAttr(isGrouped ? filters / groups : filters);
  if (isGrouped) {
    sizes.insert(sizes.begin() + 1, b.getIndexAttr(groups));
    input.tensor = b.splitAxis(input.tensor, 1, groups);
    weights.tensor = b.splitAxis(weights.tensor, 0, groups);
    if (bias.tensor)
      bias.tensor =
          b.splitAxis(b.withStaticAxis(bias.tensor, 0, filters), 0, groups);
  }
  if (isDepthwise) {
    weights.tensor = b.mergeAxes(weights.tensor, 0);
  } else {
    input.position.push_back(b.getAffineDimExpr(parallel));
    weights.position.push_back(b.getAffineDimExpr(parallel));
  }
  for (auto [at, stride, tap, dilation] :
       llvm::zip(b.dims(spatial, parallel - spatial), op.getStrides(),
                 b.dims(spatial, firstTap), op.getDilations())) {
    input.position.push_back(at * stride + tap * dilation);
    weights.position.push_back(tap);
  }
  Value result = contract(b, input, weights, bias,
                          b.empty(sizes, op.getType().getElementType()),
                          firstTap + spatial);
  return isGrouped ? b.mergeAxes(result, 1) : result;
}

void rnnx::populateProductLowerings(RewritePatternSet &patterns) {
  addLowering(patterns, lowerMatmul);
  addLowering(patterns, lowerConv);
}
