rnnexport_library(RNNExportPipelines
  Dialects.cpp
  GpuToLLVM.cpp
  LinalgToGpu.cpp
  Pipelines.cpp
  LINK RNNExportCodegen RNNExportGpuCodegen RNNExportGpuToLLVM
       RNNExportQuantizationToLinalg RNNExportToSCF RNNExportTransforms RNNXToLinalg)
