#include "Contraction.h"

#include "LoopNest.h"
#include "Support/Sorting.h"
#include "rnnexport/Dialect/RNNExport/IR/RNNExport.h"
#include "rnnexport/Dialect/RNNX/IR/Hints.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::rnnexport;

static bool multipliesAndAdds(Block &body, bool mayWiden) {
  auto sum = body.getTerminator()->getOperand(0).getDefiningOp<arith::AddFOp>();
  if (!sum || !llvm::is_contained(sum->getOperands(), body.getArgument(2)))
    return false;
  auto product =
      (sum.getLhs() == body.getArgument(2) ? sum.getRhs() : sum.getLhs())
          .getDefiningOp<arith::MulFOp>();
  if (!product)
    return false;
  auto factors = llvm::map_to_vector(product->getOperands(), [&](Value factor) {
    auto widened = factor.getDefiningOp<arith::ExtFOp>();
    return widened && mayWiden ? widened.getIn() : factor;
  });
  return llvm::is_contained(factors, body.getArgument(0)) &&
         llvm::is_contained(factors, body.getArgument(1));
}

static SmallVector<unsigned> loopsOf(AffineMap projectedPermutation) {
  return llvm::map_to_vector(
      projectedPermutation.getResults(),
      [](AffineExpr loop) { return cast<AffineDimExpr>(loop).getPosition(); });
}

static AffineMap resultMap(linalg::LinalgOp op) {
  return op.getMatchingIndexingMap(op.getDpsInitOperand(0));
}

/// The initial values, if they are constants that vary only by column.
static DenseElementsAttr findBias(Contraction &contraction) {
  auto init = contraction.op.getDpsInits()[0].getDefiningOp<linalg::LinalgOp>();
  if (!init || init.getNumDpsInputs() != 1 || init.getNumDpsInits() != 1 ||
      init.getNumReductionLoops() != 0 || !resultMap(init).isIdentity() ||
      init.getBlock()->getTerminator()->getOperand(0) !=
          init.getBlock()->getArgument(0))
    return {};

  OpOperand *source = init.getDpsInputOperand(0);
  Attribute value;
  if (!matchPattern(source->get(), m_Constant(&value)))
    return {};
  auto type =
      RankedTensorType::get({contraction.columns()},
                            getElementTypeOrSelf(contraction.weights->get()));
  auto elements = dyn_cast<DenseElementsAttr>(value);
  if (elements && elements.isSplat())
    return elements.resizeSplat(type);
  if (auto scalar = dyn_cast<FloatAttr>(value))
    return DenseElementsAttr::get(type, scalar.getValue());
  AffineMap byLoop =
      init.getMatchingIndexingMap(source).compose(resultMap(contraction.op));
  AffineExpr column =
      getAffineDimExpr(contraction.columnLoop, init->getContext());
  return byLoop.getResults() == ArrayRef(column) ? elements : nullptr;
}

static bool classifyLoops(Contraction &contraction) {
  linalg::LinalgOp op = contraction.op;
  AffineMap dataMap = op.getMatchingIndexingMap(contraction.data);
  AffineMap weightMap = op.getMatchingIndexingMap(contraction.weights);
  if (!hasFixedStrides(op) || !weightMap.isProjectedPermutation() ||
      !resultMap(op).isProjectedPermutation() ||
      resultMap(op).getNumResults() != op.getNumParallelLoops())
    return false;

  SmallVector<unsigned> columnLoops;
  for (unsigned loop : loopsOf(resultMap(op)))
    (weightMap.isFunctionOfDim(loop) ? columnLoops : contraction.rowLoops)
        .push_back(loop);
  op.getReductionDims(contraction.depthLoops);
  if (columnLoops.size() != 1 || dataMap.isFunctionOfDim(columnLoops.front()) ||
      contraction.rowLoops.empty() || contraction.depthLoops.empty() ||
      weightMap.getNumResults() != contraction.depthLoops.size() + 1)
    return false;
  contraction.columnLoop = columnLoops.front();

  // The depth runs as the data lies, so that neighbours in it are neighbours.
  sortByKey(contraction.depthLoops,
            [&](unsigned loop) { return axisAlong(dataMap, loop); });
  return true;
}

static bool findWeights(Contraction &contraction) {
  Weights &found = contraction.constants;
  auto bind = [](Value value, DenseElementsAttr &constant) {
    return !value ||
           (matchPattern(value, m_Constant(&constant)) && !constant.empty());
  };
  Value weights = contraction.weights->get();
  Type element = getElementTypeOrSelf(weights);
  auto narrow = weights.getDefiningOp<DequantizeOp>();
  if (!narrow)
    return isa<Float32Type, Float64Type>(element) &&
           bind(weights, found.values);

  found.isUnsigned = narrow.getIsUnsigned();
  found.allowsIntegerProducts = narrow.getIntegerProducts();
  found.multipliesState = narrow->hasAttr(rnnx::kMultipliesState);
  Type stored = getElementTypeOrSelf(narrow.getInput());
  uint64_t columnAxis = contraction.weightAxis(contraction.columnLoop);
  return element.isF32() && (stored.isFloat() || stored.isInteger(8)) &&
         narrow.getAxis().value_or(columnAxis) == columnAxis &&
         bind(narrow.getInput(), found.values) &&
         bind(narrow.getScale(), found.scales) &&
         bind(narrow.getZeroPoint(), found.zeroPoints);
}

bool rnnexport::isProduct(linalg::LinalgOp op, bool mayWiden) {
  return op.hasPureTensorSemantics() && op.getNumDpsInputs() == 2 &&
         op.getNumDpsInits() == 1 &&
         multipliesAndAdds(*op.getBlock(), mayWiden);
}

static bool isStored(Value factor) {
  if (auto narrow = factor.getDefiningOp<DequantizeOp>())
    factor = narrow.getInput();
  return matchPattern(factor, m_Constant());
}

OrDeclined<Contraction> Contraction::match(linalg::LinalgOp op) {
  Declined declined{"neither factor is a constant"};
  for (int64_t side : {1, 0}) {
    Contraction found;
    found.op = op;
    found.weights = op.getDpsInputOperand(side);
    found.data = op.getDpsInputOperand(1 - side);
    if (!isStored(found.weights->get()))
      continue;
    if (!classifyLoops(found)) {
      declined = {"it is not rows times one matrix, as when it has groups"};
    } else if (!findWeights(found)) {
      declined = {"no kernel takes weights of this type, or with these scales"};
    } else {
      found.bias = findBias(found);
      return found;
    }
  }
  return declined;
}

OrDeclined<Step> Contraction::inputStep() {
  OrDeclined<Step> step = Step::match(data->get().getDefiningOp());
  if (step && step->slice->getBlock() != op->getBlock())
    return Declined{"it is in a branch or an inner loop"};
  return step;
}

StringRef Contraction::whyNotHoistable() {
  if (!hasPlainRows() || depthLoops.size() != 1)
    return "its rows are windows, or are transposed";
  return hasPlainResult()
             ? ""
             : "it adds to more than a constant bias, or transposes its result";
}

bool Contraction::hasPlainRows() {
  AffineMap map = op.getMatchingIndexingMap(data);
  return map.isProjectedPermutation() &&
         llvm::equal(loopsOf(map),
                     llvm::concat<unsigned>(rowLoops, depthLoops));
}

bool Contraction::hasPlainResult() {
  return bias && loopsOf(resultMap(op)).back() == columnLoop;
}

int64_t Contraction::weightAxis(unsigned loop) {
  SmallVector<unsigned> loops = loopsOf(op.getMatchingIndexingMap(weights));
  return llvm::find(loops, loop) - loops.begin();
}

int64_t Contraction::columns() {
  return constants.values.getType().getDimSize(weightAxis(columnLoop));
}

void rnnexport::remarkStaysInLoop(const Contraction &contraction,
                                  StringRef reason) {
  if (contraction.op->getParentOfType<LoopLikeOpInterface>())
    remarkDeclined(Choice::Hoist, contraction.op->getLoc(),
                   "the product runs on each step", reason);
}
