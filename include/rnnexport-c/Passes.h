// The C API of the single passes and their pattern sets.

#ifndef RNNEXPORT_C_PASSES_H
#define RNNEXPORT_C_PASSES_H

#include "mlir-c/Rewrite.h"

// For each `createNAME` of C++, `mlirCreateRNNExportNAME` makes the pass with
// its default options, and `mlirRegisterRNNExportNAME` registers it.
#include "rnnexport-c/Passes.h.inc"

#ifdef __cplusplus
extern "C" {
#endif

// Each adds what its namesake in C++ does. The dialects whose ops the patterns
// make must be loaded, as by `mlirContextLoadAllAvailableDialects`.

MLIR_CAPI_EXPORTED void
mlirRNNExportPopulateConstantFoldingPatterns(MlirRewritePatternSet patterns);

MLIR_CAPI_EXPORTED void
mlirRNNExportPopulateDecomposeRNNPatterns(MlirRewritePatternSet patterns);

MLIR_CAPI_EXPORTED void
mlirRNNExportPopulateExpandCellsPatterns(MlirRewritePatternSet patterns);

MLIR_CAPI_EXPORTED void
mlirRNNExportPopulateRNNExportToSCFPatterns(MlirRewritePatternSet patterns,
                                            bool keepAsserts);

MLIR_CAPI_EXPORTED void
mlirRNNExportPopulateRNNXSimplificationPatterns(MlirRewritePatternSet patterns);

MLIR_CAPI_EXPORTED void
mlirRNNExportPopulateRNNXToLinalgPatterns(MlirRewritePatternSet patterns);

#ifdef __cplusplus
}
#endif

#endif // RNNEXPORT_C_PASSES_H
