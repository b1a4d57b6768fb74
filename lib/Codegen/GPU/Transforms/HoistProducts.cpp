#include "Analysis/Contraction.h"
#include "Codegen/GPU/Passes.h"
#include "Dialect/RNNX/IR/ConstantBytes.h"
#include "Support/Builders.h"
#include "Support/Remarks.h"
#include "Support/Walks.h"
#include "rnnexport/Dialect/RNNExport/IR/RNNExport.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace mlir::rnnexport::rnngpu {
#define GEN_PASS_DEF_HOISTPRODUCTS
#include "Codegen/GPU/Passes.h.inc"
} // namespace mlir::rnnexport::rnngpu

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
  remarkTaken(Choice::Pack, op.getLoc(),
              "the weights are stored with the summed axis innermost");
  ImplicitLocOpBuilder builder(op.getLoc(), op);
  contraction.weights->set(buildWeights(builder, contraction));
  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  AffineMap &map = maps[contraction.weights->getOperandNumber()];
  map = map.getSubMap({1, 0});
  generic.setIndexingMapsAttr(builder.getAffineMapArrayAttr(maps));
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
  OrDeclined<Step> found = contraction.inputStep();
  StringRef reason = found ? contraction.whyNotHoistable() : found.reason;
  if (!found || !reason.empty()) {
    remarkStaysInLoop(contraction, reason);
    return failure();
  }
  remarkTaken(Choice::Hoist, contraction.op.getLoc(),
              "the product is taken for all steps before the loop");
  tensor::ExtractSliceOp step = found->slice;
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
      if (!isProduct(op))
        continue;
      OrDeclined<Contraction> contraction = Contraction::match(op);
      if (!contraction)
        remarkDeclined(Choice::Pack, op.getLoc(),
                       "the factors are read as they lie", contraction.reason);
      else if (failed(hoist(rewriter, *contraction)) &&
               contraction->depthLoops.size() == 1)
        putDepthInnermost(*contraction);
    }
  }
};
} // namespace
