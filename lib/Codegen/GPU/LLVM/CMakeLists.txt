rnnexport_library(RNNExportGpuToLLVM
  CallDeviceMath.cpp
  LowerHost.cpp
  LowerKernels.cpp
  LINK RNNExportCodegen RNNExportGpuCodegen)
