rnnexport_tablegen(Passes.td Passes.h.inc -gen-pass-decls -name CommonCodegen)

rnnexport_library(RNNExportCommonCodegen
  Closure.cpp
  Functions/NameFunctions.cpp
  Functions/Outline.cpp
  Functions/ShareFunctions.cpp
  Functions/SplitFunctions.cpp
  HalvesAsIntegers.cpp
  LongSums.cpp
  LowerToModelAbi.cpp
  RuntimeCalls.cpp
  StopChecks.cpp
  WidenIndices.cpp
  LINK RNNExportAnalysis)
