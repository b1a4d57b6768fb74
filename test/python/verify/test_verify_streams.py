"""`compile` compares a stream's joined pieces with its offline source."""

from pathlib import Path

import pytest
import torch
from torch import nn

import rnnexport
from rnnexport import _api, _compiler
from rnnexport._verify.chunks import Cut

TEXT = (Path(__file__).parents[1] / "runtime" / "models" / "pairs.mlir").read_text()
# So that it does not matter which entry ran.
TEXT = TEXT.replace("dense<1> :", "dense<0> :").replace(
    "%entry = arith.constant dense<2>", "%entry = arith.constant dense<0>"
)


class Pairs(nn.Module):
    def forward(self, x):
        assert len(x) > 1
        return nn.functional.pad(x, (0, len(x) % 2)).reshape(-1, 2).sum(1), torch.tensor(0)


def compile_as(text, monkeypatch):
    monkeypatch.setattr(_api, "find_program", lambda *_: rnnexport.Program(text, {}))
    return rnnexport.compile(Pairs(), (torch.randn(4),), stream="T")


def test_it_compiles_once_and_skips_what_the_source_refuses(monkeypatch):
    compile_mlir, compiled = _compiler.compile_mlir, []

    def counted(*args, **kwargs):
        compiled.append(compile_mlir(*args, **kwargs))
        return compiled[-1]

    monkeypatch.setattr(_compiler, "compile_mlir", counted)
    assert [compile_as(TEXT, monkeypatch)] == compiled
    assert compiled[0].state_dict()["rnnexport.stream.position"] == 0


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("arith.addf %first, %second", "arith.subf %first, %second", "in chunks of"),
        ("%all[%steps] [1]", "%all[0] [1]", "in chunks of"),
        ("%last[0] [%odd]", "%last[0] [%none]", "float32.*, and not float32"),
        ("position, %zero :", "position, %counter :", "in a row"),
        (
            "  %end =",
            '%some = arith.cmpi ne, %steps, %c0 : index rnnexport.assert %some, "none" : i1 %end =',
            "in chunks of 0.*none, though it takes it whole",
        ),
    ],
    ids=["frame", "carry", "flush", "restart", "empty"],
)
def test_a_fault_in_any_entry_is_found(right, wrong, message, monkeypatch):
    text = TEXT.replace(right, wrong).replace(
        "  %y = tensor.ex", "  %none = arith.constant 0 : index\n  %y = tensor.ex"
    )
    with pytest.raises(rnnexport.UnsupportedError, match=f"differs from PyTorch.*{message}"):
        compile_as(text, monkeypatch)


def test_a_long_recording_takes_a_bounded_number_of_chunks():
    assert list(Cut((0, 3)).ends(7)) == [0, 3, 3, 6, 6]
    assert list(Cut().ends(7)) == []
    ends = list(Cut((4,), most=20).ends(10**6 + 1))
    assert len(ends) < 30 and ends[:2] == [4, 8] and ends[-2:] == [10**6 - 4, 10**6]
