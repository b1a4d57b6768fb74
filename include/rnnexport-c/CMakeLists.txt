# Each pass in a public Passes.td gets its C functions from here.
file(GLOB_RECURSE tables RELATIVE "${PROJECT_SOURCE_DIR}/include" CONFIGURE_DEPENDS
  "${PROJECT_SOURCE_DIR}/include/rnnexport/Passes.td")
list(TRANSFORM tables REPLACE "(.+)\\.td" "#include \"\\1.h\"\n" OUTPUT_VARIABLE headers)
list(TRANSFORM tables REPLACE ".+" "include \"\\0\"\n")
string(JOIN "" tables ${tables})
string(JOIN "" headers ${headers})
set(table "${PROJECT_BINARY_DIR}/lib/CAPI/PublicPasses.td")
file(CONFIGURE OUTPUT "${table}" CONTENT "${tables}")
file(CONFIGURE OUTPUT "${PROJECT_BINARY_DIR}/lib/CAPI/PublicPasses.h.inc" CONTENT "${headers}")

rnnexport_tablegen("${table}" Passes.h.inc -gen-pass-capi-header --prefix RNNExport)
rnnexport_tablegen("${table}" Passes.cpp.inc -gen-pass-capi-impl --prefix RNNExport)
