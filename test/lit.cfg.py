"""Configuration of the FileCheck tests. lit defines `config` before it runs this file."""
# ruff: noqa: F821

import os
import shlex
import sys
from pathlib import Path

import lit.formats

config.name = "rnnexport"
config.test_format = lit.formats.ShTest()
config.suffixes = [".mlir", ".test"]
config.excludes = ["Inputs", "python"]
config.test_source_root = str(Path(__file__).parent)
config.environment["PATH"] = os.pathsep.join([*config.tool_folders, config.environment["PATH"]])
for name in ("ASAN_OPTIONS", "ASAN_SYMBOLIZER_PATH", "UBSAN_OPTIONS"):
    if name in os.environ:
        config.environment[name] = os.environ[name]

plugin = f"{config.build_folder}/lib/RNNExportPlugin.so"
load_plugin = [f"--load-{kind}-plugin={plugin}" for kind in ("dialect", "pass")]
preload = ["env", f"LD_PRELOAD={config.sanitizer_library}"]
commands = {
    "%build": [config.build_folder],
    "%cmake": [config.cmake],
    "%configure": [config.cmake, "-GNinja", f"-C{config.test_exec_root}/host-settings.cmake"],
    "%lit": [sys.executable, f"{config.tool_folders[-1]}/lit"],
    "%mlir-opt-with-plugin": [*preload, "mlir-opt", *load_plugin],
    "%python": [sys.executable],
}
config.substitutions += [(name, shlex.join(words)) for name, words in commands.items()]
