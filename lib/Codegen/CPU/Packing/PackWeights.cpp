#include "Choice.h"
#include "Codegen/CPU/Passes.h"
#include "Dialect/Abi/IR/Abi.h"
#include "Matrices.h"
#include "Panels.h"
#include "StepBlocks.h"
#include "Support/Builders.h"
#include "Support/Remarks.h"
#include "Support/Walks.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace mlir::rnnexport {
#define GEN_PASS_DEF_PACKWEIGHTS
#include "Codegen/CPU/Passes.h.inc"
} // namespace mlir::rnnexport

using namespace mlir;
using namespace mlir::rnnexport;

/// The elementwise sum of the inputs, each read through its map.
static Value sumInto(ImplicitLocOpBuilder &builder, ValueRange inputs,
                     ArrayRef<AffineMap> maps, ArrayRef<OpFoldResult> sizes) {
  Value empty = tensor::EmptyOp::create(builder, sizes,
                                        getElementTypeOrSelf(inputs.front()));
  return buildElementwise(
      builder, inputs, maps, empty, [&](ValueRange elements) {
        Value sum = elements.front();
        for (Value element : elements.drop_front())
          sum = arith::AddFOp::create(builder, sum, element);
        return sum;
      });
}

static AffineMap selectLoops(Contraction &contraction,
                             ArrayRef<unsigned> rest) {
  auto loops = llvm::to_vector(contraction.rowLoops);
  llvm::append_range(loops, rest);
  return AffineMap::getMultiDimMapWithTargets(
      contraction.op.getNumLoops(), loops, contraction.op->getContext());
}

/// From [rowLoops..., depthLoops...] to an element of the data.
static AffineMap windowsOf(Contraction &contraction) {
  return contraction.op.getMatchingIndexingMap(contraction.data)
      .compose(inverseAndBroadcastProjectedPermutation(
          selectLoops(contraction, contraction.depthLoops)));
}

static SmallVector<int64_t> depthSizesOf(Contraction &contraction) {
  SmallVector<int64_t> sizes = contraction.op.getStaticLoopRanges();
  return llvm::map_to_vector(contraction.depthLoops,
                             [&](unsigned loop) { return sizes[loop]; });
}

/// The data as [rowLoops..., depthLoops...].
static Value gatherRows(ImplicitLocOpBuilder &builder, Contraction &contraction,
                        SmallVector<OpFoldResult> sizes) {
  if (contraction.hasPlainRows())
    return contraction.data->get();
  for (int64_t size : depthSizesOf(contraction))
    sizes.push_back(builder.getIndexAttr(size));
  return sumInto(builder, contraction.data->get(), {windowsOf(contraction)},
                 sizes);
}

static Value multiplyMatrix(ImplicitLocOpBuilder &builder,
                            Contraction &contraction, const Panels &panels,
                            const SmallVector<OpFoldResult> &sizes) {
  Value rows =
      flattenToMatrix(builder, gatherRows(builder, contraction, sizes),
                      static_cast<int64_t>(contraction.rowLoops.size()));
  Index rowCount(builder, 1);
  for (OpFoldResult size : sizes)
    rowCount = rowCount * Index(builder, size);
  Value product = panels.multiply(
      builder, rows, panels.createOutput(builder, rowCount.folded()));
  return unflattenRows(builder, product, sizes);
}

static Value multiplyInPlace(ImplicitLocOpBuilder &builder,
                             Contraction &contraction, const Panels &panels,
                             ArrayRef<OpFoldResult> sizes) {
  auto product = panels
                     .multiply(builder, contraction.data->get(),
                               panels.createOutput(builder, sizes))
                     .getDefiningOp<rnncpu::ProductOp>();
  product.setWindows(windowsOf(contraction));
  product.setDepth(depthSizesOf(contraction));
  product.setSkipsZeros(false);
  return product.getResult();
}

/// The product, as [rowLoops..., columnLoop].
static Value multiply(ImplicitLocOpBuilder &builder, Contraction &contraction,
                      const Panels &panels, SmallVector<OpFoldResult> sizes) {
  Value padded = contraction.hasPlainRows() || !panels.readsInPlace(contraction)
                     ? multiplyMatrix(builder, contraction, panels, sizes)
                     : multiplyInPlace(builder, contraction, panels, sizes);
  sizes.push_back(builder.getIndexAttr(contraction.columns()));
  SmallVector<OpFoldResult> zeros(sizes.size(), builder.getIndexAttr(0));
  SmallVector<OpFoldResult> ones(sizes.size(), builder.getIndexAttr(1));
  return tensor::ExtractSliceOp::create(builder, padded, zeros, sizes, ones);
}

/// The outermost loop that would repeat the op on the same data, or the op.
static Operation *outermostRepeat(Contraction &contraction) {
  Operation *place = contraction.op;
  for (;;) {
    auto loop = dyn_cast<LoopLikeOpInterface>(place->getParentOp());
    if (!loop || !loop.isDefinedOutsideOfLoop(contraction.data->get()))
      return place;
    place = loop;
  }
}

/// Takes its sizes from the data alone, so it is safe ahead of the assertions
/// in a loop, and ahead of a loop that makes no trip.
static Value multiplyPlainly(Contraction &contraction, const Panels &panels) {
  ImplicitLocOpBuilder builder(contraction.op.getLoc(),
                               outermostRepeat(contraction));
  SmallVector<OpFoldResult> sizes =
      tensor::getMixedSizes(builder, builder.getLoc(), contraction.data->get());
  sizes.truncate(contraction.rowLoops.size());
  return builder.createOrFold<tensor::CastOp>(
      contraction.op->getResult(0).getType(),
      multiply(builder, contraction, panels, sizes));
}

static void remarkPlace(Contraction &contraction, StringRef whyNoBlocks) {
  if (contraction.hasPlainRows() && contraction.hasPlainResult() &&
      outermostRepeat(contraction) != contraction.op)
    remarkTaken(Choice::Hoist, contraction.op.getLoc(),
                "the product is taken once, before the loop");
  else
    remarkStaysInLoop(contraction, whyNoBlocks);
}

static void replaceByProduct(RewriterBase &rewriter, Contraction &contraction,
                             const Panels &panels) {
  linalg::LinalgOp op = contraction.op;
  if (contraction.hasPlainRows() && contraction.hasPlainResult())
    return rewriter.replaceOp(op, multiplyPlainly(contraction, panels));

  ImplicitLocOpBuilder builder(op.getLoc(), op);
  OpOperand *init = op.getDpsInitOperand(0);
  SmallVector<OpFoldResult> resultSizes =
      tensor::getMixedSizes(builder, op.getLoc(), init->get());
  AffineMap resultToProduct =
      selectLoops(contraction, contraction.columnLoop)
          .compose(inverseAndBroadcastProjectedPermutation(
              op.getMatchingIndexingMap(init)));
  auto rowSizes =
      applyPermutationMap<OpFoldResult>(resultToProduct, resultSizes);
  rowSizes.pop_back();

  Value result = multiply(builder, contraction, panels, rowSizes);
  if (!contraction.bias)
    result = sumInto(
        builder, {result, init->get()},
        {resultToProduct, builder.getMultiDimIdentityMap(resultSizes.size())},
        resultSizes);
  else if (!contraction.hasPlainResult())
    result = sumInto(builder, result, {resultToProduct}, resultSizes);
  rewriter.replaceOp(
      op, builder.createOrFold<tensor::CastOp>(init->get().getType(), result));
}

namespace {
struct PackWeights : rnnexport::impl::PackWeightsBase<PackWeights> {
  void runOnOperation() override {
    rnnabi::TargetAttr target = rnnabi::requireTarget(getOperation());
    if (!target)
      return signalPassFailure();
    IRRewriter rewriter(&getContext());
    for (linalg::LinalgOp op : collectOps<linalg::LinalgOp>(getOperation())) {
      if (!isProduct(op))
        continue;
      OrDeclined<Contraction> contraction = matchPackedProduct(op, target);
      if (!contraction) {
        remarkDeclined(Choice::Pack, op.getLoc(), "the product is not packed",
                       contraction.reason);
        continue;
      }
      rewriter.setInsertionPointToStart(
          &op->getParentOfType<func::FuncOp>().front());
      Panels panels(rewriter, *contraction, target);
      if (auto declined = computeInStepBlocks(rewriter, *contraction, panels)) {
        remarkPlace(*contraction, declined->reason);
        replaceByProduct(rewriter, *contraction, panels);
      }
    }
  }
};
} // namespace
