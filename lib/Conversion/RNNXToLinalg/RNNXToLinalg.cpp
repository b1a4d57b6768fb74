#include "rnnexport/Conversion/RNNXToLinalg.h"

#include "Lowering.h"
#include "rnnexport/Conversion/Passes.h"
#include "rnnexport/Dialect/RNNExport/IR/RNNExport.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/Transforms/Transforms.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

namespace mlir::rnnexport {
#define GEN_PASS_DEF_CONVERTRNNXTOLINALG
#include "rnnexport/Conversion/Passes.h.inc"
} // namespace mlir::rnnexport

using namespace mlir;

void rnnexport::populateRNNXSimplificationPatterns(
    RewritePatternSet &patterns) {
  MLIRContext *context = patterns.getContext();
  rnnx::ReshapeOp::getCanonicalizationPatterns(patterns, context);
  rnnx::TransposeOp::getCanonicalizationPatterns(patterns, context);
  rnnx::MatmulOp::getCanonicalizationPatterns(patterns, context);
  DequantizeOp::getCanonicalizationPatterns(patterns, context);
  rnnx::populateConstantFoldingPatterns(patterns);
  rnnx::populateDecompositions(patterns);
}

static void populateLowerings(RewritePatternSet &patterns, bool scanRows) {
  rnnx::populateDecompositions(patterns);
  rnnx::populateShapeLowerings(patterns);
  rnnx::populateProductLowerings(patterns);
  rnnx::populateReductionLowerings(patterns);
  rnnx::populateScanLowerings(patterns, scanRows);
  rnnx::populateFourierLowerings(patterns);
  rnnx::populateRandomLowerings(patterns);
  rnnx::populateIndexingLowerings(patterns);
  rnnx::populateSortLowerings(patterns);
  linalg::populateElementwiseToLinalgConversionPatterns(patterns);
  tensor::populateDecomposeTensorConcatPatterns(patterns);
}

void rnnexport::populateRNNXToLinalgPatterns(RewritePatternSet &patterns) {
  populateLowerings(patterns, /*scanRows=*/false);
}

namespace {
struct ConvertRNNXToLinalg
    : rnnexport::impl::ConvertRNNXToLinalgBase<ConvertRNNXToLinalg> {
  using Base::Base;

  void runOnOperation() override {
    RewritePatternSet simplifications(&getContext()), lowerings(&getContext());
    rnnexport::populateRNNXSimplificationPatterns(simplifications);
    populateLowerings(lowerings, scanRows);
    for (RewritePatternSet *patterns : {&simplifications, &lowerings}) {
      if (failed(applyPatternsGreedily(
              getOperation(), std::move(*patterns),
              GreedyRewriteConfig().setUseTopDownTraversal()))) {
        getOperation()->emitError("the lowering of rnnx ops did not converge");
        return signalPassFailure();
      }
    }
  }
};
} // namespace
