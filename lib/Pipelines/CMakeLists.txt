rnnexport_library(RNNExportPipelines
  Common.cpp
  Cpu.cpp
  Cuda.cpp
  Dialects.cpp
  FrontEnd.cpp
  Registration.cpp
  LINK RNNExportAbiTransforms RNNExportCpuCodegen RNNExportGpuCodegen
       RNNExportEvaluateConstants RNNExportFromUpstream RNNExportSplitComplex RNNExportStream
       RNNExportQuantizationToLinalg RNNExportSharedTransforms RNNExportToSCF
       RNNExportFromSCF RNNExportLinalgToRNNX
       RNNExportTransforms RNNXToLinalg RNNXTransforms)
