# Links `tools` and the extension so that they need only the glibc of RNNEXPORT_SYSROOT.
# Our code is still compiled with the system's headers, as LLVM's archives were.

set(triple ${CMAKE_SYSTEM_PROCESSOR}-conda-linux-gnu)
file(GLOB gcc "${RNNEXPORT_SYSROOT}/lib/gcc/${triple}/*")
foreach(target IN LISTS tools ITEMS RNNExportPythonNative)
  target_link_options(${target} PRIVATE
    "--sysroot=${RNNEXPORT_SYSROOT}/${triple}/sysroot" "--gcc-install-dir=${gcc}")
endforeach()

add_library(RNNExportGlibc OBJECT "${CMAKE_CURRENT_LIST_DIR}/WheelGlibc.c")
foreach(tool IN LISTS tools)
  target_link_libraries(${tool} PRIVATE RNNExportGlibc)
endforeach()

find_library(RNNEXPORT_STATIC_ZLIB libz.a REQUIRED)
find_library(RNNEXPORT_STATIC_ZSTD libzstd.a REQUIRED)
set(system_libraries
  "\"${RNNEXPORT_STATIC_ZLIB}\" \"${RNNEXPORT_STATIC_ZSTD}\" -ldl -lpthread -lrt")

# This wheel is for handing on, so it has the notices of what is linked into it.
foreach(package libclc-22 libzstd-dev llvm-22-dev zlib1g-dev)
  install(FILES /usr/share/doc/${package}/copyright
    DESTINATION "${SKBUILD_METADATA_DIR}/licenses/${package}" COMPONENT Wheel)
endforeach()
