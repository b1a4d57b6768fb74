cmake_minimum_required(VERSION 3.25)
project(RNNExport VERSION 0.1.0 LANGUAGES C CXX)

if(NOT CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  # Code from g++ can get wrong trait answers from libMLIR, with no error.
  message(FATAL_ERROR "rnnexport needs clang: set CMAKE_CXX_COMPILER=clang++-22")
endif()

find_package(MLIR 22.1 REQUIRED CONFIG HINTS /usr/lib/llvm-22/lib/cmake/mlir)
list(APPEND CMAKE_MODULE_PATH "${MLIR_CMAKE_DIR}" "${LLVM_CMAKE_DIR}"
     "${PROJECT_SOURCE_DIR}/cmake")

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

include(RNNExportTargets)

add_subdirectory(include/rnnexport)
add_subdirectory(lib)
add_subdirectory(tools)
option(RNNEXPORT_PYTHON "Build the Python extension" ${PROJECT_IS_TOP_LEVEL})
if(RNNEXPORT_PYTHON)
  add_subdirectory(python/native)
endif()
if(PROJECT_IS_TOP_LEVEL)
  add_subdirectory(test)
endif()
