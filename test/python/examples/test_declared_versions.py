"""Each place that states a version agrees with pyproject.toml."""

import re
import tomllib
from pathlib import Path

import rnnexport

ROOT = Path(__file__).parents[3]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]


def test_our_own_version():
    assert rnnexport.__version__ == PROJECT["version"]
    assert (
        f"project(RNNExport VERSION {PROJECT['version']} " in (ROOT / "CMakeLists.txt").read_text()
    )


def test_the_classifiers_span_the_pythons():
    """scripts/versions takes its Pythons from them."""
    minors = [int(each) for each in re.findall(r"Python :: 3\.(\d+)", str(PROJECT["classifiers"]))]
    assert PROJECT["requires-python"] == f">=3.{minors[0]},<3.{minors[-1] + 1}"
