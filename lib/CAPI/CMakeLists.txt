# libMLIR lacks MLIR's own C API. Naming that archive's target, and not its
# file, would link a second, static copy of MLIR.
get_target_property(mlir_c_api MLIRCAPIIR LOCATION)

rnnexport_library(RNNExportCAPI Dialect.cpp Pipelines.cpp
  LINK "${mlir_c_api}" RNNExportPipelines)

if(RNNEXPORT_COMPILER)
  rnnexport_library(RNNExportCAPITarget COMPILER Target.cpp
    LINK RNNExportCAPI RNNExportTarget)
endif()
