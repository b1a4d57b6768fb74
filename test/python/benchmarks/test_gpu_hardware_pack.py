"""The folder for checking on real hardware, tried on the double."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from cuda_double import environment

PACK = Path(__file__).parents[3] / "benchmarks" / "gpu" / "pack.py"
NAMES = ["gru_32", "ragged", "decoder", "streaming"]
# The package is made unimportable, since the other machine will not have it.
CHECK = (
    "import runpy, sys; sys.modules['rnnexport'] = None; "
    "runpy.run_path('check.py', run_name='__main__')"
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pack")
    subprocess.run([sys.executable, PACK, folder, "--only", *NAMES], check=True)
    return folder


def check(folder, arguments):
    command = [sys.executable, "-c", CHECK, *arguments.split()]
    return subprocess.run(command, cwd=folder, env=environment(), capture_output=True, text=True)


def test_the_packed_models_pass_and_are_timed(folder):
    result = check(folder, "--steps 2 --batches 1 3 --seconds 0.01 --peer cpu")
    assert result.returncode == 0, result.stdout + result.stderr
    assert re.findall(r"^(\w+) +passed", result.stdout, re.M) == NAMES
    assert re.findall(r"B=(\d) .* times as fast", result.stdout) == ["1", "3"]


def test_a_wrong_number_fails(folder, tmp_path):
    shutil.copytree(folder, tmp_path, dirs_exist_ok=True)
    arrays = dict(np.load(tmp_path / "streaming.npz"))
    arrays[list(arrays)[-1]].flat[-1] += 1e-3
    np.savez(tmp_path / "streaming.npz", **arrays)
    result = check(tmp_path, "--only streaming")
    assert result.returncode == 1
    assert "FAILED: output 0 has an error of" in result.stdout
