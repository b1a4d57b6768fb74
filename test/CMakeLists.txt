# The projects under embedding/ are built the way that this one was.
list(JOIN RNNEXPORT_SANITIZER_FLAGS " " host_flags)
list(JOIN RNNEXPORT_SANITIZER_LINK_FLAGS " " host_link_flags)
file(CONFIGURE OUTPUT host-settings.cmake CONTENT [[
set(CMAKE_C_COMPILER "@CMAKE_C_COMPILER@" CACHE FILEPATH "")
set(CMAKE_CXX_COMPILER "@CMAKE_CXX_COMPILER@" CACHE FILEPATH "")
set(CMAKE_C_FLAGS "@host_flags@" CACHE STRING "")
set(CMAKE_CXX_FLAGS "@host_flags@" CACHE STRING "")
set(CMAKE_EXE_LINKER_FLAGS "@CMAKE_EXE_LINKER_FLAGS@ @host_link_flags@" CACHE STRING "")
set(MLIR_DIR "@MLIR_CMAKE_DIR@" CACHE PATH "")
]] @ONLY)

file(CONFIGURE OUTPUT lit.site.cfg.py CONTENT [[
config.build_folder = r"@PROJECT_BINARY_DIR@"
config.cmake = r"@CMAKE_COMMAND@"
config.sanitizer_library = r"@RNNEXPORT_SANITIZER_LIBRARY@"
config.tool_folders = [r"@PROJECT_BINARY_DIR@/bin", r"@LLVM_TOOLS_BINARY_DIR@"]
config.test_exec_root = r"@CMAKE_CURRENT_BINARY_DIR@"
lit_config.load_config(config, r"@CMAKE_CURRENT_SOURCE_DIR@/lit.cfg.py")
]] @ONLY)

add_subdirectory(cuda_double)
