"""Reads `rnnexport-opt --list-passes`, and fails if one of ours has no test named after it."""

import re
import sys
from pathlib import Path

tests = {path: path.read_text() for path in Path(sys.argv[1]).glob("[A-Z]*/**/*.mlir")}


def is_own_test(path, flag):
    # A conversion has a folder of tests.
    is_named = path.stem == flag.partition("-")[2] or "Conversion" in path.parts
    return is_named and flag in tests[path]


flags = re.findall(r"^\s*--((?:convert-[\w-]*)?rnn[\w-]*)", sys.stdin.read(), re.M)
assert flags, "no pass was listed"
untested = [flag for flag in flags if not any(is_own_test(path, flag) for path in tests)]
sys.exit(f"no test of their own: {', '.join(untested)}" if untested else 0)
