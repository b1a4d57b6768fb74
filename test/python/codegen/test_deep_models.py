"""Models long enough that their ops are outlined and shared, and their code cut into sections."""

import numpy as np
import pytest
import torch
from torch import nn

import rnnexport


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv, self.norm = nn.Conv1d(12, 12, 3, padding=1), nn.LayerNorm(12)
        self.table = nn.Parameter(torch.randn(7, 12))
        nn.init.normal_(self.norm.weight, 1, 0.2)
        nn.init.normal_(self.norm.bias, 0, 0.2)

    def forward(self, x, ids):
        y = self.conv(x.transpose(1, 2)).transpose(1, 2).tanh()
        return self.norm(x + y + self.table[ids])


class Deep(nn.Module):
    def __init__(self):
        super().__init__()
        self.blocks = nn.ModuleList(Block() for _ in range(14))
        self.rnns = nn.ModuleList(nn.GRU(12, 12, batch_first=True) for _ in range(3))
        self.last = nn.Embedding(5, 12)

    def forward(self, x, ids):
        first = x
        for block in self.blocks:
            x = block(x, ids)
        for rnn in self.rnns:
            x = rnn(x)[0]
        return x + first + self.last(ids)


@pytest.mark.parametrize(
    ("dynamic_shapes", "each_target"),
    [(None, "cpu"), (({}, {}), "cpu"), (None, "cuda")],
    indirect=["each_target"],
)
def test_each_layer_keeps_its_weights_and_a_late_check_fails_the_call(dynamic_shapes, each_target):
    torch.manual_seed(0)
    model, x, ids = Deep().eval(), torch.randn(3, 9, 12), torch.randint(5, (3, 9))
    compiled = rnnexport.compile(model, (x, ids), dynamic_shapes=dynamic_shapes, verify=False)
    with pytest.raises(rnnexport.InputError, match="out of range"):
        compiled(x, torch.full_like(ids, 6))
    np.testing.assert_allclose(compiled(x, ids), model(x, ids).detach(), atol=1e-4)
