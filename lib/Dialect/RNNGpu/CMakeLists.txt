rnnexport_dialect(RNNGpu rnngpu)
rnnexport_tablegen(Transforms/Passes.td Transforms/Passes.h.inc -gen-pass-decls -name RNNGpu)

rnnexport_library(RNNExportGpuDialect
  IR/RNNGpu.cpp
  Transforms/GatherWeights.cpp
  LINK RNNExportAbiDialect RNNExportSupport)
