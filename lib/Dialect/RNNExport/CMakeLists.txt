rnnexport_library(RNNExportDialect
  IR/Canonicalize.cpp
  IR/ControlOps.cpp
  IR/Dialect.cpp
  IR/LoopSyntax.cpp
  IR/QuantizeOps.cpp
  IR/QuantizePatterns.cpp
  IR/RecurrentOps.cpp
  IR/StateOps.cpp
  IR/StreamAttributes.cpp
  IR/Utils.cpp
  LINK RNNXDialect)

rnnexport_library(RNNExportTransforms
  Transforms/CallStructure.cpp
  Transforms/DecomposeRNN.cpp
  Transforms/ExpandCells.cpp
  Transforms/FeedBack.cpp
  Transforms/HideFolders.cpp
  Transforms/FilterBanks.cpp
  Transforms/InlineSymbols.cpp
  Transforms/KeepHalfWeights.cpp
  Transforms/Lift.cpp
  Transforms/LoadWeights.cpp
  Transforms/QuantizeWeights.cpp
  Transforms/RecurrentBuilder.cpp
  Transforms/Symbols.cpp
  Transforms/Unlift.cpp
  Transforms/WeightOperands.cpp
  LINK RNNExportDialect RNNXDialect)
