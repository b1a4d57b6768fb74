rnnexport_tool(rnnexport-run COMPILER Calls.cpp Model.cpp Tensors.cpp rnnexport-run.cpp
  LINK RNNExportTarget)
