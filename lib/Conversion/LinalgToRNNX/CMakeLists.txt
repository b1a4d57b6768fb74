rnnexport_library(RNNExportLinalgToRNNX
  Elementwise.cpp
  LinalgToRNNX.cpp
  Operands.cpp
  Products.cpp
  Views.cpp
  LINK RNNExportDialect)
