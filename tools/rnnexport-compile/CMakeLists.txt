rnnexport_tool(rnnexport-compile CommandLine.cpp rnnexport-compile.cpp
  LINK RNNExportTarget)
