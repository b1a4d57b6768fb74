rnnexport_tablegen(Passes.td Passes.h.inc -gen-pass-decls -name Cpu)

rnnexport_library(RNNExportCpuCodegen
  Bands/FuseBands.cpp
  Bands/Group.cpp
  Functions/OutlineOps.cpp
  Layouts/ChooseLayouts.cpp
  Layouts/Reordering.cpp
  Packing/Choice.cpp
  Packing/IntegerRows.cpp
  Packing/Matrices.cpp
  Packing/PackWeights.cpp
  Packing/Panels.cpp
  Packing/StepBlocks.cpp
  Packing/StoredColumns.cpp
  Products/LowerProducts.cpp
  Products/PanelFormat.cpp
  Products/ProductKernels.cpp
  Products/RegisterTile.cpp
  Products/TileArithmetic.cpp
  Products/Windows.cpp
  Profile/Instrument.cpp
  Subnormals/Flow.cpp
  Subnormals/KeepSubnormals.cpp
  Subnormals/MarkSubnormals.cpp
  Subnormals/Recurrences.cpp
  Threads/LoopCost.cpp
  Threads/ParallelizeLoops.cpp
  Threads/RowSplit.cpp
  Threads/Task.cpp
  Vectors/ApproximateMath.cpp
  Vectors/BodyVectorizer.cpp
  Vectors/FlatNest.cpp
  Vectors/ScatterLoops.cpp
  Vectors/TransposedTiles.cpp
  Vectors/Vectorize.cpp
  Vectors/VectorPlan.cpp
  LINK RNNExportCommonCodegen RNNExportCpuDialect)
