add_subdirectory(rnnexport-opt)
add_subdirectory(rnnexport-compile)
