rnnexport_tool(rnnexport-compile COMPILER CommandLine.cpp rnnexport-compile.cpp
  LINK RNNExportTarget)
