rnnexport_library(RNNExportSupport
  Builders.cpp
  Bytes.cpp
  Index.cpp
  Remarks.cpp
  ShapeCleanup.cpp)
