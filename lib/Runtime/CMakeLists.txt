# The runtime is built to LLVM bitcode for each architecture. The compiler holds
# that bitcode and links it into every model.

if(NOT PROJECT_IS_TOP_LEVEL)
  # A host's flags are meant for its own processor.
  set(CMAKE_CXX_FLAGS "")
  set_property(DIRECTORY PROPERTY COMPILE_OPTIONS "")
  set(CMAKE_INTERPROCEDURAL_OPTIMIZATION OFF)
endif()

set(memory Memory.cpp)
set(checks "")
if(RNNEXPORT_SANITIZE)
  set(memory ExactMemory.cpp)
  # AddressSanitizer's checks are added later, to the model and runtime as one.
  set(checks -fsanitize=undefined -fno-sanitize-recover=all)
endif()

foreach(architecture x86_64 aarch64)
  set(objects RNNExportRuntime_${architecture})
  add_library(${objects} OBJECT Builtins.cpp Checks.cpp EntryPoints.cpp
    ${memory} Message.cpp Processor.cpp State.cpp Stream.cpp ThreadPool.cpp)
  target_include_directories(${objects} PRIVATE "${PROJECT_SOURCE_DIR}/include")
  target_compile_options(${objects} PRIVATE
    --target=${architecture}-unknown-linux-gnu -emit-llvm -O2 -g0 -Wall -Wextra
    -ffreestanding -nostdlibinc -fno-exceptions -fno-rtti -fno-sanitize=all
    -fno-stack-protector -fno-unroll-loops -fno-vectorize -fasynchronous-unwind-tables
    ${checks})

  set(bitcode "${CMAKE_CURRENT_BINARY_DIR}/${architecture}.bc")
  add_custom_command(OUTPUT "${bitcode}"
    COMMAND llvm-link "$<TARGET_OBJECTS:${objects}>" -o "${bitcode}"
    DEPENDS ${objects} "$<TARGET_OBJECTS:${objects}>"
    COMMAND_EXPAND_LISTS VERBATIM)
  add_custom_target(${objects}_bitcode DEPENDS "${bitcode}")
endforeach()

# The runtime must start on any processor, if only to refuse it.
target_compile_options(RNNExportRuntime_x86_64 PRIVATE -march=x86-64)
target_compile_options(RNNExportRuntime_aarch64 PRIVATE -march=armv8-a -mno-outline-atomics)
