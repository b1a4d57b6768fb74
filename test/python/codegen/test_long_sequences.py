"""Sequences that span several blocks of input products and several chunks of a stack."""

import pytest
import torch
from torch import nn

import rnnexport


@pytest.mark.parametrize(
    "options",
    [
        {"num_layers": 3},
        {"num_layers": 2, "batch_first": True},
        {"batch_first": True, "proj_size": 3},
        {"bidirectional": True},
    ],
    ids=str,
)
def test_across_blocks_and_chunks(options):
    torch.manual_seed(0)
    model = nn.LSTM(5, 9, **options).eval()
    compiled = rnnexport.compile(model, (torch.randn(4, 3, 5),))
    for steps, batch in ((96, 1), (97, 1), (768, 1), (1700, 1), (257, 3), (9, 100), (3, 800)):
        x = torch.randn((batch, steps, 5) if model.batch_first else (steps, batch, 5))
        with torch.no_grad():
            torch.testing.assert_close(compiled(x), model(x), atol=1e-5, rtol=0)
