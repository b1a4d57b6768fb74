cmake_minimum_required(VERSION 3.25)
project(SuperProject LANGUAGES C CXX)

add_subdirectory(../../.. rnnexport)
add_subdirectory(../host host)
