// The C API of the passes and pipelines.

#ifndef RNNEXPORT_C_PIPELINES_H
#define RNNEXPORT_C_PIPELINES_H

#include "mlir-c/IR.h"
#include "mlir-c/Pass.h"

#ifdef __cplusplus
extern "C" {
#endif

/// Adds our dialects, and the upstream dialects and interface implementations
/// that the pipelines use.
MLIR_CAPI_EXPORTED void
mlirRNNExportRegisterDialects(MlirDialectRegistry registry);

/// Registers our passes and pipelines, for `mlirOpPassManagerAddPipeline`.
MLIR_CAPI_EXPORTED void mlirRNNExportRegisterPasses(void);

/// Appends the passes of `--rnnexport-from-upstream`.
MLIR_CAPI_EXPORTED void
mlirRNNExportBuildFromUpstreamPipeline(MlirOpPassManager pm);

/// The same with `--rnnexport-check-contract`.
MLIR_CAPI_EXPORTED void
mlirRNNExportBuildContractPipeline(MlirOpPassManager pm);

/// Appends the passes of `--rnnexport-lower-to-linalg`.
MLIR_CAPI_EXPORTED void
mlirRNNExportBuildLowerToLinalgPipeline(MlirOpPassManager pm);

#ifdef __cplusplus
}
#endif

#endif // RNNEXPORT_C_PIPELINES_H
