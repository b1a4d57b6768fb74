# The runtime is built to LLVM bitcode for each architecture, with and without
# CUDA. The compiler holds that bitcode and links it into every model.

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
  # The driver's functions are declared here with integers for its enums.
  set(checks -fsanitize=undefined -fno-sanitize=function -fno-sanitize-recover=all)
endif()

# The runtime must start on any processor, if only to refuse it.
set(baseline_x86_64 -march=x86-64)
set(baseline_aarch64 -march=armv8-a -mno-outline-atomics)

function(rnnexport_runtime name architecture)
  set(objects RNNExportRuntime_${name})
  add_library(${objects} OBJECT Builtins.cpp Checks.cpp EntryPoints.cpp
    ${memory} Message.cpp Processor.cpp Quota.cpp State.cpp Stream.cpp ${ARGN})
  target_include_directories(${objects} PRIVATE . "${PROJECT_SOURCE_DIR}/include")
  target_compile_options(${objects} PRIVATE
    --target=${architecture}-unknown-linux-gnu -emit-llvm -O2 -g0 -Wall -Wextra
    -ffreestanding -nostdlibinc -fno-exceptions -fno-rtti -fno-sanitize=all
    -fno-stack-protector -fno-unroll-loops -fno-vectorize -fasynchronous-unwind-tables
    ${checks} ${baseline_${architecture}})

  set(bitcode "${CMAKE_CURRENT_BINARY_DIR}/${name}.bc")
  add_custom_command(OUTPUT "${bitcode}"
    COMMAND llvm-link "$<TARGET_OBJECTS:${objects}>" -o "${bitcode}"
    DEPENDS ${objects} "$<TARGET_OBJECTS:${objects}>"
    COMMAND_EXPAND_LISTS VERBATIM)
  add_custom_target(${objects}_bitcode DEPENDS "${bitcode}")
endfunction()

foreach(architecture x86_64 aarch64)
  rnnexport_runtime(${architecture} ${architecture} CpuStream.cpp ThreadPool.cpp)
  rnnexport_runtime(${architecture}_cuda ${architecture} CUDA/CudaStream.cpp
    CUDA/Device.cpp CUDA/DeviceMemory.cpp CUDA/DeviceState.cpp CUDA/Driver.cpp
    CUDA/Queue.cpp)
  target_compile_definitions(RNNExportRuntime_${architecture}_cuda PRIVATE RNNEXPORT_CUDA)
endforeach()
