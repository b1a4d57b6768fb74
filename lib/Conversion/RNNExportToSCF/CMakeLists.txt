rnnexport_library(RNNExportToSCF
  Concatenations.cpp
  CountedLoops.cpp
  GrowingTensor.cpp
  Invariants.cpp
  RNNExportToSCF.cpp
  LINK RNNExportDialect)
