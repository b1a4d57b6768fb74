# The runtime is built to LLVM bitcode for each target and device. The compiler
# holds that bitcode and links it into every model.

set(exact "")
set(checks "")
if(RNNEXPORT_SANITIZE)
  set(exact Exact)
  # AddressSanitizer's checks are added later, to the model and runtime as one.
  # The driver's functions are declared here with integers for its enums.
  set(checks -fsanitize=undefined -fno-sanitize=function -fno-sanitize-recover=all)
endif()

set(core_sources core/Binding.cpp core/Builtins.cpp core/Checks.cpp
  core/Chunks.cpp core/Marks.cpp core/${exact}Memory.cpp core/Message.cpp
  core/Refusals.cpp core/State.cpp core/Stream.cpp)
set(cpu_sources cpu/CpuStream.cpp cpu/EntryPoints.cpp cpu/${exact}Heap.cpp
  cpu/Patches.cpp cpu/ThreadPool.cpp)
set(cuda_sources cuda/CudaStream.cpp cuda/Device.cpp cuda/DeviceMemory.cpp
  cuda/DeviceState.cpp cuda/Driver.cpp cuda/DriverApi.cpp cuda/EntryPoints.cpp
  cuda/Queue.cpp)

# rnnexport_bitcode_objects(<name> <triple> <flags> <sources>...)
function(rnnexport_bitcode_objects name triple flags)
  string(REGEX MATCH "^[^-]+" architecture ${triple})
  add_library(${name} OBJECT ${ARGN})
  target_include_directories(${name} PRIVATE . "${PROJECT_SOURCE_DIR}/include")
  target_compile_definitions(${name} PRIVATE
    RNNEXPORT_PROCESSOR="platform/${architecture}.h")
  # This replaces any options that a host has set for its own processor.
  set_property(TARGET ${name} PROPERTY COMPILE_OPTIONS
    --target=${triple} -emit-llvm -O2 -g0 -Wall -Wextra
    -ffreestanding -nostdlibinc -fno-exceptions -fno-rtti -fno-sanitize=all
    -fno-stack-protector -fno-unroll-loops -fno-vectorize -fasynchronous-unwind-tables
    ${checks} ${flags})
  set_property(TARGET ${name} PROPERTY INTERPROCEDURAL_OPTIMIZATION OFF)
endfunction()

# rnnexport_runtime(<triple> SYSTEM <name> DEVICES <cpu|cuda>... FLAGS <flags>...)
# Builds with platform/<architecture>.h and platform/<name>*.cpp. The flags choose
# the oldest processor, since the runtime must start on any, if only to refuse it.
function(rnnexport_runtime triple)
  cmake_parse_arguments(ARG "" "SYSTEM" "DEVICES;FLAGS" ${ARGN})
  string(MAKE_C_IDENTIFIER ${triple} target)
  set(core RNNExportRuntime_${target}_core)
  set(system RNNExportRuntime_${target}_system)
  file(GLOB system_sources CONFIGURE_DEPENDS platform/${ARG_SYSTEM}*.cpp)
  rnnexport_bitcode_objects(${core} ${triple} "${ARG_FLAGS}" ${core_sources})
  rnnexport_bitcode_objects(${system} ${triple} "${ARG_FLAGS}" ${system_sources})

  foreach(device IN LISTS ARG_DEVICES)
    set(name ${target}_${device})
    set(own RNNExportRuntime_${name})
    rnnexport_bitcode_objects(${own} ${triple} "${ARG_FLAGS}" ${${device}_sources})
    set(objects "$<TARGET_OBJECTS:${core}>" "$<TARGET_OBJECTS:${own}>")
    # A function of the system that is not called would still add its imports.
    add_custom_command(OUTPUT ${name}.bc
      COMMAND llvm-link ${objects} -o ${name}.portable.bc
      COMMAND llvm-link "$<TARGET_OBJECTS:${system}>" -o ${name}.system.bc
      COMMAND llvm-link --only-needed ${name}.portable.bc ${name}.system.bc -o ${name}.bc
      DEPENDS ${core} ${own} ${system} ${objects} "$<TARGET_OBJECTS:${system}>"
      BYPRODUCTS ${name}.portable.bc ${name}.system.bc COMMAND_EXPAND_LISTS VERBATIM)
    add_custom_target(${own}_bitcode DEPENDS ${name}.bc)
    list(APPEND runtime_names ${name})
    list(APPEND runtime_triples ${triple})
    list(APPEND runtime_devices ${device})
  endforeach()
  return(PROPAGATE runtime_names runtime_triples runtime_devices)
endfunction()

# The targets. embed/ makes its table from these three lists, which they fill.
set(runtime_names "")
set(runtime_triples "")
set(runtime_devices "")
rnnexport_runtime(x86_64-unknown-linux-gnu SYSTEM Linux DEVICES cpu cuda
  FLAGS -march=x86-64)
rnnexport_runtime(aarch64-unknown-linux-gnu SYSTEM Linux DEVICES cpu cuda
  FLAGS -march=armv8-a -mno-outline-atomics)

add_subdirectory(math)
add_subdirectory(embed)

if(NOT PROJECT_IS_TOP_LEVEL)
  # A host's flags are meant for its own processor. The last value in a folder
  # holds for all its targets, and embed/ has taken the host's by now.
  set(CMAKE_CXX_FLAGS "")
endif()
