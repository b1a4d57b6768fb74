rnnexport_library(RNNExportSplitComplex
  SplitComplex.cpp
  LINK RNNExportDialect RNNXDialect)
