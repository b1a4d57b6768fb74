# How the project declares its libraries, tools and generated files.

# rnnexport_export(<target> <Core|Compiler> <install component>)
# Gives a target the name RNNExport::<rest of its name>, both here and once it is
# installed. Only the group Compiler needs lld and the runtime.
function(rnnexport_export target group component)
  string(REGEX REPLACE "^RNNExport" "" name ${target})
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${name})
  get_target_property(type ${target} TYPE)
  if(type STREQUAL "EXECUTABLE")
    add_executable(RNNExport::${name} ALIAS ${target})
  else()
    add_library(RNNExport::${name} ALIAS ${target})
  endif()
  if(RNNEXPORT_INSTALL)
    set_target_properties(${target} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
    install(TARGETS ${target} EXPORT RNNExport${group}Targets COMPONENT ${component}
      LIBRARY DESTINATION "${CMAKE_INSTALL_LIBDIR}" COMPONENT ${component})
  endif()
endfunction()

add_library(RNNExportHeaders INTERFACE)
target_include_directories(RNNExportHeaders INTERFACE
  "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>"
  "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>")
target_include_directories(RNNExportHeaders SYSTEM INTERFACE
  "$<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/include>"
  "$<BUILD_INTERFACE:${LLVM_INCLUDE_DIRS};${MLIR_INCLUDE_DIRS}>")
target_link_libraries(RNNExportHeaders INTERFACE MLIR LLVM)
target_compile_features(RNNExportHeaders INTERFACE cxx_std_17)
rnnexport_export(RNNExportHeaders Core Development)

# Sharing a precompiled header takes identical flags, so all targets get these.
function(rnnexport_set_options target)
  target_link_libraries(${target} PUBLIC RNNExportHeaders)
  # Internal headers stay beside their sources, and are not installed.
  target_include_directories(${target} PRIVATE "${PROJECT_SOURCE_DIR}/lib")
  target_include_directories(${target} SYSTEM PRIVATE "${PROJECT_BINARY_DIR}/lib")
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wno-unused-parameter
    -fPIC "SHELL:-Xclang -fno-pch-timestamp")
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE OFF)
endfunction()

file(CONFIGURE OUTPUT "${PROJECT_BINARY_DIR}/Precompiled.cpp" CONTENT "")
add_library(RNNExportPrecompiled OBJECT "${PROJECT_BINARY_DIR}/Precompiled.cpp")
rnnexport_set_options(RNNExportPrecompiled)
target_precompile_headers(RNNExportPrecompiled PRIVATE
  "${PROJECT_SOURCE_DIR}/cmake/Precompiled.h")

add_custom_target(RNNExportGenerated)

# rnnexport_tablegen(<input.td> <output> <mlir-tblgen flags>...)
function(rnnexport_tablegen input output)
  set(result "${CMAKE_CURRENT_BINARY_DIR}/${output}")
  list(TRANSFORM MLIR_INCLUDE_DIRS PREPEND "-I" OUTPUT_VARIABLE includes)
  cmake_path(GET result PARENT_PATH folder)
  file(MAKE_DIRECTORY "${folder}")
  cmake_path(ABSOLUTE_PATH input)
  add_custom_command(OUTPUT "${result}"
    COMMAND mlir-tblgen ${ARGN} ${includes} "-I${PROJECT_SOURCE_DIR}/include"
            "-I${PROJECT_SOURCE_DIR}/lib" "${input}"
            --write-if-changed -o "${result}" -d "${result}.d"
    DEPENDS "${input}" DEPFILE "${result}.d" VERBATIM)
  file(RELATIVE_PATH name "${PROJECT_BINARY_DIR}" "${result}")
  string(MAKE_C_IDENTIFIER "${name}" name)
  add_custom_target(${name} DEPENDS "${result}")
  add_dependencies(RNNExportGenerated ${name})
endfunction()

# rnnexport_dialect(<name> <prefix of its ops> [ATTRIBUTES] [ENUMS])
# Generates the classes of an internal dialect from IR/<name>Ops.td.
function(rnnexport_dialect name dialect)
  cmake_parse_arguments(ARG "ATTRIBUTES;ENUMS" "" "" ${ARGN})
  set(parts Dialect Ops)
  set(generators dialect op)
  if(ARG_ATTRIBUTES)
    list(APPEND parts Attrs)
    list(APPEND generators attrdef)
  endif()
  if(ARG_ENUMS)
    list(APPEND parts Enums)
    list(APPEND generators enum)
  endif()
  foreach(part generator IN ZIP_LISTS parts generators)
    rnnexport_tablegen(IR/${name}Ops.td IR/${name}${part}.h.inc
      -gen-${generator}-decls -dialect=${dialect})
    rnnexport_tablegen(IR/${name}Ops.td IR/${name}${part}.cpp.inc
      -gen-${generator}-defs -dialect=${dialect})
  endforeach()
endfunction()

# rnnexport_configure(<target> <install component> [COMPILER] <sources>...
#                     [LINK <libraries>...])
function(rnnexport_configure target component)
  cmake_parse_arguments(ARG "COMPILER" "" "LINK" ${ARGN})
  target_sources(${target} PRIVATE ${ARG_UNPARSED_ARGUMENTS})
  rnnexport_set_options(${target})
  target_precompile_headers(${target} REUSE_FROM RNNExportPrecompiled)
  target_link_libraries(${target} PUBLIC ${ARG_LINK})
  add_dependencies(${target} RNNExportGenerated)
  if(ARG_COMPILER)
    rnnexport_export(${target} Compiler ${component})
  else()
    rnnexport_export(${target} Core ${component})
  endif()
endfunction()

# rnnexport_library(<name> [COMPILER] <sources>... [LINK <libraries>...])
function(rnnexport_library name)
  add_library(${name} STATIC)
  set_target_properties(${name} PROPERTIES OPTIMIZE_DEPENDENCIES ON)
  rnnexport_configure(${name} Development ${ARGN})
endfunction()

# rnnexport_tool(<name> [COMPILER] <sources>... [LINK <libraries>...])
function(rnnexport_tool name)
  add_executable(${name})
  set_target_properties(${name} PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
  rnnexport_configure(${name} Tools ${ARGN})
endfunction()
