rnnexport_library(RNNExportFromUpstream
  AdaptEntries.cpp
  CheckContract.cpp
  Checks/AddChecks.cpp
  Checks/Bodies.cpp
  Checks/Checker.cpp
  Checks/Facts.cpp
  Checks/Operators.cpp
  Checks/Preconditions.cpp
  Contract.cpp
  ConvertSymbols.cpp
  Decompose/ControlFlow.cpp
  Decompose/DecomposeUpstream.cpp
  Decompose/SimplifyLinalg.cpp
  Decompose/Tensors.cpp
  DropSigns.cpp
  InlineCalls.cpp
  LINK RNNExportDialect RNNExportSupport RNNExportTransforms RNNXDialect RNNXToLinalg)
