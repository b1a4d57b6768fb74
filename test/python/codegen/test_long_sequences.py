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


def test_a_state_of_zeros_and_one_of_nearly_all_zeros():
    torch.manual_seed(0)
    model = nn.GRU(5, 21).eval().requires_grad_(False)
    x, zeros = torch.randn(2, 3, 5), torch.zeros(1, 3, 21)
    last_only = zeros.clone()
    last_only[0, -1, -1] = 1
    compiled = rnnexport.compile(model, (x, zeros))
    for state in (zeros, last_only):
        torch.testing.assert_close(compiled(x, state), model(x, state), atol=1e-5, rtol=0)

    model.weight_hh_l0[0, 0] = torch.inf
    assert rnnexport.compile(model, (x, zeros))(x, zeros)[0][0, :, 0].isnan().all()
