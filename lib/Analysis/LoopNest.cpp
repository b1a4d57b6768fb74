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
