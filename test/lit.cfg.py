"""Configuration of the FileCheck tests. lit defines `config` before it runs this file."""
# ruff: noqa: F821

import os

import lit.formats

config.name = "rnnexport"
config.test_format = lit.formats.ShTest()
config.suffixes = [".mlir", ".test"]
config.excludes = ["Inputs", "python"]
config.test_source_root = os.path.dirname(__file__)
config.environment["PATH"] = os.pathsep.join([*config.tool_folders, config.environment["PATH"]])
