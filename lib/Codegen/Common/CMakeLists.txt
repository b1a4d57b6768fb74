rnnexport_tablegen(Passes.td Passes.h.inc -gen-pass-decls -name CommonCodegen)

rnnexport_library(RNNExportCommonCodegen
  Closure.cpp
  LongSums.cpp
  LowerToModelAbi.cpp
  RuntimeCalls.cpp
  StopChecks.cpp
  LINK RNNExportAnalysis)
