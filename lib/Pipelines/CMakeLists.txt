rnnexport_library(RNNExportPipelines
  Dialects.cpp
  Pipelines.cpp
  LINK RNNExportCodegen RNNExportGpuCodegen RNNExportQuantizationToLinalg
       RNNExportToSCF RNNExportTransforms RNNXToLinalg)
