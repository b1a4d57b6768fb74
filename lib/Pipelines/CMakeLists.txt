rnnexport_library(RNNExportPipelines
  Dialects.cpp
  Pipelines.cpp
  LINK RNNExportCodegen RNNExportQuantizationToLinalg RNNExportToSCF
       RNNExportTransforms RNNXToLinalg)
