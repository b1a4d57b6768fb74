"""Random Python modules against eager PyTorch. RNNEXPORT_SEEDS=0:1000 tries other seeds."""

import copy
import os
import runpy

import pytest
import torch
from export_checks import assert_same
from module_generator import generate

import rnnexport

SEEDS = range(*map(int, os.environ.get("RNNEXPORT_SEEDS", "0:12").split(":")))
SIZES = [(3, 2, 4), (1, 1, 1), (4, 3, 2), (2, 1, 5), (5, 2, 3), (3, 2, 4)]


@pytest.mark.parametrize("seed", SEEDS)
def test_a_random_module_agrees_with_eager(seed, tmp_path):
    (path := tmp_path / f"module{seed}.py").write_text(source := generate(seed))
    print(source)
    torch.manual_seed(seed)
    model = runpy.run_path(str(path))["Generated"]().eval().requires_grad_(False)
    calls = [(torch.randn(t, b, 3), torch.randint(4, (n,))) for t, b, n in SIZES]
    shapes = {0: "T", 1: "B"}, {0: "N"}
    compiled = rnnexport.compile(model, calls[0], dynamic_shapes=shapes, threads=1, verify=False)
    eager = copy.deepcopy(model)
    for call in calls:
        assert_same(compiled(*call), eager(*call))
