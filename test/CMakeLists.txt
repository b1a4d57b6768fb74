file(CONFIGURE OUTPUT lit.site.cfg.py CONTENT [[
config.tool_folders = [r"@PROJECT_BINARY_DIR@/bin", r"@LLVM_TOOLS_BINARY_DIR@"]
config.test_exec_root = r"@CMAKE_CURRENT_BINARY_DIR@"
lit_config.load_config(config, r"@CMAKE_CURRENT_SOURCE_DIR@/lit.cfg.py")
]] @ONLY)
