"""The PTX of varied models stands alone, and NVIDIA's assembler keeps its values in registers."""

import functools
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
import torch
from torch import nn

import rnnexport
from rnnexport._tools import run_tool

TOOLKIT = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"))
PTXAS = shutil.which("ptxas") or shutil.which("ptxas", path=TOOLKIT / "bin")


class NormalizedCell(nn.Module):
    def __init__(self):
        super().__init__()
        self.gate = nn.Linear(16 + 64, 64)
        self.norm = nn.LayerNorm(64)

    def forward(self, x):
        h, outputs = x.new_zeros(x.size(1), 64), []
        for t in range(x.size(0)):
            h = torch.tanh(self.norm(self.gate(torch.cat([x[t], h], dim=1))))
            outputs.append(h)
        return torch.stack(outputs)


class GreedyDecoder(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed = nn.Embedding(12, 32)
        self.cell = nn.GRUCell(32, 32)
        self.project = nn.Linear(32, 12)

    def forward(self, token):
        h = self.embed(token)
        tokens: list[torch.Tensor] = []
        while int(token) != 0 and len(tokens) < 20:
            h = self.cell(self.embed(token), h)
            token = self.project(h).argmax(dim=1)
            tokens.append(token)
        return torch.cat(tokens)


class Mathematics(nn.Module):
    def forward(self, x):
        waves = x.sin() + x.cos() + x.tan() + x.asin() + x.acos() + torch.atan2(x, x + 1)
        growth = x.sinh() + x.cosh() + x.asinh() + x.acosh() + x.atanh() + x.expm1() + x.erf()
        return waves + growth + x.log1p() + x.log10() + x.pow(x) + x.fmod(x + 1) + x.rsqrt()


def convolutions():
    layers = [nn.Conv1d(8, 32, 5, padding=2), nn.BatchNorm1d(32), nn.GELU(), nn.MaxPool1d(2)]
    return nn.Sequential(*layers, nn.Conv1d(32, 10, 3), nn.LogSoftmax(dim=1))


STEPS = torch.zeros(5, 3, 16)
MODELS = {
    "small_lstm": (lambda: nn.LSTM(16, 37), STEPS),
    "stacked_lstm": (lambda: nn.LSTM(16, 96, num_layers=2, bidirectional=True), STEPS),
    "wide_lstm": (lambda: nn.LSTM(16, 256, bidirectional=True), STEPS),
    "widest_lstm": (lambda: nn.LSTM(16, 1024), STEPS),
    "rnn": (lambda: nn.RNN(16, 256), STEPS),
    "gru": (lambda: nn.GRU(16, 128), STEPS),
    "wide_gru": (lambda: nn.GRU(16, 672), STEPS),
    "gru_f64": (lambda: nn.GRU(16, 64).double(), STEPS.double()),
    "lstm_bf16": (lambda: nn.LSTM(16, 64).bfloat16(), STEPS.bfloat16()),
    "cell": (NormalizedCell, STEPS),
    "decoder": (GreedyDecoder, torch.tensor([3])),
    "convolutions": (convolutions, torch.zeros(2, 8, 40)),
    "math_f16": (Mathematics, STEPS.half()),
    "math_f64": (Mathematics, STEPS.double()),
}


def compile_to_ptx(program, target):
    with tempfile.TemporaryDirectory() as name:
        source = Path(name) / "model.mlir"
        program.save(source)
        options = ["-o", source.with_suffix(".o"), "--target", target, "--dump-ptx", "-"]
        return run_tool("rnnexport-compile", [source, *options]).decode()


@functools.cache
def ptx_of(name, target="cuda"):
    build, example = MODELS[name]
    torch.manual_seed(0)
    return compile_to_ptx(rnnexport.import_model(build().eval(), (example,)), target)


@pytest.mark.parametrize("name", MODELS)
def test_kernels_need_no_library_and_no_stack(name):
    ptx = ptx_of(name)
    assert ".entry" in ptx
    assert not re.findall(r"\.func\b|\.local\b", ptx)
    # An access that names no state space is slower.
    assert not re.findall(r"\b(?:ld|st|atom)\.(?![\w.]*(?:global|shared|param|const))\S+", ptx)


def test_a_team_meets_by_release_and_acquire_alone():
    found = re.findall(r"\b(?:atom|red|membar|fence|ld\.acquire)\.[\w.]+", ptx_of("wide_lstm"))
    assert set(found) == {"red.release.gpu.global.add.u32", "ld.acquire.gpu.global.b32"}


def assemble(ptx, chip, folder):
    (folder / "model.ptx").write_text(ptx)
    command = [PTXAS, "--verbose", "--warning-as-error", f"--gpu-name={chip}", "model.ptx"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stderr


@pytest.mark.skipif(PTXAS is None, reason="ptxas is not installed")
@pytest.mark.parametrize("chip", ["sm_80", "sm_90"])
@pytest.mark.parametrize("name", MODELS)
def test_kernels_assemble_without_spills(name, chip, tmp_path):
    ptx = ptx_of(name)
    report = assemble(ptx, chip, tmp_path)
    frames = re.findall(r"(\d+) bytes stack frame, (\d+) bytes spill stores, (\d+) bytes", report)
    assert frames == [("0", "0", "0")] * ptx.count(".entry"), report


@pytest.mark.skipif(PTXAS is None, reason="ptxas is not installed")
def test_code_for_a_later_chip_assembles(tmp_path):
    ptx = ptx_of("lstm_bf16", "cuda:sm_90")
    assert ".target sm_90" in ptx
    assemble(ptx, "sm_90", tmp_path)


def test_names_from_the_model_stay_out():
    class SecretModule(nn.Module):
        def __init__(self):
            super().__init__()
            self.secret_layer = nn.Embedding(5, 4)

        def forward(self, secret_input):
            return self.secret_layer(secret_input).tanh()

    ptx = compile_to_ptx(rnnexport.import_model(SecretModule(), (torch.tensor([1, 2]),)), "cuda")
    assert ".entry" in ptx
    assert not re.findall(rf"secret|{Path(__file__).stem}|\.loc\b|\.file\b", ptx, re.IGNORECASE)
