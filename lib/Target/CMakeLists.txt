find_package(LLD REQUIRED CONFIG HINTS "${LLVM_CMAKE_DIR}/../lld")

rnnexport_library(RNNExportTarget COMPILER
  Backends/Backend.cpp
  Backends/Chunking.cpp
  Backends/Descriptor.cpp
  Backends/LLVMTools.cpp
  Backends/MachineCode.cpp
  Backends/Ptx.cpp
  Backends/Signature.cpp
  Backends/Specialize.cpp
  Bindings/Interface.cpp
  Bindings/JavaScript.cpp
  Compile.cpp
  Header.cpp
  Linkers/ElfLinker.cpp
  Linkers/ElfSharedLibrary.cpp
  Linkers/Linker.cpp
  Objects/UnnamedFiles.cpp
  Objects/WriteFiles.cpp
  Package.cpp
  LINK RNNExportEmbedded RNNExportPipelines lldELF)
if(RNNEXPORT_SANITIZE)
  target_compile_definitions(RNNExportTarget PRIVATE RNNEXPORT_SANITIZE)
endif()
