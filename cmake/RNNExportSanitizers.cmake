# The flags of a sanitizer build. Its library is the shared one, since Python and
# mlir-opt must preload it, and the tools that they start inherit that.

execute_process(
  COMMAND "${CMAKE_CXX_COMPILER}"
          "-print-file-name=libclang_rt.asan-${CMAKE_SYSTEM_PROCESSOR}.so"
  OUTPUT_VARIABLE library OUTPUT_STRIP_TRAILING_WHITESPACE)
if(NOT EXISTS "${library}")
  message(FATAL_ERROR "clang has no ${library}: install libclang-rt-22-dev")
endif()
set(RNNEXPORT_SANITIZER_LIBRARY "${library}" CACHE INTERNAL "")
cmake_path(GET library PARENT_PATH folder)

set(RNNEXPORT_SANITIZER_FLAGS -fsanitize=address,undefined -fno-sanitize-recover=all)
set(RNNEXPORT_SANITIZER_LINK_FLAGS -shared-libasan "-Wl,-rpath,${folder}")
add_compile_options(${RNNEXPORT_SANITIZER_FLAGS})
add_link_options(${RNNEXPORT_SANITIZER_FLAGS} ${RNNEXPORT_SANITIZER_LINK_FLAGS})
