// No greedy driver runs here: upstream's folders are not safe on a module that
// has yet to be verified, and a module with nothing to do costs only walks.

#include "Conversion/FromUpstream/Contract.h"
#include "Decompositions.h"
#include "Support/Walks.h"
#include "rnnexport/Conversion/Passes.h"
#include "rnnexport/Dialect/RNNExport/IR/RNNExport.h"
#include "rnnexport/Dialect/RNNX/IR/RNNX.h"

#include "mlir/Conversion/AffineToStandard/AffineToStandard.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Affine/Transforms/Transforms.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Transforms/DialectConversion.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::rnnexport {
#define GEN_PASS_DEF_DECOMPOSEUPSTREAM
#include "rnnexport/Conversion/Passes.h.inc"
} // namespace mlir::rnnexport

using namespace mlir;
using namespace mlir::rnnexport;
using namespace mlir::rnnexport::upstream;

static bool isAffine(Operation *op) {
  return isa_and_present<affine::AffineDialect>(op->getDialect());
}

/// Sums of multiples stay: upstream reasons about sizes in that form.
static bool staysAffine(Operation *op) {
  auto apply = dyn_cast<affine::AffineApplyOp>(op);
  return apply && apply.getMap().getResult(0).isPureAffine();
}

/// All or none, since affine ops are valid only among each other.
static bool lowerAffineOps(func::FuncOp function) {
  auto isToLower = [](Operation *op) {
    return isAffine(op) && !staysAffine(op);
  };
  if (!containsOp(function, isToLower) ||
      containsOp(function,
                 [](Operation *op) { return isAffine(op) && !isTaken(op); }))
    return false;
  IRRewriter rewriter(function.getContext());
  for (auto op : collectOps<affine::AffineDelinearizeIndexOp>(function)) {
    rewriter.setInsertionPoint(op);
    std::ignore = affine::lowerAffineDelinearizeIndexOp(rewriter, op);
  }
  for (auto op : collectOps<affine::AffineLinearizeIndexOp>(function)) {
    rewriter.setInsertionPoint(op);
    std::ignore = affine::lowerAffineLinearizeIndexOp(rewriter, op);
  }
  ConversionTarget target(*function.getContext());
  target.markUnknownOpDynamicallyLegal(
      [&](Operation *op) { return !isToLower(op); });
  RewritePatternSet patterns(function.getContext());
  populateAffineToStdConversionPatterns(patterns);
  // The verifier names what is left.
  std::ignore = applyPartialConversion(function, target, std::move(patterns));
  return true;
}

static bool decomposeWinograd(RewriterBase &rewriter, Operation *op) {
  return llvm::TypeSwitch<Operation *, bool>(op)
      .Case([&](linalg::WinogradFilterTransformOp op) {
        return succeeded(
            linalg::decomposeWinogradFilterTransformOp(rewriter, op));
      })
      .Case([&](linalg::WinogradInputTransformOp op) {
        return succeeded(
            linalg::decomposeWinogradInputTransformOp(rewriter, op));
      })
      .Case([&](linalg::WinogradOutputTransformOp op) {
        return succeeded(
            linalg::decomposeWinogradOutputTransformOp(rewriter, op));
      })
      .Default(false);
}

/// Upstream makes a choice between whole tensors of an `scf.if`, so their sizes
/// may differ. Ours is elementwise.
static bool branchInsteadOfSelect(ModuleOp module) {
  bool hasChanged = false;
  for (auto op : collectOps<arith::SelectOp>(module)) {
    auto type = dyn_cast<RankedTensorType>(op.getType());
    if (!type || type.hasStaticShape() ||
        isa<ShapedType>(op.getCondition().getType()))
      continue;
    IRRewriter rewriter(op);
    auto branch = scf::IfOp::create(rewriter, op.getLoc(), type,
                                    op.getCondition(), /*withElseRegion=*/true);
    for (auto [region, value] :
         llvm::zip(branch->getRegions(), op->getOperands().drop_front())) {
      rewriter.setInsertionPointToEnd(&region.front());
      scf::YieldOp::create(rewriter, op.getLoc(), value);
    }
    rewriter.replaceOp(op, branch);
    hasChanged = true;
  }
  return hasChanged;
}

static bool decomposeWithin(func::FuncOp function) {
  IRRewriter rewriter(function.getContext());
  bool hasChanged = lowerAffineOps(function);
  // Inner ops come first, so none is erased before its turn.
  for (Operation *op : collectOps<Operation *>(function)) {
    if ((verdictOn(op->getName()) != Verdict::Rewritten &&
         !isa<scf::ForOp, tensor::CollapseShapeOp, tensor::ExpandShapeOp>(op) &&
         !needsExpansion(op)) ||
        !isTaken(op))
      continue;
    rewriter.setInsertionPoint(op);
    hasChanged |=
        decomposeControlFlow(rewriter, op) || decomposeTensorOp(rewriter, op) ||
        decomposeWinograd(rewriter, op) || expandNumberOp(rewriter, op);
  }
  return hasChanged;
}

namespace {
struct DecomposeUpstream
    : rnnexport::impl::DecomposeUpstreamBase<DecomposeUpstream> {
  void runOnOperation() override {
    bool hasChanged =
        !hasOwnChecks(getOperation()) && branchInsteadOfSelect(getOperation());
    for (auto function : getOperation().getOps<func::FuncOp>())
      hasChanged |= decomposeWithin(function);
    if (!hasChanged)
      markAllAnalysesPreserved();
  }
};
} // namespace
