rnnexport_library(RNNExportAnalysis
  Contraction.cpp
  Effects.cpp
  Layout.cpp
  LoopNest.cpp
  Polynomial.cpp
  Ranges.cpp
  RowProof.cpp
  Steps.cpp
  Views.cpp
  LINK RNNExportAbiDialect RNNExportDialect RNNExportSupport)
