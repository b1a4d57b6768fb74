rnnexport_library(RNNExportStream
  Stream.cpp
  LINK RNNExportSplitComplex RNNExportToSCF RNNExportTransforms)
