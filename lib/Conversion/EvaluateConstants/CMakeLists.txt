rnnexport_library(RNNExportEvaluateConstants
  Arrays.cpp
  EvaluateConstants.cpp
  Interpreter.cpp
  Nests.cpp
  Plan.cpp
  Strips.cpp
  LINK RNNExportQuantizationToLinalg RNNXToLinalg)
