#include "rnnexport-c/Passes.h"

#include "CAPI/PublicPasses.h.inc"
#include "mlir/CAPI/Pass.h"
#include "mlir/CAPI/Rewrite.h"
#include "rnnexport-c/Pipelines.h"
#include "rnnexport/Conversion/RNNXToLinalg.h"
#include "rnnexport/Dialect/RNNX/IR/RNNX.h"

using namespace mlir;
using namespace mlir::rnnexport;

/// The generated `mlirRegisterRNNExportPasses` calls this.
static void registerRNNExportPasses() { mlirRNNExportRegisterPasses(); }

#include "rnnexport-c/Passes.cpp.inc"

void mlirRNNExportPopulateConstantFoldingPatterns(
    MlirRewritePatternSet patterns) {
  rnnx::populateConstantFoldingPatterns(*unwrap(patterns));
}

void mlirRNNExportPopulateDecomposeRNNPatterns(MlirRewritePatternSet patterns) {
  populateDecomposeRNNPatterns(*unwrap(patterns));
}

void mlirRNNExportPopulateExpandCellsPatterns(MlirRewritePatternSet patterns) {
  populateExpandCellsPatterns(*unwrap(patterns));
}

void mlirRNNExportPopulateRNNExportToSCFPatterns(MlirRewritePatternSet patterns,
                                                 bool keepAsserts) {
  populateRNNExportToSCFPatterns(*unwrap(patterns), keepAsserts);
}

void mlirRNNExportPopulateRNNXSimplificationPatterns(
    MlirRewritePatternSet patterns) {
  populateRNNXSimplificationPatterns(*unwrap(patterns));
}

void mlirRNNExportPopulateRNNXToLinalgPatterns(MlirRewritePatternSet patterns) {
  populateRNNXToLinalgPatterns(*unwrap(patterns));
}
