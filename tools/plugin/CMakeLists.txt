add_library(RNNExportPlugin MODULE)
set_target_properties(RNNExportPlugin PROPERTIES
  PREFIX "" LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")
target_compile_definitions(RNNExportPlugin PRIVATE
  "RNNEXPORT_VERSION=\"${PROJECT_VERSION}\"")
rnnexport_configure(RNNExportPlugin Plugin Plugin.cpp LINK RNNExportPipelines)
