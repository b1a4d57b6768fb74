find_package(LLD REQUIRED CONFIG HINTS "${LLVM_CMAKE_DIR}/../lld")

add_library(RNNExportEmbedded STATIC)
target_include_directories(RNNExportEmbedded PRIVATE .)

# Defines the variable `name` of Embedded.h as the contents of `input`.
function(embed name input)
  set(script "${PROJECT_SOURCE_DIR}/cmake/EmbedFile.cmake")
  add_custom_command(OUTPUT ${name}.cpp
    COMMAND "${CMAKE_COMMAND}" "-DINPUT=${input}" -DNAME=${name}
            -DOUTPUT=${name}.cpp -P "${script}"
    DEPENDS "${input}" "${script}" ${ARGN} VERBATIM)
  target_sources(RNNExportEmbedded PRIVATE ${name}.cpp)
endfunction()

set(runtime "${PROJECT_BINARY_DIR}/lib/Runtime")
embed(x86Runtime "${runtime}/x86_64.bc" RNNExportRuntime_x86_64_bitcode)
embed(armRuntime "${runtime}/aarch64.bc" RNNExportRuntime_aarch64_bitcode)
embed(cInterface "${PROJECT_SOURCE_DIR}/include/rnnexport/Runtime/CInterface.h")

rnnexport_library(RNNExportTarget Compile.cpp Descriptor.cpp Header.cpp
  MachineCode.cpp Package.cpp SharedLibrary.cpp Signature.cpp WriteFiles.cpp
  LINK RNNExportCodegen RNNExportEmbedded RNNExportPipelines lldELF)
