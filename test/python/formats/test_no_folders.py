"""What is shipped does not tell where its author keeps files."""

import pickle
import re
import runpy
import tempfile
from pathlib import Path

import numpy as np
import onnx.parser
import pytest
import torch

import rnnexport

ROOT = Path(__file__).parents[3]
SOURCE = """import torch
class Model(torch.nn.Module):
    def forward(self, x, rows):
        return x[rows]
"""
X, ROWS = torch.ones(5, 4), torch.tensor([1])


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "Ann's secret, private: work").mkdir()
    return folder


def assert_no_folder(compiled, folder):
    shipped = {"pickle": pickle.dumps(compiled)}
    for name in ("m.so", "m.a", "m.o"):
        compiled.save(folder / name)
    shipped |= {path.name: path.read_bytes() for path in folder.glob("m.*")}
    for name, contents in shipped.items():
        for place in (
            "secret",
            "private",
            f"{ROOT}/",
            f"{tempfile.gettempdir()}/",
            "site-packages",
        ):
            assert place.encode() not in contents, name


@pytest.mark.parametrize(
    ("form", "target"),
    [("module", "cpu"), ("module", "cuda"), ("script", "cpu"), ("pt2", "cpu"), ("mlir", "cpu")],
)
def test_a_check_keeps_its_file_and_line(folder, form, target, cuda):
    (folder / "net.py").write_text(SOURCE)
    source = runpy.run_path(str(folder / "net.py"))["Model"]()
    if form == "script":
        source = torch.jit.trace(source, (X, ROWS))
    elif form == "pt2":
        torch.export.save(torch.export.export(source, (X, ROWS)), source := folder / "net.pt2")
    elif form == "mlir":
        rnnexport.import_model(source, (X, ROWS)).save(source := folder / "net.mlirbc")
    compiled = rnnexport.compile(source, () if form == "mlir" else (X, ROWS), target=target)
    assert_no_folder(compiled, folder)
    with pytest.raises(rnnexport.InputError, match=r"^net\.py:4: "):
        compiled(X, ROWS + 9)


def test_onnx_names_and_notes(folder):
    model = onnx.parser.parse_model(
        """<ir_version: 9, opset_import: ["": 17]>
        g (float[N] x, int64[1] i, int64[1] j) => (float[1] y)
        { a = Gather(x, i)  b = Gather(x, j)  y = Add(a, b) }"""
    )
    first, second, _ = model.graph.node
    first.name = "/encoder/rnn/Gather_1"
    second.name = "D:\\private" + "\\secret" * 30 + "\\net.py:7"
    model.doc_string = first.doc_string = model.graph.name = f"{folder}/net.py(3): forward"
    model.metadata_props.add(key="source", value=str(folder))
    onnx.save(model, folder / "net.onnx")
    compiled = rnnexport.compile(folder / "net.onnx")
    assert_no_folder(compiled, folder)
    for indices, name in (([[9], [0]], first.name), ([[0], [9]], "net.py:7")):
        with pytest.raises(
            rnnexport.InputError, match=re.escape(f"net.onnx: Gather node '{name}'")
        ):
            compiled(np.ones(3, "f"), *np.array(indices))
