rnnexport_tool(rnnexport-lsp-server rnnexport-lsp-server.cpp
  LINK RNNExportPipelines)
