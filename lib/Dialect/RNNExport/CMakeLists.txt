rnnexport_library(RNNExportDialect
  IR/Canonicalize.cpp
  IR/ControlOps.cpp
  IR/Dialect.cpp
  IR/LoopSyntax.cpp
  IR/RecurrentOps.cpp
  IR/StateOps.cpp
  IR/Utils.cpp)

rnnexport_library(RNNExportTransforms
  Transforms/DecomposeRNN.cpp
  Transforms/ExpandCells.cpp
  Transforms/InlineSymbols.cpp
  Transforms/Lift.cpp
  Transforms/LoadWeights.cpp
  Transforms/RecurrentBuilder.cpp
  Transforms/Symbols.cpp
  Transforms/Unlift.cpp
  LINK RNNExportDialect RNNXDialect)
