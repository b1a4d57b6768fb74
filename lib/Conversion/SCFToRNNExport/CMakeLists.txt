rnnexport_library(RNNExportFromSCF
  CarriedSizes.cpp
  EqualSizes.cpp
  SCFToRNNExport.cpp
  LINK RNNExportDialect)
