#include "Raising.h"
#include "Support/Walks.h"
#include "rnnexport/Conversion/Passes.h"
#include "rnnexport/Dialect/RNNX/IR/RNNX.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

namespace mlir::rnnexport {
#define GEN_PASS_DEF_CONVERTLINALGTORNNX
#include "rnnexport/Conversion/Passes.h.inc"
} // namespace mlir::rnnexport

using namespace mlir;
using namespace mlir::rnnexport;

/// What a sum starts from stays a linalg op, in which packing finds the bias.
/// And a fill that is written to would otherwise become a stored constant.
static bool isWantedAsItIs(linalg::LinalgOp op) {
  return llvm::any_of(op->getUses(), [&](OpOperand &use) {
    Operation *user = use.getOwner();
    if (auto sum = dyn_cast<linalg::LinalgOp>(user))
      return sum.getNumReductionLoops() != 0 && sum.isDpsInit(&use);
    return isa<linalg::FillOp>(op) && !isa<tensor::DimOp>(user) &&
           !user->hasTrait<OpTrait::Elementwise>();
  });
}

static LogicalResult raise(RewriterBase &rewriter, linalg::LinalgOp op) {
  auto isPlain = [](Type type) {
    auto tensor = dyn_cast<RankedTensorType>(type);
    return tensor ? !tensor.getEncoding() : !isa<ShapedType>(type);
  };
  if (op->use_empty() || !llvm::all_of(op->getOperandTypes(), isPlain))
    return failure();
  ImplicitLocOpBuilder b(op.getLoc(), op);
  SmallVector<Value> results = rnnx::raiseProduct(b, op);
  if (results.empty())
    results = rnnx::raiseLookup(b, op);
  if (results.empty() && !isWantedAsItIs(op))
    results = rnnx::raiseElementwise(b, op);
  if (results.empty())
    return failure();
  rewriter.replaceOp(op, results);
  return success();
}

/// Touches no other op, so that the contract's verifier still finds them all.
static void raiseViews(Operation *root) {
  MLIRContext *context = root->getContext();
  RewritePatternSet patterns(context);
  rnnx::populateViewRaisings(patterns);
  rnnx::ReshapeOp::getCanonicalizationPatterns(patterns, context);
  rnnx::TransposeOp::getCanonicalizationPatterns(patterns, context);
  auto views = llvm::filter_to_vector(
      collectOps<Operation *>(root),
      llvm::IsaPred<tensor::CollapseShapeOp, tensor::ExpandShapeOp,
                    tensor::InsertSliceOp, rnnx::MatmulOp, rnnx::ReshapeOp,
                    rnnx::TransposeOp>);
  (void)applyOpPatternsGreedily(
      views, std::move(patterns),
      GreedyRewriteConfig().setStrictness(
          GreedyRewriteStrictness::ExistingAndNewOps));
}

namespace {
struct ConvertLinalgToRNNX
    : rnnexport::impl::ConvertLinalgToRNNXBase<ConvertLinalgToRNNX> {
  void runOnOperation() override {
    if (!containsOp(getOperation(),
                    llvm::IsaPred<linalg::LinalgOp, tensor::CollapseShapeOp,
                                  tensor::ExpandShapeOp>))
      return markAllAnalysesPreserved();
    // Backward, so that an op knows which of its users are left.
    IRRewriter rewriter(&getContext());
    auto ops = collectOps<linalg::LinalgOp>(getOperation());
    for (linalg::LinalgOp op : llvm::reverse(ops))
      (void)raise(rewriter, op);
    raiseViews(getOperation());
  }
};
} // namespace
