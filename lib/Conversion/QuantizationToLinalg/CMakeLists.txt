rnnexport_library(RNNExportQuantizationToLinalg
  LowerQuantization.cpp
  LINK RNNExportDialect)
