# It has a folder to itself, which tests put in LD_LIBRARY_PATH.
add_library(CudaDouble SHARED
  Access.cpp
  ControlOpcodes.cpp
  Decoder.cpp
  DeviceApi.cpp
  Driver.cpp
  FloatOpcodes.cpp
  Floats.cpp
  IntegerOpcodes.cpp
  Machine.cpp
  Memory.cpp
  MemoryApi.cpp
  MemoryOpcodes.cpp
  ModuleApi.cpp
  MoveOpcodes.cpp
  Parser.cpp
  Races.cpp
  Rows.cpp
  StreamApi.cpp)
set_target_properties(CudaDouble PROPERTIES
  OUTPUT_NAME cuda SOVERSION 1
  CXX_STANDARD 20 CXX_SCAN_FOR_MODULES OFF
  CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON
  UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_compile_options(CudaDouble PRIVATE -O2 -Wall -Wextra
  -ffp-contract=off -fno-math-errno -fno-strict-aliasing)
# Like the real driver, it keeps its state when the last model closes it.
target_link_options(CudaDouble PRIVATE "LINKER:-z,nodelete")

# Plain x86-64 has no fused multiply-add, and only narrow vectors.
include(CheckCXXSourceRuns)
check_cxx_source_runs([[int main() { return !__builtin_cpu_supports("x86-64-v3"); }]]
  RNNEXPORT_HOST_IS_X86_64_V3)
if(RNNEXPORT_HOST_IS_X86_64_V3)
  target_compile_options(CudaDouble PRIVATE -march=x86-64-v3)
endif()
