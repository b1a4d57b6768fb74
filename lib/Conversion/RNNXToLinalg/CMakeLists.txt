rnnexport_library(RNNXToLinalg
  Decompositions.cpp
  Indexing.cpp
  Lowering.cpp
  Products.cpp
  RNNXToLinalg.cpp
  Reductions.cpp
  Scans.cpp
  Shapes.cpp
  Sorts.cpp
  TransposedConvolutions.cpp
  LINK RNNExportDialect RNNXDialect)
