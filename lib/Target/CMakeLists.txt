find_package(LLD REQUIRED CONFIG HINTS "${LLVM_CMAKE_DIR}/../lld")

add_library(RNNExportEmbedded STATIC)
target_include_directories(RNNExportEmbedded PRIVATE .)
rnnexport_export(RNNExportEmbedded Compiler Development)

# Defines the variable `name` of Embedded.h as the contents of `input`.
function(rnnexport_embed name input)
  set(script "${PROJECT_SOURCE_DIR}/cmake/EmbedFile.cmake")
  add_custom_command(OUTPUT ${name}.cpp
    COMMAND "${CMAKE_COMMAND}" "-DINPUT=${input}" -DNAME=${name}
            -DOUTPUT=${name}.cpp -P "${script}"
    DEPENDS "${input}" "${script}" ${ARGN} VERBATIM)
  target_sources(RNNExportEmbedded PRIVATE ${name}.cpp)
endfunction()

set(runtime "${PROJECT_BINARY_DIR}/lib/Runtime")
rnnexport_embed(x86Runtime "${runtime}/x86_64.bc" RNNExportRuntime_x86_64_bitcode)
rnnexport_embed(armRuntime "${runtime}/aarch64.bc" RNNExportRuntime_aarch64_bitcode)
rnnexport_embed(x86CudaRuntime "${runtime}/x86_64_cuda.bc"
  RNNExportRuntime_x86_64_cuda_bitcode)
rnnexport_embed(armCudaRuntime "${runtime}/aarch64_cuda.bc"
  RNNExportRuntime_aarch64_cuda_bitcode)
rnnexport_embed(cInterface "${PROJECT_SOURCE_DIR}/include/rnnexport/Runtime/CInterface.h")

rnnexport_embed(deviceMath "${PROJECT_BINARY_DIR}/lib/DeviceMath/nvptx64.bc"
  RNNExportDeviceMath_bitcode)

rnnexport_library(RNNExportTarget COMPILER Compile.cpp Descriptor.cpp DeviceCode.cpp
  Header.cpp MachineCode.cpp Package.cpp SharedLibrary.cpp Signature.cpp Target.cpp
  WriteFiles.cpp
  LINK RNNExportCodegen RNNExportEmbedded RNNExportPipelines lldELF)
if(RNNEXPORT_SANITIZE)
  target_compile_definitions(RNNExportTarget PRIVATE RNNEXPORT_SANITIZE)
endif()
