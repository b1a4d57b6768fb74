rnnexport_library(RNNExportFromSCF
  EqualSizes.cpp
  SCFToRNNExport.cpp
  LINK RNNExportDialect)
