rnnexport_dialect(RNNCpu rnncpu ENUMS)

rnnexport_library(RNNExportCpuDialect
  IR/RNNCpu.cpp
  Transforms/BufferizableOpInterfaceImpl.cpp)
