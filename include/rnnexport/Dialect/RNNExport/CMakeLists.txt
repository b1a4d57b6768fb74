rnnexport_tablegen(IR/RNNExportBase.td IR/Dialect.h.inc -gen-dialect-decls)
rnnexport_tablegen(IR/RNNExportBase.td IR/Dialect.cpp.inc -gen-dialect-defs)
rnnexport_tablegen(IR/RNNExportBase.td IR/Enums.h.inc -gen-enum-decls)
rnnexport_tablegen(IR/RNNExportBase.td IR/Enums.cpp.inc -gen-enum-defs)
rnnexport_tablegen(IR/RNNExportBase.td IR/Attributes.h.inc -gen-attrdef-decls)
rnnexport_tablegen(IR/RNNExportBase.td IR/Attributes.cpp.inc -gen-attrdef-defs)
rnnexport_tablegen(IR/Interfaces.td IR/Interfaces.h.inc -gen-op-interface-decls)
rnnexport_tablegen(IR/Interfaces.td IR/Interfaces.cpp.inc -gen-op-interface-defs)
rnnexport_tablegen(IR/RNNExportOps.td IR/Ops.h.inc -gen-op-decls)
rnnexport_tablegen(IR/RNNExportOps.td IR/Ops.cpp.inc -gen-op-defs)
rnnexport_tablegen(IR/RNNExportOps.td ops.md -gen-dialect-doc -dialect=rnnexport)
rnnexport_tablegen(Transforms/Passes.td Transforms/Passes.h.inc
  -gen-pass-decls -name Transforms)

add_custom_target(update-op-docs
  COMMAND "${CMAKE_COMMAND}" -E copy ops.md "${PROJECT_SOURCE_DIR}/docs/ops.md"
  COMMAND "${CMAKE_COMMAND}" -E copy ../RNNX/ops.md "${PROJECT_SOURCE_DIR}/docs/rnnx-ops.md"
  COMMENT "Updating docs/ops.md and docs/rnnx-ops.md" VERBATIM)
add_dependencies(update-op-docs RNNExportGenerated)
