cmake_minimum_required(VERSION 3.25)
project(AudioHost LANGUAGES C CXX)

find_package(MLIR 22.1 REQUIRED CONFIG)
if(NOT TARGET RNNExport::Pipelines)
  find_package(RNNExport 0.1 REQUIRED)
endif()

# The folders of the headers also hold the .td files.
set(includes "$<TARGET_PROPERTY:RNNExport::Headers,INTERFACE_INCLUDE_DIRECTORIES>")
set(generated "")
foreach(part dialect-decls dialect-defs op-decls op-defs)
  add_custom_command(OUTPUT ${part}.inc
    COMMAND mlir-tblgen -gen-${part} -dialect=audio "-I$<JOIN:${includes},;-I>"
            "${PROJECT_SOURCE_DIR}/AudioOps.td" -o ${part}.inc
    DEPENDS AudioOps.td COMMAND_EXPAND_LISTS VERBATIM)
  list(APPEND generated ${part}.inc)
endforeach()

add_executable(audio-host main.cpp ${generated})
target_include_directories(audio-host PRIVATE "${PROJECT_BINARY_DIR}")
target_link_libraries(audio-host PRIVATE RNNExport::Pipelines)
