rnnexport_dialect(Abi rnnabi ATTRIBUTES ENUMS)
rnnexport_tablegen(Transforms/Passes.td Transforms/Passes.h.inc -gen-pass-decls -name Abi)

rnnexport_library(RNNExportAbiDialect
  IR/Abi.cpp
  IR/MemoryPlan.cpp)

rnnexport_library(RNNExportAbiTransforms
  Transforms/KnownTargets.cpp
  Transforms/OutlineEntryPoints.cpp
  Transforms/PlaceResults.cpp
  Transforms/SetTarget.cpp
  Transforms/ShapeFunction.cpp
  LINK RNNExportAbiDialect RNNExportDialect RNNExportSupport)
