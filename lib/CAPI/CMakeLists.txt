# libMLIR lacks MLIR's own C API. Naming those archives' targets, and not their
# files, would link a second, static copy of MLIR.
get_target_property(mlir_c_api MLIRCAPIIR LOCATION)
get_target_property(mlir_c_rewrites MLIRCAPITransforms LOCATION)

rnnexport_library(RNNExportCAPI Dialect.cpp Passes.cpp Pipelines.cpp
  LINK "${mlir_c_rewrites}" "${mlir_c_api}" RNNExportPipelines)

if(RNNEXPORT_COMPILER)
  rnnexport_library(RNNExportCAPITarget COMPILER Target.cpp
    LINK RNNExportCAPI RNNExportTarget)
endif()
