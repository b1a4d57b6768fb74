"""`profile`, and the names that `perf` sees."""

import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn

import rnnexport


class Tagger(nn.Module):
    def __init__(self):
        super().__init__()
        self.rnn, self.head = nn.LSTM(24, 200), nn.Linear(200, 5)

    def forward(self, x):
        return self.head(self.rnn(x)[0])


@pytest.fixture(scope="module")
def example():
    torch.manual_seed(0)
    return Tagger().eval(), (torch.randn(50, 8, 24),)


@pytest.mark.parametrize("threads", [1, 2])
def test_rows_count_neither_padding_nor_the_step_with_a_zero_state(example, threads):
    profile = rnnexport.profile(*example, threads=threads, seconds=0.3)
    rows = {row.name.split()[0]: row for row in profile.rows}
    assert rows["rnn"].operations == 2 * 8 * 800 * (50 * 24 + 49 * 200)
    assert rows["head"].operations == 2 * 8 * 50 * 200 * 5
    assert rows["rnn"].location.file == __file__
    assert sum(row.share_of_time for row in profile.rows) == pytest.approx(1)
    assert all(row.share_of_peak is None or 0 < row.share_of_peak <= 1 for row in profile.rows)
    assert "rnn (test_profile.py:" in str(profile)


def test_products_of_integers_have_no_share_of_the_peak(example):
    profile = rnnexport.profile(*example, quantize="int8", seconds=0.3)
    layer = next(row for row in profile.rows if row.name.startswith("rnn"))
    assert layer.operations == 2 * 8 * 800 * (50 * 24 + 49 * 200)
    assert layer.share_of_peak is None


def test_a_model_for_cuda_is_refused(example):
    with pytest.raises(rnnexport.UnsupportedError, match="only a model for a CPU"):
        rnnexport.profile(*example, target="cuda")


def test_under_perf_the_code_is_left_with_its_names_and_without_weights(
    example, tmp_path, monkeypatch
):
    monkeypatch.setenv("PERF_BUILDID_DIR", str(tmp_path))
    model, (x,) = example
    compiled = rnnexport.compile(model, (x,), verify=False)
    np.testing.assert_allclose(compiled(x), model(x).detach(), atol=1e-5)
    (twin,) = (tmp_path / "rnnexport").iterdir()
    assert str(twin) in Path("/proc/self/maps").read_text()
    symbols = subprocess.check_output(["nm", twin], text=True)
    assert re.search(r" t model\.\w+\.rnn$", symbols, re.M)

    compiled.save(tmp_path / "m.so")
    bias = model.head.bias.detach().numpy().tobytes()
    assert bias in (tmp_path / "m.so").read_bytes() and bias not in twin.read_bytes()
