# The library through which the compiler holds the runtime. Unlike the rest of
# runtime/, it is code for the host.

add_library(RNNExportEmbedded STATIC)
target_include_directories(RNNExportEmbedded PRIVATE "${PROJECT_SOURCE_DIR}/include")
rnnexport_export(RNNExportEmbedded Compiler Development)

# rnnexport_embed(<variable> <file> [<target that makes the file>])
function(rnnexport_embed name input)
  set(script "${PROJECT_SOURCE_DIR}/cmake/EmbedFile.cmake")
  add_custom_command(OUTPUT ${name}.cpp
    COMMAND "${CMAKE_COMMAND}" "-DINPUT=${input}" -DNAME=${name}
            -DOUTPUT=${name}.cpp -P "${script}"
    DEPENDS "${input}" "${script}" ${ARGN} VERBATIM)
  target_sources(RNNExportEmbedded PRIVATE ${name}.cpp)
endfunction()

rnnexport_embed(cInterface "${PROJECT_SOURCE_DIR}/include/rnnexport/Runtime/CInterface.h")
rnnexport_embed(cppWrapper "${PROJECT_SOURCE_DIR}/lib/Target/Bindings/CppWrapper.h.in")
rnnexport_embed(javaScript "${PROJECT_SOURCE_DIR}/runtime/web/model.js")
rnnexport_embed(typeScript "${PROJECT_SOURCE_DIR}/runtime/web/model.d.ts")
rnnexport_embed(deviceMath "${PROJECT_BINARY_DIR}/runtime/math/nvptx64.bc"
  RNNExportDeviceMath_bitcode)

set(declarations "")
set(cases "")
foreach(name triple device IN ZIP_LISTS runtime_names runtime_triples runtime_devices)
  rnnexport_embed(${name} "${PROJECT_BINARY_DIR}/runtime/${name}.bc"
    RNNExportRuntime_${name}_bitcode)
  string(APPEND declarations "extern const std::string_view ${name};\n")
  string(APPEND cases
    "  if (triple == \"${triple}\" && device == \"${device}\")\n    return ${name};\n")
endforeach()
configure_file(Runtimes.cpp.in Runtimes.cpp @ONLY)
target_sources(RNNExportEmbedded PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/Runtimes.cpp")
