# The math functions of kernels, as LLVM bitcode for NVIDIA GPUs. The compiler
# holds that bitcode, with only as much of libclc as it calls.

find_file(RNNEXPORT_LIBCLC nvptx64--.bc REQUIRED
  HINTS "${LLVM_INSTALL_PREFIX}/share/clc" "${LLVM_INSTALL_PREFIX}/lib/clc"
  PATHS /usr/lib/clc /usr/lib64/clc /usr/share/clc
  DOC "The bitcode of libclc for NVIDIA GPUs (Debian's libclc-22)")

if(NOT PROJECT_IS_TOP_LEVEL)
  # A host's flags are meant for its own processor.
  set(CMAKE_CXX_FLAGS "")
  set_property(DIRECTORY PROPERTY COMPILE_OPTIONS "")
  set(CMAKE_INTERPROCEDURAL_OPTIMIZATION OFF)
endif()

add_library(RNNExportDeviceMath OBJECT Activations.cpp Libclc.cpp)
set_target_properties(RNNExportDeviceMath PROPERTIES POSITION_INDEPENDENT_CODE OFF)
target_compile_options(RNNExportDeviceMath PRIVATE
  --target=nvptx64-unknown-unknown -emit-llvm -O2 -g0 -Wall -Wextra -ffp-contract=off
  -ffreestanding -nostdlibinc -fno-exceptions -fno-rtti -fno-sanitize=all
  -fno-math-errno)

set(objects "$<TARGET_OBJECTS:RNNExportDeviceMath>")
set(bitcode "${CMAKE_CURRENT_BINARY_DIR}/nvptx64.bc")
add_custom_command(OUTPUT "${bitcode}"
  COMMAND llvm-link "${objects}" -o ours.bc
  COMMAND llvm-link --only-needed --internalize ours.bc "${RNNEXPORT_LIBCLC}" -o "${bitcode}"
  DEPENDS RNNExportDeviceMath "${objects}" "${RNNEXPORT_LIBCLC}"
  BYPRODUCTS ours.bc COMMAND_EXPAND_LISTS VERBATIM)
add_custom_target(RNNExportDeviceMath_bitcode DEPENDS "${bitcode}")
