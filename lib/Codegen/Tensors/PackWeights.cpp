#include "../Support.h"
#include "Contraction.h"
#include "StepBlocks.h"
#include "rnnexport/Codegen/Passes.h"
#include "rnnexport/Codegen/RNNCpu.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace mlir::rnnexport {
#define GEN_PASS_DEF_PACKWEIGHTS
#include "rnnexport/Codegen/Passes.h.inc"
} // namespace mlir::rnnexport

using namespace mlir;
using namespace mlir::rnnexport;

/// A few long columns are better served by dot products along them, since they
/// would leave most of a panel empty.
static bool isWorthPacking(Contraction &contraction) {
  int64_t columns = contraction.columns();
  return columns > 2 || contraction.weightValues.size() / columns < 16 ||
         !contraction.hasPlainRows();
}

/// The elementwise sum of the inputs, each read through its map.
static Value sumInto(ImplicitLocOpBuilder &builder, ValueRange inputs,
                     SmallVector<AffineMap> maps,
                     ArrayRef<OpFoldResult> sizes) {
  Value empty = tensor::EmptyOp::create(builder, sizes,
                                        getElementTypeOrSelf(inputs.front()));
  maps.push_back(builder.getMultiDimIdentityMap(sizes.size()));
  SmallVector<utils::IteratorType> loops(sizes.size(),
                                         utils::IteratorType::parallel);
  auto body = [](OpBuilder &nested, Location loc, ValueRange elements) {
    Value sum = elements.front();
    for (Value element : elements.drop_front().drop_back())
      sum = arith::AddFOp::create(nested, loc, sum, element);
    linalg::YieldOp::create(nested, loc, sum);
  };
  return linalg::GenericOp::create(builder, empty.getType(), inputs, empty,
                                   maps, loops, body)
      .getResult(0);
}

static AffineMap selectLoops(Contraction &contraction,
                             ArrayRef<unsigned> rest) {
  auto loops = llvm::to_vector(contraction.rowLoops);
  llvm::append_range(loops, rest);
  return AffineMap::getMultiDimMapWithTargets(
      contraction.op.getNumLoops(), loops, contraction.op->getContext());
}

/// The data as [rowLoops..., depthLoops...]. For a convolution, its windows.
static Value gatherRows(ImplicitLocOpBuilder &builder, Contraction &contraction,
                        SmallVector<OpFoldResult> sizes) {
  if (contraction.hasPlainRows())
    return contraction.data->get();
  SmallVector<int64_t> loopSizes = contraction.op.getStaticLoopRanges();
  for (unsigned loop : contraction.depthLoops)
    sizes.push_back(builder.getIndexAttr(loopSizes[loop]));
  AffineMap map = contraction.op.getMatchingIndexingMap(contraction.data)
                      .compose(inverseAndBroadcastProjectedPermutation(
                          selectLoops(contraction, contraction.depthLoops)));
  return sumInto(builder, contraction.data->get(), {map}, sizes);
}

/// The product, as [rowLoops..., columnLoop].
static Value multiply(ImplicitLocOpBuilder &builder, Contraction &contraction,
                      Value panels, SmallVector<OpFoldResult> sizes) {
  Value rows =
      flattenToMatrix(builder, gatherRows(builder, contraction, sizes),
                      static_cast<int64_t>(contraction.rowLoops.size()));
  Index rowCount(builder, 1);
  for (OpFoldResult size : sizes)
    rowCount = rowCount * Index(builder, size);
  Value empty = tensor::EmptyOp::create(
      builder,
      ArrayRef<OpFoldResult>{rowCount.folded(),
                             builder.getIndexAttr(paddedColumns(panels))},
      getElementTypeOrSelf(rows));
  Value product =
      rnncpu::ProductOp::create(builder, empty.getType(), rows, panels, empty)
          .getResult();
  Value padded = unflattenRows(builder, product, sizes);
  if (paddedColumns(panels) == contraction.columns())
    return padded;
  sizes.push_back(builder.getIndexAttr(contraction.columns()));
  SmallVector<OpFoldResult> zeros(sizes.size(), builder.getIndexAttr(0));
  SmallVector<OpFoldResult> ones(sizes.size(), builder.getIndexAttr(1));
  return tensor::ExtractSliceOp::create(builder, padded, zeros, sizes, ones);
}

static void replaceByProduct(RewriterBase &rewriter, Contraction &contraction,
                             Value panels) {
  linalg::LinalgOp op = contraction.op;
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
  using Base::Base;

  void runOnOperation() override {
    CpuTarget cpu;
    if (failed(resolveTarget(getOperation(), target, cpu)))
      return signalPassFailure();
    IRRewriter rewriter(&getContext());
    for (linalg::LinalgOp op : collectOps<linalg::LinalgOp>(getOperation())) {
      std::optional<Contraction> contraction = Contraction::match(op);
      if (!contraction || !isWorthPacking(*contraction))
        continue;
      rewriter.setInsertionPointToStart(
          &op->getParentOfType<func::FuncOp>().front());
      Value panels = arith::ConstantOp::create(rewriter, op.getLoc(),
                                               contraction->pack(cpu));
      if (failed(computeInStepBlocks(rewriter, *contraction, panels)))
        replaceByProduct(rewriter, *contraction, panels);
    }
  }
};
} // namespace
