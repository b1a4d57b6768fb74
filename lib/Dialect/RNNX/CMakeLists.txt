rnnexport_tablegen(Transforms/Passes.td Transforms/Passes.h.inc -gen-pass-decls -name RNNX)

rnnexport_library(RNNXDialect
  IR/ConstantBytes.cpp
  IR/Folds.cpp
  IR/RNNXDialect.cpp
  IR/Reshapes.cpp
  IR/Sizes.cpp
  IR/Verifiers.cpp)

rnnexport_library(RNNXTransforms
  Transforms/FoldScales.cpp
  LINK RNNExportSupport RNNXDialect)
