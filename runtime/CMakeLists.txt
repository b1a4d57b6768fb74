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

set(core_sources core/Binding.cpp core/Checks.cpp
  core/Chunks.cpp core/Marks.cpp core/${exact}Memory.cpp core/Message.cpp
  core/Refusals.cpp core/Region.cpp core/State.cpp core/Stream.cpp)
set(cpu_sources cpu/CpuStream.cpp cpu/EntryPoints.cpp cpu/${exact}Heap.cpp
  cpu/Patches.cpp)
set(routine_sources routines/Floats.cpp routines/Integers.cpp routines/Libm.cpp
  routines/Windows.cpp)
set(cuda_sources cuda/CudaStream.cpp cuda/Device.cpp cuda/DeviceMemory.cpp
  cuda/DeviceState.cpp cuda/Driver.cpp cuda/DriverApi.cpp cuda/EntryPoints.cpp
  cuda/Queue.cpp)

# rnnexport_bitcode_objects(<name> <triple> <flags> <sources>...)
function(rnnexport_bitcode_objects name triple flags)
  string(REGEX MATCH "^thumb|^[^-]+" architecture ${triple})
  string(REPLACE arm64 aarch64 architecture ${architecture})
  add_library(${name} OBJECT ${ARGN})
  target_include_directories(${name} PRIVATE . "${PROJECT_SOURCE_DIR}/include")
  target_compile_definitions(${name} PRIVATE
    RNNEXPORT_PROCESSOR="platform/${architecture}.h")
  # This replaces any options that a host has set for its own processor.
  set_property(TARGET ${name} PROPERTY COMPILE_OPTIONS
    --target=${triple} -emit-llvm -O2 -g0 -Wall -Wextra
    -ffreestanding -nostdlibinc -fno-exceptions -fno-rtti -fno-sanitize=all
    -fno-stack-protector -fno-unroll-loops -fno-vectorize -fasynchronous-unwind-tables
    ${flags})
  set_property(TARGET ${name} PROPERTY INTERPROCEDURAL_OPTIMIZATION OFF)
endfunction()

# rnnexport_runtime(<triple> [SYSTEM <name>] DEVICES <cpu|cuda>... FLAGS <flags>...
#                   [NO_THREADS] [SOURCES <more>...])
# Builds with platform/<architecture>.h and platform/<name>*.cpp. The flags choose
# the oldest processor, since the runtime must start on any, if only to refuse it.
function(rnnexport_runtime triple)
  cmake_parse_arguments(ARG "NO_THREADS" "SYSTEM" "DEVICES;FLAGS;SOURCES" ${ARGN})
  string(MAKE_C_IDENTIFIER ${triple} target)
  set(core RNNExportRuntime_${target}_core)
  set(system RNNExportRuntime_${target}_system)
  set(routines RNNExportRuntime_${target}_routines)
  rnnexport_bitcode_objects(${routines} ${triple} "${ARG_FLAGS};-ffp-contract=off"
    ${routine_sources})
  add_custom_command(OUTPUT ${target}_routines.bc
    COMMAND llvm-link "$<TARGET_OBJECTS:${routines}>" -o ${target}_routines.bc
    DEPENDS ${routines} "$<TARGET_OBJECTS:${routines}>" COMMAND_EXPAND_LISTS VERBATIM)
  add_custom_target(${routines}_bitcode DEPENDS ${target}_routines.bc)
  list(APPEND runtime_names ${target}_routines)
  list(APPEND runtime_triples ${triple})
  list(APPEND runtime_devices routines)

  if(ARG_NO_THREADS)
    list(APPEND ARG_FLAGS -DRNNEXPORT_NO_THREADS)
  else()
    list(APPEND cpu_sources cpu/ThreadPool.cpp)
  endif()
  if(triple MATCHES "linux-gnu$")
    list(APPEND ARG_FLAGS ${checks})
  else()
    # Only Linux has the sanitizers' library.
    list(TRANSFORM core_sources REPLACE Exact "")
    list(TRANSFORM cpu_sources REPLACE Exact "")
  endif()
  list(APPEND cpu_sources ${ARG_SOURCES})
  rnnexport_bitcode_objects(${core} ${triple} "${ARG_FLAGS}" ${core_sources})
  if(ARG_SYSTEM)
    file(GLOB system_sources CONFIGURE_DEPENDS platform/${ARG_SYSTEM}*.cpp)
    rnnexport_bitcode_objects(${system} ${triple} "${ARG_FLAGS}" ${system_sources})
  endif()

  foreach(device IN LISTS ARG_DEVICES)
    set(name ${target}_${device})
    set(own RNNExportRuntime_${name})
    rnnexport_bitcode_objects(${own} ${triple} "${ARG_FLAGS}" ${${device}_sources})
    set(objects "$<TARGET_OBJECTS:${core}>" "$<TARGET_OBJECTS:${own}>")
    if(ARG_SYSTEM)
      # A function of the system that is not called would still add its imports.
      add_custom_command(OUTPUT ${name}.bc
        COMMAND llvm-link ${objects} -o ${name}.portable.bc
        COMMAND llvm-link "$<TARGET_OBJECTS:${system}>" -o ${name}.system.bc
        COMMAND llvm-link --only-needed ${name}.portable.bc ${name}.system.bc -o ${name}.bc
        DEPENDS ${core} ${own} ${system} ${objects} "$<TARGET_OBJECTS:${system}>"
        BYPRODUCTS ${name}.portable.bc ${name}.system.bc COMMAND_EXPAND_LISTS VERBATIM)
    else()
      add_custom_command(OUTPUT ${name}.bc COMMAND llvm-link ${objects} -o ${name}.bc
        DEPENDS ${core} ${own} ${objects} COMMAND_EXPAND_LISTS VERBATIM)
    endif()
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
rnnexport_runtime(aarch64-unknown-linux-android24 SYSTEM Linux DEVICES cpu
  FLAGS -march=armv8-a -mno-outline-atomics)
rnnexport_runtime(x86_64-pc-windows-msvc SYSTEM Windows DEVICES cpu FLAGS -march=x86-64 -fno-pic)
rnnexport_runtime(x86_64-apple-macosx10.15 SYSTEM Apple DEVICES cpu FLAGS -march=x86-64)
rnnexport_runtime(arm64-apple-macosx11.0 SYSTEM Apple DEVICES cpu FLAGS -mcpu=apple-m1)
rnnexport_runtime(arm64-apple-ios13.0 SYSTEM Apple DEVICES cpu FLAGS -mcpu=apple-a7)
rnnexport_runtime(wasm32-unknown-unknown DEVICES cpu NO_THREADS SOURCES web/Memory.cpp
  FLAGS -Os -mcpu=mvp -mbulk-memory -mmutable-globals -mnontrapping-fptoint -msign-ext -fno-pic)
set(firmware -Os -fno-pic -fno-asynchronous-unwind-tables -fno-unwind-tables -fomit-frame-pointer
  -DRNNEXPORT_SCARCE_MEMORY)
rnnexport_runtime(thumbv7em-unknown-none-eabihf DEVICES cpu NO_THREADS
  FLAGS -mcpu=cortex-m4 ${firmware})
rnnexport_runtime(thumbv8.1m.main-unknown-none-eabihf DEVICES cpu NO_THREADS
  FLAGS -mcpu=cortex-m55 ${firmware})

add_subdirectory(math)
add_subdirectory(embed)

if(NOT PROJECT_IS_TOP_LEVEL)
  # A host's flags are meant for its own processor. The last value in a folder
  # holds for all its targets, and embed/ has taken the host's by now.
  set(CMAKE_CXX_FLAGS "")
endif()
