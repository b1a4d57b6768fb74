cmake_minimum_required(VERSION 3.20)
project(Model LANGUAGES C CXX)

find_package(RNNExportModels REQUIRED)
rnnexport_add_model(sum SOURCE ../../python/runtime/models/running_sum.mlir)

add_executable(model main.cpp)
target_compile_features(model PRIVATE cxx_std_20)
target_link_libraries(model PRIVATE sum)
