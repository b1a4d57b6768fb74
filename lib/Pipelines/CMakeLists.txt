rnnexport_library(RNNExportPipelines
  Dialects.cpp
  Pipelines.cpp
  LINK RNNExportCodegen RNNExportToSCF RNNExportTransforms RNNXToLinalg)
