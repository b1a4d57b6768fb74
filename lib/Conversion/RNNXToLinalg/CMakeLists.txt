rnnexport_library(RNNXToLinalg
  Decompositions.cpp
  Fourier/Butterflies.cpp
  Fourier/Fourier.cpp
  Fourier/Stages.cpp
  Indexing.cpp
  Lowering.cpp
  Products.cpp
  RNNXToLinalg.cpp
  RandomBits.cpp
  Reductions.cpp
  Scans.cpp
  Shapes.cpp
  Sorts.cpp
  TransposedConvolutions.cpp
  LINK RNNExportAbiDialect RNNExportDialect RNNExportSupport RNNXDialect)
