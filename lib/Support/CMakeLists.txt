rnnexport_library(RNNExportSupport
  Builders.cpp
  Bytes.cpp
  Elementwise.cpp
  Folders.cpp
  Index.cpp
  Remarks.cpp
  ShapeCleanup.cpp)
