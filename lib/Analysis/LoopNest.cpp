#include "LoopNest.h"

#include "mlir/Analysis/SliceAnalysis.h"
#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace mlir::rnnexport;

/// Adds `scale * expr` to `terms`.
static bool addLinearTerms(AffineExpr expr, int64_t scale,
                           MutableArrayRef<int64_t> terms) {
  if (auto loop = dyn_cast<AffineDimExpr>(expr)) {
    terms[loop.getPosition()] += scale;
    return true;
  }
  if (auto constant = dyn_cast<AffineConstantExpr>(expr)) {
    terms.back() += scale * constant.getValue();
    return true;
  }
  auto binary = dyn_cast<AffineBinaryOpExpr>(expr);
  if (expr.getKind() == AffineExprKind::Add)
    return addLinearTerms(binary.getLHS(), scale, terms) &&
           addLinearTerms(binary.getRHS(), scale, terms);
  if (expr.getKind() != AffineExprKind::Mul)
    return false;
  auto factor = dyn_cast<AffineConstantExpr>(binary.getRHS());
  return factor &&
         addLinearTerms(binary.getLHS(), scale * factor.getValue(), terms);
}

std::optional<SmallVector<int64_t>> rnnexport::linearTerms(AffineExpr expr,
                                                           unsigned loopCount) {
  SmallVector<int64_t> terms(loopCount + 1);
  if (!addLinearTerms(expr, 1, terms))
    return std::nullopt;
  return terms;
}

int64_t rnnexport::axisAlong(AffineMap map, unsigned loop) {
  int64_t axis = static_cast<int64_t>(map.getNumResults()) - 1;
  while (axis >= 0 && !map.getResult(axis).isFunctionOfDim(loop))
    --axis;
  return axis;
}

bool rnnexport::readsOnce(linalg::LinalgOp op, AffineMap map) {
  SmallVector<int64_t> sizes = op.getStaticLoopRanges();
  auto isApart = [&](unsigned loop, AffineExpr expr) {
    auto terms = linearTerms(expr, map.getNumDims());
    if (!terms || (*terms)[loop] <= 0)
      return false;
    // One step must outrun all the loops with shorter steps together.
    int64_t reach = 0;
    for (auto [other, size] : llvm::enumerate(sizes)) {
      int64_t step = std::abs((*terms)[other]);
      if (other == loop || step == 0 || step > (*terms)[loop])
        continue;
      if (ShapedType::isDynamic(size))
        return false;
      reach += step * (size - 1);
    }
    return reach < (*terms)[loop];
  };
  return llvm::all_of(llvm::seq(map.getNumDims()), [&](unsigned loop) {
    return sizes[loop] == 1 ||
           llvm::any_of(map.getResults(),
                        [&](AffineExpr expr) { return isApart(loop, expr); });
  });
}

bool rnnexport::hasFixedStrides(linalg::LinalgOp op) {
  for (AffineMap map : op.getIndexingMapsArray())
    for (AffineExpr expr : map.getResults())
      if (!linearTerms(expr, map.getNumDims()))
        return false;
  return true;
}

bool rnnexport::ownsOutputs(linalg::LinalgOp op, ArrayRef<unsigned> parallel,
                            ArrayRef<unsigned> reduction) {
  return llvm::all_of(op.getDpsInitsMutable(), [&](OpOperand &output) {
    AffineMap map = op.getMatchingIndexingMap(&output);
    auto follows = [&](unsigned loop) { return map.isFunctionOfDim(loop); };
    return map.isProjectedPermutation(/*allowZeroInResults=*/true) &&
           llvm::all_of(parallel, follows) && llvm::none_of(reduction, follows);
  });
}

Operation *rnnexport::findCombiner(linalg::LinalgOp op) {
  SmallVector<Operation *> ops;
  if (op.getNumDpsInits() != 1 ||
      !matchReduction(op.getBlock()->getArguments().take_back(), 0, ops) ||
      ops.size() != 1 || !ops.front()->hasTrait<OpTrait::IsCommutative>() ||
      !arith::getNeutralElement(ops.front()))
    return nullptr;
  return ops.front();
}
