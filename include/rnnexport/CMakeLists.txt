add_subdirectory(Dialect/RNNExport)
add_subdirectory(Dialect/RNNX)
add_subdirectory(Conversion)
add_subdirectory(Transforms)
