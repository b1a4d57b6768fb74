"""The count of operations behind a share of the peak."""

import runpy
from pathlib import Path

import pytest
import torch
from torch import nn

COUNTING = Path(__file__).parents[3] / "benchmarks" / "counting.py"


@pytest.mark.parametrize(
    ("module", "shapes", "terms"),
    [
        (nn.Linear(3, 5), [(7, 2, 3)], 14 * 15),
        # Of 4 steps, the first has no recurrent product unless it is given a state.
        (nn.GRU(3, 5), [(4, 2, 3)], 2 * (4 * 45 + 3 * 75)),
        (nn.GRU(3, 5), [(4, 2, 3), (1, 2, 5)], 2 * 4 * (45 + 75)),
        # One tap at each end meets padding.
        (nn.Conv1d(4, 6, 3, padding=1, groups=2), [(1, 4, 10)], (30 - 2) * 12),
        (nn.ConvTranspose1d(4, 6, 4, stride=2, padding=1), [(1, 4, 10)], (40 - 2) * 24),
    ],
)
def test_only_work_that_must_be_done_counts(module, shapes, terms):
    product_flops = runpy.run_path(str(COUNTING))["product_flops"]
    assert product_flops(module, [torch.ones(shape) for shape in shapes]) == 2 * terms
