# How the project declares its libraries, tools and generated files.

add_library(RNNExportHeaders INTERFACE)
target_include_directories(RNNExportHeaders INTERFACE
  "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>")
target_include_directories(RNNExportHeaders SYSTEM INTERFACE
  "$<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/include>"
  ${LLVM_INCLUDE_DIRS} ${MLIR_INCLUDE_DIRS})
target_link_libraries(RNNExportHeaders INTERFACE MLIR LLVM)

# Sharing a precompiled header takes identical flags, so all targets get these.
function(rnnexport_set_options target)
  target_link_libraries(${target} PUBLIC RNNExportHeaders)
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
  add_custom_command(OUTPUT "${result}"
    COMMAND mlir-tblgen ${ARGN} ${includes} "-I${PROJECT_SOURCE_DIR}/include"
            "${CMAKE_CURRENT_SOURCE_DIR}/${input}" --write-if-changed
            -o "${result}" -d "${result}.d"
    DEPENDS "${input}" DEPFILE "${result}.d" VERBATIM)
  file(RELATIVE_PATH name "${PROJECT_BINARY_DIR}" "${result}")
  string(MAKE_C_IDENTIFIER "${name}" name)
  add_custom_target(${name} DEPENDS "${result}")
  add_dependencies(RNNExportGenerated ${name})
endfunction()

function(rnnexport_configure target)
  rnnexport_set_options(${target})
  target_precompile_headers(${target} REUSE_FROM RNNExportPrecompiled)
  target_link_libraries(${target} PUBLIC ${ARGN})
  add_dependencies(${target} RNNExportGenerated)
endfunction()

# rnnexport_library(<name> <sources>... [LINK <libraries>...])
function(rnnexport_library name)
  cmake_parse_arguments(ARG "" "" "LINK" ${ARGN})
  add_library(${name} STATIC ${ARG_UNPARSED_ARGUMENTS})
  set_target_properties(${name} PROPERTIES OPTIMIZE_DEPENDENCIES ON)
  rnnexport_configure(${name} ${ARG_LINK})
endfunction()

# rnnexport_tool(<name> <sources>... [LINK <libraries>...])
function(rnnexport_tool name)
  cmake_parse_arguments(ARG "" "" "LINK" ${ARGN})
  add_executable(${name} ${ARG_UNPARSED_ARGUMENTS})
  set_target_properties(${name} PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
  rnnexport_configure(${name} ${ARG_LINK})
endfunction()
