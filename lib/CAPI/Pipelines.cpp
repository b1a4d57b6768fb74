#include "rnnexport-c/Pipelines.h"

#include "mlir/CAPI/IR.h"
#include "mlir/CAPI/Pass.h"
#include "rnnexport/Pipelines/Pipelines.h"
#include "llvm/Support/Threading.h"

void mlirRNNExportRegisterDialects(MlirDialectRegistry registry) {
  mlir::rnnexport::registerDialects(*unwrap(registry));
}

void mlirRNNExportRegisterPasses() {
  // MLIR asserts that a pipeline is registered only once.
  static llvm::once_flag once;
  llvm::call_once(once, mlir::rnnexport::registerPasses);
}

void mlirRNNExportBuildFromUpstreamPipeline(MlirOpPassManager pm) {
  mlir::rnnexport::buildFromUpstreamPipeline(*unwrap(pm));
}

void mlirRNNExportBuildContractPipeline(MlirOpPassManager pm) {
  mlir::rnnexport::buildContractPipeline(*unwrap(pm));
}

void mlirRNNExportBuildLowerToLinalgPipeline(MlirOpPassManager pm) {
  mlir::rnnexport::buildLowerToLinalgPipeline(*unwrap(pm));
}
