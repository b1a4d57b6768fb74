rnnexport_library(RNNExportGpuCodegen
  IR/RNNGpu.cpp
  LINK RNNExportCodegen)
