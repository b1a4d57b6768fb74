# Links the tools so that they need no LLVM, and installs them into the wheel.

set(RNNEXPORT_SYSROOT "" CACHE PATH "A conda environment with an older glibc to link against")
set(tools rnnexport-compile rnnexport-opt)
set(system_libraries "-lz -lzstd")
if(RNNEXPORT_SYSROOT)
  include(WheelSysroot)
endif()

# The shared libraries give way to a linker script that lists the archives. This
# also covers the targets that LLVM exports, which link the shared ones by name.
file(GLOB archives "${LLVM_LIBRARY_DIR}/libMLIR*.a" "${LLVM_LIBRARY_DIR}/libLLVM*.a"
     "${LLVM_LIBRARY_DIR}/libPolly*.a")
list(JOIN archives "\"\n\"" archives)
set(script "${PROJECT_BINARY_DIR}/archives.ld")
file(CONFIGURE OUTPUT "${script}"
  CONTENT "GROUP(\"${archives}\" AS_NEEDED(${system_libraries}))\n")
foreach(library MLIR LLVM ZLIB::ZLIB zstd::libzstd_shared)
  if(NOT TARGET ${library})
    continue()
  endif()
  set_property(TARGET ${library} PROPERTY IMPORTED_LOCATION "${script}")
  get_target_property(configurations ${library} IMPORTED_CONFIGURATIONS)
  foreach(configuration IN LISTS configurations)
    set_property(TARGET ${library} PROPERTY IMPORTED_LOCATION_${configuration} "${script}")
  endforeach()
endforeach()

# lld initialises every back end. Empty stand-ins keep the unused ones out.
set(unused ${LLVM_TARGETS_TO_BUILD})
list(REMOVE_ITEM unused AArch64 ARM NVPTX WebAssembly X86)
set(definitions "")
foreach(back_end IN LISTS unused)
  foreach(part TargetInfo Target TargetMC AsmPrinter AsmParser)
    string(APPEND definitions "void LLVMInitialize${back_end}${part}(void) {}\n")
  endforeach()
endforeach()
file(CONFIGURE OUTPUT "${PROJECT_BINARY_DIR}/UnusedBackEnds.c" CONTENT "${definitions}")
add_library(RNNExportStandIns OBJECT "${PROJECT_BINARY_DIR}/UnusedBackEnds.c"
  "${CMAKE_CURRENT_LIST_DIR}/WheelManifests.cpp")
target_link_libraries(RNNExportStandIns PRIVATE RNNExportHeaders)

foreach(tool IN LISTS tools)
  target_link_libraries(${tool} PRIVATE RNNExportStandIns)
  target_link_options(${tool} PRIVATE -static-libstdc++ -static-libgcc
    LINKER:--as-needed,--gc-sections,--strip-all)
  set_target_properties(${tool} PROPERTIES SKIP_BUILD_RPATH ON INSTALL_RPATH ""
    INSTALL_RPATH_USE_LINK_PATH OFF)
  install(TARGETS ${tool} DESTINATION rnnexport/_bin COMPONENT Wheel)
endforeach()

# The checkout's own copy of the extension stays as it is.
set_target_properties(RNNExportPythonNative PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/python")
install(TARGETS RNNExportPythonNative DESTINATION rnnexport/_runtime COMPONENT Wheel)
