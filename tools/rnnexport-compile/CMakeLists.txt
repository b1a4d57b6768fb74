rnnexport_tool(rnnexport-compile COMPILER CommandLine.cpp Descriptions.cpp PassDumps.cpp Reporter.cpp
  SavedProgram.cpp rnnexport-compile.cpp LINK RNNExportTarget)
