"""However a cell is written, it has one product for its input and one for its state."""

import pytest
import torch
from torch import nn

import rnnexport


class Cell(nn.Module):
    def __init__(self):
        super().__init__()
        self.front = nn.Linear(24, 24)
        self.from_input = nn.ModuleList(nn.Linear(24, 20) for _ in range(3))
        self.from_state = nn.ModuleList(nn.Linear(20, 20, bias=False) for _ in range(3))
        self.from_both = nn.ModuleList(nn.Linear(44, 20) for _ in range(3))
        self.gain = nn.Parameter(torch.randn(24))

    def forward(self, x, h):
        outputs = []
        for t in range(x.size(1)):
            reset, update, fresh = self.gates(x[:, t], h)
            h = h + update.sigmoid() * (reset.sigmoid() * fresh.tanh() - h)
            outputs.append(h)
        return torch.stack(outputs, 1)


class ProductForEachGate(Cell):
    def gates(self, x, h):
        return [w(x) + u(h) for w, u in zip(self.from_input, self.from_state, strict=True)]


class Joined(Cell):
    def gates(self, x, h):
        return [w(torch.cat([h, x], 1)) for w in self.from_both]


class PreparesItsInput(ProductForEachGate):
    def gates(self, x, h):
        return super().gates(self.front(x * self.gain).relu(), h)


def arguments(batch, steps):
    return torch.randn(batch, steps, 24), torch.randn(batch, 20)


@pytest.mark.parametrize("batch", [{}, {0: "B"}], ids=["static", "dynamic"])
@pytest.mark.parametrize("kind", [ProductForEachGate, Joined, PreparesItsInput])
def test_only_the_states_product_runs_on_each_step(each_target, kind, batch):
    model, shapes = kind().eval(), ({**batch, 1: "T"}, batch)
    program = rnnexport.import_model(model, arguments(2, 5), dynamic_shapes=shapes)
    remarks = rnnexport.explain(program, remarks=True, verify=False).remarks
    assert sum("runs on each step" in each.message for each in remarks) == 1

    compiled = rnnexport.compile(program)
    for sizes in [(2, 1), (2, 110), *([(1, 3), (5, 4)] if batch else [])]:
        given = arguments(*sizes)
        with torch.no_grad():
            torch.testing.assert_close(compiled(*given), model(*given), atol=1e-5, rtol=1e-5)
