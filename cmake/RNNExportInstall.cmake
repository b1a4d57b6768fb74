# Installs the headers and the files that find_package(RNNExport) reads. Each
# target installs itself, through rnnexport_export.

include(CMakePackageConfigHelpers)

install(DIRECTORY "${PROJECT_SOURCE_DIR}/include/" "${PROJECT_BINARY_DIR}/include/"
  TYPE INCLUDE COMPONENT Development
  FILES_MATCHING PATTERN "*.h" PATTERN "*.h.inc" PATTERN "*.td"
  PATTERN CMakeFiles EXCLUDE)

set(package "${CMAKE_INSTALL_LIBDIR}/cmake/RNNExport")
set(config "${PROJECT_BINARY_DIR}/package/RNNExportConfig")
configure_package_config_file("${CMAKE_CURRENT_LIST_DIR}/RNNExportConfig.cmake.in"
  "${config}.cmake" INSTALL_DESTINATION "${package}"
  PATH_VARS CMAKE_INSTALL_INCLUDEDIR)
write_basic_package_version_file("${config}Version.cmake"
  COMPATIBILITY SameMinorVersion)
install(FILES "${config}.cmake" "${config}Version.cmake"
  DESTINATION "${package}" COMPONENT Development)

# A package of its own, since compiling a model needs neither MLIR's headers nor its libraries.
install(FILES "${PROJECT_SOURCE_DIR}/python/rnnexport/_cmake/RNNExportModelsConfig.cmake"
  DESTINATION "${package}Models" COMPONENT Tools)

set(groups Core)
if(RNNEXPORT_COMPILER)
  list(APPEND groups Compiler)

  set(suite "${CMAKE_INSTALL_DATADIR}/rnnexport/conformance")
  file(RELATIVE_PATH tools_from_suite "${CMAKE_INSTALL_FULL_DATADIR}/rnnexport/conformance"
    "${CMAKE_INSTALL_FULL_BINDIR}")
  configure_file("${CMAKE_CURRENT_LIST_DIR}/ConformanceSuite.cfg.in" package/lit.cfg @ONLY)
  install(DIRECTORY "${PROJECT_SOURCE_DIR}/test/conformance/"
    DESTINATION "${suite}" COMPONENT Development)
  install(FILES "${PROJECT_BINARY_DIR}/package/lit.cfg"
    DESTINATION "${suite}" COMPONENT Development)
endif()
foreach(group ${groups})
  install(EXPORT RNNExport${group}Targets NAMESPACE RNNExport::
    DESTINATION "${package}" COMPONENT Development)
endforeach()
