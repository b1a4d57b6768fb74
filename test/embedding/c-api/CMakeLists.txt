cmake_minimum_required(VERSION 3.25)
# The libraries are C++, so its compiler does the linking.
project(CAPITest LANGUAGES C CXX)

find_package(RNNExport 0.1 REQUIRED COMPONENTS Compiler)

add_executable(c-api main.c)
set_target_properties(c-api PROPERTIES C_STANDARD 99)
target_compile_options(c-api PRIVATE -Wall -Wextra -Werror -pedantic)
target_link_libraries(c-api PRIVATE RNNExport::CAPITarget ${CMAKE_DL_LIBS})

# public_passes.py writes it.
if(PASSES_SOURCE)
  add_executable(passes "${PASSES_SOURCE}")
  target_compile_options(passes PRIVATE -Wall -Werror)
  target_link_libraries(passes PRIVATE RNNExport::CAPI)
endif()
