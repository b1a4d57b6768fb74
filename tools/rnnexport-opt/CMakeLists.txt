rnnexport_tool(rnnexport-opt rnnexport-opt.cpp LINK RNNExportPipelines)
