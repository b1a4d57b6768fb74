rnnexport_library(RNNExportLinalgToRNNX
  Elementwise.cpp
  LinalgToRNNX.cpp
  Lookups.cpp
  Operands.cpp
  Products.cpp
  Views.cpp
  LINK RNNExportAnalysis)
