# The compiler, linker and MLIR with which pip builds the wheel.

set(llvm /usr/lib/llvm-22)
if(DEFINED ENV{RNNEXPORT_LLVM})
  set(llvm "$ENV{RNNEXPORT_LLVM}")
endif()
if(NOT EXISTS "${llvm}/bin/clang++" OR NOT EXISTS "${llvm}/lib/cmake/mlir")
  message(FATAL_ERROR "Building rnnexport from source needs clang, lld and MLIR 22 in ${llvm}, "
    "or in the folder that RNNEXPORT_LLVM names. docs/install.md lists the packages.")
endif()

set(CMAKE_C_COMPILER "${llvm}/bin/clang")
set(CMAKE_CXX_COMPILER "${llvm}/bin/clang++")
set(CMAKE_EXE_LINKER_FLAGS_INIT -fuse-ld=lld)
set(CMAKE_MODULE_LINKER_FLAGS_INIT -fuse-ld=lld)
# The time goes to LLVM's code rather than ours. Assertions must be off, since
# the linker would put our copies of inline functions in place of the archives'.
set(CMAKE_CXX_FLAGS_RELEASE "-O1 -DNDEBUG" CACHE STRING "")
set(MLIR_DIR "${llvm}/lib/cmake/mlir" CACHE PATH "")
