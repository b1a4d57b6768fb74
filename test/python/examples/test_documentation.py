"""Runs the Python blocks of each page in order, in a folder of their own."""

import re
import runpy
from pathlib import Path

import numpy as np
import onnx.parser
import pytest
import torch

import rnnexport
from rnnexport._tools import run_tool

ROOT = Path(__file__).parents[3]
BLOCK = re.compile(r"^```python\n(.*?)^```", re.M | re.S)
PAGES = [
    page
    for page in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
    # The tutorial is several programs, and has a test of its own.
    if BLOCK.search(page.read_text()) and page.name != "tutorial.md"
]
ONNX_MODEL = """
<ir_version: 9, opset_import: ["": 17]>
model (float[T, B, 40] x, float[B, 40] state) => (float[T, B, 40] y) { y = Add(x, state) }
"""


@pytest.fixture(scope="module")
def given():
    """What a page may speak of without making it."""
    torch.manual_seed(0)
    model, x = torch.nn.LSTM(40, 128, num_layers=2).eval(), torch.randn(7, 4, 40)
    return {
        "np": np,
        "rnnexport": rnnexport,
        "torch": torch,
        "model": model,
        "compiled": rnnexport.compile(model, (x,)),
        "x": x,
        "h": torch.randn(2, 4, 128),
        "c": torch.randn(2, 4, 128),
        "state": torch.randn(4, 40),
        "n": 3,
    }


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_run(page, given, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    onnx.save(onnx.parser.parse_model(ONNX_MODEL), "model.onnx")
    # A traceback then gives the line in the page.
    text, script = page.read_text(), ""
    for block in BLOCK.finditer(text):
        script += "\n" * (text.count("\n", 0, block.start(1)) - script.count("\n")) + block[1]
    path = tmp_path / f"{page.stem}_page.py"
    path.write_text(script)
    runpy.run_path(str(path), given)


def test_the_manual_names_each_pass_and_no_other():
    name = r"(?:convert-)?rnn(?:export|x|abi|cpu|gpu)?-[a-z-]+"
    known = set(re.findall(rf"^ +--({name})", run_tool("rnnexport-opt", ["--help"]).decode(), re.M))
    text = "".join((ROOT / "docs" / page).read_text() for page in ("architecture.md", "passes.md"))
    named = set(re.findall(rf"`(?:--)?({name})`", text)) - {"rnnexport-opt", "rnnexport-compile"}
    assert named == known
