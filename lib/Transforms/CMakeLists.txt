rnnexport_tablegen(Passes.td Passes.h.inc -gen-pass-decls -name Shared)

rnnexport_library(RNNExportSharedTransforms
  Buffers/DisambiguateSlices.cpp
  Buffers/ExpandReshapes.cpp
  Buffers/FreeLocalBuffers.cpp
  Buffers/HoistAllocations.cpp
  Buffers/NarrowLifetimes.cpp
  Buffers/PatchResults.cpp
  Buffers/PlaceLoopState.cpp
  Buffers/PlaceOutputs.cpp
  Buffers/PlacePieces.cpp
  Buffers/PlaceUpdates.cpp
  Buffers/PlanMemory.cpp
  Buffers/PrepareViews.cpp
  Buffers/SinkInitializers.cpp
  Loops/Cells.cpp
  Loops/HoistSteps.cpp
  Loops/MergeProducts.cpp
  Loops/SimplifyPositions.cpp
  Loops/SplitGates.cpp
  Loops/SplitProducts.cpp
  Tensors/ChunkStacks.cpp
  Tensors/FuseElementwise.cpp
  Tensors/ResolveSizes.cpp
  Tensors/ShieldDynamicOps.cpp
  LINK RNNExportAnalysis)
