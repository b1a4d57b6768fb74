# The extension that calls compiled models. It links neither LLVM nor MLIR.

if(NOT Python_EXECUTABLE AND EXISTS "${PROJECT_SOURCE_DIR}/.venv/bin/python")
  set(Python_EXECUTABLE "${PROJECT_SOURCE_DIR}/.venv/bin/python")
endif()
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
# CMake 3.25 does not know where NumPy 2 keeps its headers.
execute_process(
  COMMAND "${Python_EXECUTABLE}" -c "import numpy; print(numpy.get_include())"
  OUTPUT_VARIABLE numpy_headers OUTPUT_STRIP_TRAILING_WHITESPACE
  COMMAND_ERROR_IS_FATAL ANY)

# It shares the runtime's binding of the CUDA driver, which it loads on first use.
set(runtime "${PROJECT_SOURCE_DIR}/runtime")
Python_add_library(RNNExportPythonNative MODULE
  DLPack.cpp Device.cpp Module.cpp Plan.cpp Sampler.cpp Stream.cpp Turn.cpp Watch.cpp
  "${runtime}/core/Message.cpp" "${runtime}/cuda/DriverApi.cpp"
  "${runtime}/platform/${CMAKE_SYSTEM_NAME}.cpp")
target_compile_definitions(RNNExportPythonNative PRIVATE
  RNNEXPORT_PROCESSOR="platform/${CMAKE_SYSTEM_PROCESSOR}.h")
target_include_directories(RNNExportPythonNative PRIVATE
  "${PROJECT_SOURCE_DIR}/include" "${runtime}")
target_include_directories(RNNExportPythonNative SYSTEM PRIVATE "${numpy_headers}")
# Its loops are too short to gain from becoming calls to memset and memcpy.
target_compile_options(RNNExportPythonNative PRIVATE -O2 -fno-builtin -fno-plt
  -ffunction-sections -Wall -Wextra)
# An older glibc has these apart.
target_link_libraries(RNNExportPythonNative PRIVATE dl pthread rt)
# Loading the system's libstdc++ first would break a torch that needs a newer one.
target_link_options(RNNExportPythonNative PRIVATE -static-libstdc++
  LINKER:--exclude-libs,ALL LINKER:--gc-sections)
set_target_properties(RNNExportPythonNative PROPERTIES
  OUTPUT_NAME _native CXX_VISIBILITY_PRESET hidden
  LIBRARY_OUTPUT_DIRECTORY "${PROJECT_SOURCE_DIR}/python/rnnexport/_runtime")

# One build serves every later Python, but for a free-threaded one, which has no stable ABI.
if(NOT Python_SOABI MATCHES "^cpython-[0-9]+t")
  target_compile_definitions(RNNExportPythonNative PRIVATE Py_LIMITED_API=0x030b0000)
  set_target_properties(RNNExportPythonNative PROPERTIES SUFFIX .abi3.so)
endif()
# Python would prefer a file that is named for its own version.
add_custom_command(TARGET RNNExportPythonNative PRE_LINK
  COMMAND "${CMAKE_COMMAND}" -E rm -f
          "$<TARGET_FILE_DIR:RNNExportPythonNative>/_native.${Python_SOABI}.so" VERBATIM)
