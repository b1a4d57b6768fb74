rnnexport_library(RNNExportToSCF
  Appends.cpp
  Concatenations.cpp
  CountedLoops.cpp
  GrowingTensor.cpp
  Invariants.cpp
  RNNExportToSCF.cpp
  LINK RNNExportDialect)
