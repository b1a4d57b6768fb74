find_package(LLD REQUIRED CONFIG HINTS "${LLVM_CMAKE_DIR}/../lld")

rnnexport_library(RNNExportTarget COMPILER Compile.cpp Descriptor.cpp DeviceCode.cpp
  Header.cpp MachineCode.cpp Package.cpp SharedLibrary.cpp Signature.cpp Target.cpp
  WriteFiles.cpp
  LINK RNNExportCodegen RNNExportEmbedded RNNExportPipelines lldELF)
if(RNNEXPORT_SANITIZE)
  target_compile_definitions(RNNExportTarget PRIVATE RNNEXPORT_SANITIZE)
endif()
