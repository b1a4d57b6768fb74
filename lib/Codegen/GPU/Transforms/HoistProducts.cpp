#include "../../../Dialect/RNNX/IR/ConstantBytes.h"
#include "../../Support.h"
#include "../../Tensors/Contraction.h"
#include "rnnexport/Codegen/GPU/Passes.h"
#include "rnnexport/Dialect/RNNExport/IR/RNNExport.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace mlir::rnngpu {
#define GEN_PASS_DEF_HOISTPRODUCTS
#include "rnnexport/Codegen/GPU/Passes.h.inc"
} // namespace mlir::rnngpu

using namespace mlir;
using namespace mlir::rnnexport;

/// The weights as [columns, depth].
static Value buildWeights(ImplicitLocOpBuilder &builder,
                          Contraction &contraction) {
  DenseElementsAttr values = contraction.constants.values;
  int64_t columns = contraction.columns(), depth = contraction.depth();
  auto type = RankedTensorType::get({columns, depth}, values.getElementType());
  if (contraction.weightAxis(contraction.columnLoop) != 0)
    values = rnnx::copyView(cast<DenseIntOrFPElementsAttr>(values),
                            {{columns, depth}, {1, columns}}, type);
  Value stored = arith::ConstantOp::create(builder, values);
  auto narrow = contraction.weights->get().getDefiningOp<DequantizeOp>();
  if (!narrow)
    return stored;
  IRMapping operands;
  for (Value constant : narrow->getOperands().drop_front())
    operands.map(constant,
                 builder.clone(*constant.getDefiningOp())->getResult(0));
  operands.map(narrow.getInput(), stored);
  auto widened = cast<DequantizeOp>(builder.clone(*narrow, operands));
  widened.getResult().setType(type.clone(builder.getF32Type()));
  if (widened.getAxis())
    widened.setAxis(0);
  return widened;
}

/// Lanes that share a sum then read neighbouring weights.
static void putDepthInnermost(Contraction &contraction) {
  linalg::LinalgOp op = contraction.op;
  auto generic = dyn_cast<linalg::GenericOp>(*op);
  if (!generic || contraction.weightAxis(contraction.columnLoop) == 0)
    return;
  ImplicitLocOpBuilder builder(op.getLoc(), op);
  contraction.weights->set(buildWeights(builder, contraction));
  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  AffineMap &map = maps[contraction.weights->getOperandNumber()];
  map = map.getSubMap({1, 0});
  generic.setIndexingMapsAttr(builder.getAffineMapArrayAttr(maps));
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

/// Whether a loop's body takes whole rows of a tensor from outside.
static bool takesStep(tensor::ExtractSliceOp slice) {
  auto loop = dyn_cast<LoopLikeOpInterface>(slice->getParentOp());
  int64_t last = slice.getSourceType().getRank() - 1;
  return loop && loop.isDefinedOutsideOfLoop(slice.getSource()) &&
         !slice.getDroppedDims()[last] && !slice.isDynamicSize(last) &&
         slice.getStaticStrides()[last] == 1 &&
         slice.getStaticSizes()[last] ==
             slice.getSourceType().getDimSize(last) &&
         !slice.getOffsets().empty() &&
         llvm::all_of(slice.getOffsets(),
                      [&](Value offset) { return isCounted(offset, loop); });
}

static Value multiplyAllRows(ImplicitLocOpBuilder &builder,
                             Contraction &contraction, Value rows) {
  SmallVector<OpFoldResult> sizes =
      tensor::getMixedSizes(builder, builder.getLoc(), rows);
  sizes.back() = builder.getIndexAttr(contraction.columns());
  auto rank = static_cast<unsigned>(sizes.size());
  auto along = [&](unsigned loopCount, ArrayRef<unsigned> loops) {
    return AffineMap::getMultiDimMapWithTargets(loopCount, loops,
                                                builder.getContext());
  };
  Value empty =
      tensor::EmptyOp::create(builder, sizes, getElementTypeOrSelf(rows));
  Value bias = arith::ConstantOp::create(builder, contraction.bias);
  Value start = buildElementwise(builder, bias, along(rank, rank - 1), empty,
                                 [](ValueRange from) { return from.front(); });

  auto resultLoops = llvm::to_vector(llvm::seq(rank));
  auto rowLoops = resultLoops;
  rowLoops.back() = rank;
  SmallVector<utils::IteratorType> kinds(rank, utils::IteratorType::parallel);
  kinds.push_back(utils::IteratorType::reduction);
  auto multiplyAndAdd = [](OpBuilder &nested, Location loc, ValueRange at) {
    Value term = arith::MulFOp::create(nested, loc, at[0], at[1]);
    linalg::YieldOp::create(
        nested, loc, Value(arith::AddFOp::create(nested, loc, at[2], term)));
  };
  AffineMap maps[] = {along(rank + 1, rowLoops),
                      along(rank + 1, {rank - 1, rank}),
                      along(rank + 1, resultLoops)};
  return linalg::GenericOp::create(
             builder, start.getType(),
             ValueRange{rows, buildWeights(builder, contraction)}, start, maps,
             kinds, multiplyAndAdd)
      .getResult(0);
}

static LogicalResult hoist(RewriterBase &rewriter, Contraction &contraction) {
  auto step = contraction.data->get().getDefiningOp<tensor::ExtractSliceOp>();
  if (!step || step->getBlock() != contraction.op->getBlock() ||
      !takesStep(step) || !contraction.hasPlainRows() ||
      !contraction.hasPlainResult())
    return failure();
  ImplicitLocOpBuilder builder(contraction.op.getLoc(), step->getParentOp());
  Value all = multiplyAllRows(builder, contraction, step.getSource());

  builder.setInsertionPoint(contraction.op);
  SmallVector<OpFoldResult> sizes = step.getMixedSizes();
  sizes.back() = builder.getIndexAttr(contraction.columns());
  auto shape = llvm::to_vector(step.getType().getShape());
  shape.back() = contraction.columns();
  Value product = tensor::ExtractSliceOp::create(
      builder, step.getType().clone(shape), all, step.getMixedOffsets(), sizes,
      step.getMixedStrides());
  rewriter.replaceOp(contraction.op,
                     builder.createOrFold<tensor::CastOp>(
                         contraction.op->getResult(0).getType(), product));
  return success();
}

namespace {
struct HoistProducts : rnngpu::impl::HoistProductsBase<HoistProducts> {
  void runOnOperation() override {
    IRRewriter rewriter(&getContext());
    for (linalg::LinalgOp op : collectOps<linalg::LinalgOp>(getOperation())) {
      std::optional<Contraction> contraction = Contraction::match(op);
      if (contraction && contraction->depthLoops.size() == 1 &&
          failed(hoist(rewriter, *contraction)))
        putDepthInnermost(*contraction);
    }
  }
};
} // namespace
