cmake_minimum_required(VERSION 3.25)
project(AudioHost LANGUAGES C CXX)

find_package(MLIR 22.1 REQUIRED CONFIG)
if(NOT TARGET RNNExport::Pipelines)
  find_package(RNNExport 0.1 REQUIRED OPTIONAL_COMPONENTS Compiler)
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

add_library(Audio OBJECT Audio.cpp ${generated})
target_include_directories(Audio PUBLIC "${PROJECT_BINARY_DIR}")
target_link_libraries(Audio PUBLIC RNNExport::Pipelines)

add_executable(audio-host main.cpp)
target_link_libraries(audio-host PRIVATE Audio)

if(TARGET RNNExport::Target)
  add_executable(audio-compile compile.cpp)
  target_link_libraries(audio-compile PRIVATE Audio RNNExport::Target)

  add_custom_command(OUTPUT audio.o audio.h
    COMMAND audio-compile "${PROJECT_SOURCE_DIR}/loops.mlir" audio.o
    DEPENDS audio-compile loops.mlir VERBATIM)
  add_executable(chunks chunks.c audio.o audio.h)
  target_include_directories(chunks PRIVATE "${PROJECT_BINARY_DIR}")
  target_link_libraries(chunks PRIVATE m)
endif()
