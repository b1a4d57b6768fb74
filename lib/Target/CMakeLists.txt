find_package(LLD REQUIRED CONFIG HINTS "${LLVM_CMAKE_DIR}/../lld")

rnnexport_library(RNNExportTarget COMPILER
  Backends/Backend.cpp
  Backends/Chunking.cpp
  Backends/Descriptor.cpp
  Backends/Fences.cpp
  Backends/HeliumComparisons.cpp
  Backends/LLVMTools.cpp
  Backends/MachineCode.cpp
  Backends/Ptx.cpp
  Backends/Routines.cpp
  Backends/Saturation.cpp
  Backends/Signature.cpp
  Backends/Specialize.cpp
  Bindings/CppWrapper.cpp
  Bindings/Interface.cpp
  Bindings/JavaScript.cpp
  Backends/Variants.cpp
  Compile.cpp
  Header.cpp
  Linkers/CoffLinker.cpp
  Linkers/ElfLinker.cpp
  Linkers/ElfSharedLibrary.cpp
  Linkers/Footprint.cpp
  Linkers/Linker.cpp
  Linkers/LinkSteps.cpp
  Linkers/MachOLinker.cpp
  Linkers/WasmLinker.cpp
  Objects/ScratchFolder.cpp
  Objects/UnnamedFiles.cpp
  Objects/WriteFiles.cpp
  Package.cpp
  Parse.cpp
  LINK RNNExportEmbedded RNNExportPipelines lldCOFF lldELF lldMachO lldWasm)
if(RNNEXPORT_SANITIZE)
  target_compile_definitions(RNNExportTarget PRIVATE RNNEXPORT_SANITIZE)
endif()
