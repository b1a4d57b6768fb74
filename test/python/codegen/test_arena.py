"""Buffers that share one arena, which the tests with exact memory keep apart."""

import pytest
import torch
from torch import nn

import rnnexport


class Tangled(nn.Module):
    """Has buffers that outlive others, in a loop, out of a branch, and for each thread."""

    def __init__(self):
        super().__init__()
        self.front = nn.Sequential(nn.Conv1d(4, 32, 5), nn.ELU(), nn.Conv1d(32, 40, 3, 50))
        self.cell, self.norm = nn.GRUCell(40, 40), nn.LayerNorm(40)

    def forward(self, x):
        steps = self.front(x).permute(2, 0, 1)
        h = steps.mean(0)
        skip = h.softmax(-1)
        for t in range(steps.size(0)):
            h = self.norm(self.cell(steps[t].softmax(-1), h))
        if x[0, 0, 0] > 0:
            h = h.cumsum(-1).softmax(-1)
        return h.flip(-1) * skip + steps.amax(0)


@pytest.mark.parametrize(("target", "threads"), [("cpu", 1), ("cpu", 2), ("cuda", 1)])
def test_shared_memory_keeps_the_results(target, threads, request):
    if target == "cuda":
        request.getfixturevalue("cuda")
    torch.manual_seed(0)
    model, x = Tangled().eval(), torch.randn(2, 4, 1000)
    compiled = rnnexport.compile(model, (x,), dynamic_shapes=({},), target=target, threads=threads)
    for sign in (1, -1, 1):
        x = torch.randn_like(x)
        x[0, 0, 0] = sign
        torch.testing.assert_close(compiled(x), model(x).detach(), atol=1e-4, rtol=1e-4)
