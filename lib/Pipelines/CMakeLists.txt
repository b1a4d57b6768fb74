rnnexport_library(RNNExportPipelines
  Dialects.cpp
  GpuToLLVM.cpp
  Pipelines.cpp
  LINK RNNExportCodegen RNNExportGpuCodegen RNNExportQuantizationToLinalg
       RNNExportToSCF RNNExportTransforms RNNXToLinalg)
