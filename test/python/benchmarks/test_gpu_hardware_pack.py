"""The folder for checking on real hardware, tried on the double."""

import contextlib
import importlib
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from cuda_double import environment
from device_tensors import TorchStandIn

PACK = Path(__file__).parents[3] / "benchmarks" / "gpu" / "pack.py"
NAMES = ["gru_32", "ragged", "decoder", "streaming"]
CHECK = (
    "import runpy, sys; sys.modules.update(dict.fromkeys({missing})); "
    "runpy.run_path('check.py', run_name='__main__')"
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pack")
    subprocess.run([sys.executable, PACK, folder, "--only", *NAMES], check=True)
    return folder


def check(folder, arguments, missing=("rnnexport",)):
    """The `missing` packages are made unimportable, as on a machine that lacks them."""
    command = [sys.executable, "-c", CHECK.format(missing=missing), *arguments.split()]
    return subprocess.run(command, cwd=folder, env=environment(), capture_output=True, text=True)


def test_the_packed_models_pass_and_are_timed(folder):
    result = check(folder, "--steps 2 --batches 1 3 --seconds 0.01 --peer cpu")
    assert result.returncode == 0, result.stdout + result.stderr
    assert re.findall(r"^(\w+) +passed", result.stdout, re.M) == NAMES
    assert re.findall(r"B=(\d) .* times as fast", result.stdout) == ["1", "3"]
    assert "Skipping the calls with torch's CUDA tensors, since rnnexport is not" in result.stdout


def test_numpy_alone_is_enough(folder):
    result = check(folder, "--only gru_32 --steps 2 --batches 31 --seconds 0.01", ("torch",))
    assert result.returncode == 0, result.stdout + result.stderr
    assert "Skipping the calls with torch's CUDA tensors, since torch is not" in result.stdout
    assert re.search(r"B=31 +rnnexport .* us$", result.stdout, re.M)


def test_the_packed_calls_pass_through_the_package(folder, device, monkeypatch):
    TorchStandIn.install(device, monkeypatch, 0)
    monkeypatch.setattr(torch.Tensor, "cuda", lambda tensor, number: TorchStandIn.of(tensor))
    for name in ("default_stream", "Stream", "stream"):
        monkeypatch.setattr(torch.cuda, name, contextlib.nullcontext)
    monkeypatch.syspath_prepend(folder)
    script = importlib.import_module("check")
    for entry in json.loads((folder / "models.json").read_text())["models"]:
        run = script.package.runner(folder / f"{entry['name']}.so", 0)
        assert 0 < script.check(run, entry) < 1e-5


def test_a_wrong_number_fails(folder, tmp_path):
    shutil.copytree(folder, tmp_path, dirs_exist_ok=True)
    arrays = dict(np.load(tmp_path / "streaming.npz"))
    arrays[list(arrays)[-1]].flat[-1] += 1e-3
    np.savez(tmp_path / "streaming.npz", **arrays)
    result = check(tmp_path, "--only streaming")
    assert result.returncode == 1
    assert "FAILED: output 0 has an error of" in result.stdout
