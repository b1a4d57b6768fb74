"""Sequences that span several blocks of input products and several chunks of a stack."""

import pytest
import torch
from torch import nn

import rnnexport


@pytest.mark.parametrize(
    ("width", "options"),
    [
        (11, {"num_layers": 3}),
        (11, {"num_layers": 2, "batch_first": True}),
        (11, {"batch_first": True, "proj_size": 3}),
        (11, {"bidirectional": True}),
        # So narrow an input is multiplied step by step.
        (1, {"bidirectional": True, "batch_first": True}),
    ],
    ids=str,
)
def test_across_blocks_and_chunks(width, options):
    torch.manual_seed(0)
    model = nn.LSTM(width, 9, **options).eval()
    compiled = rnnexport.compile(model, (torch.randn(4, 3, width),))
    for steps, batch in ((96, 1), (97, 1), (768, 1), (1700, 1), (257, 3), (9, 100), (3, 800)):
        x = torch.randn((batch, steps, width) if model.batch_first else (steps, batch, width))
        with torch.no_grad():
            torch.testing.assert_close(compiled(x), model(x), atol=1e-5, rtol=0)


class UntilFlagged(nn.Module):
    def __init__(self):
        super().__init__()
        self.cell = nn.GRUCell(11, 9)

    def forward(self, x, flags):
        h = x.new_zeros(x.size(1), 9)
        for t in range(x.size(0)):
            h = self.cell(x[t], h)
            if bool(flags[t]):
                break
        return h


def test_an_early_exit_from_any_block():
    torch.manual_seed(0)
    model = UntilFlagged().eval().requires_grad_(False)
    compiled = rnnexport.compile(model, (torch.randn(4, 3, 11), torch.zeros(4, dtype=torch.bool)))
    for batch in (1, 5, 30):
        x = torch.randn(50, batch, 11)
        for last in range(51):
            flags = torch.arange(50) == last
            torch.testing.assert_close(compiled(x, flags), model(x, flags), atol=1e-5, rtol=0)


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
