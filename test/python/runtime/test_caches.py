"""Large state and inputs of which a call changes a small part."""

import copy
import subprocess

import pytest
import torch
from torch import nn

import rnnexport

IN_PLACE = "a cache is updated in place"


def remarks_on(model, example, dynamic_shapes):
    report = rnnexport.explain(model, example, dynamic_shapes=dynamic_shapes, remarks=True)
    return str(report)


class Caches(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("cache", torch.zeros(300, 21))

    def forward(self, x, rows, given):
        for i in range(rows.shape[0]):
            row = int(rows[i])
            self.cache[row] += x
            given[row] += 2 * x
        return self.cache[-1] + given[-2]


@pytest.mark.parametrize("dynamic_shapes", [({}, {}, {}), ({}, {0: "N"}, {0: "R"})])
def test_state_and_inputs_stay_all_or_nothing(tmp_path, build_program, dynamic_shapes):
    example = torch.ones(21), torch.tensor([0, 1, 2]), torch.zeros(300, 21)
    assert remarks_on(Caches().eval(), example, dynamic_shapes).count(IN_PLACE) == 2
    model = rnnexport.compile(Caches().eval(), example, dynamic_shapes=dynamic_shapes, verify=False)
    model.save(tmp_path / "model.o")
    subprocess.run([build_program("caches.c", tmp_path / "model.o")], check=True, timeout=120)


class EveryWay(nn.Module):
    def __init__(self):
        super().__init__()
        for name in ("sliced", "copied", "put", "scattered", "column", "sometimes", "delay"):
            self.register_buffer(name, torch.randn(3, 50, 20))
        self.register_buffer("shifted", torch.randn(8, 32))
        self.at = 0

    def forward(self, x, places, given):
        at = self.at
        self.sliced[:, at : at + 2] = x
        self.copied.index_copy_(1, places, x)
        self.put[:, places] = x
        self.scattered.scatter_(1, places[None, :, None].expand(3, 2, 20), x)
        self.column[:, ::7, at % 20] = x[:, :1, 0]
        if x.sum() > 0:
            self.sometimes[1, at] += x[0, 0]
        oldest = self.delay[:, at].clone()
        self.delay[:, at] = x[:, 0]
        replaced = given[:, at].clone()
        given[:, at] = x[:, 1]
        self.shifted = torch.cat([self.shifted[1:], x.flatten()[None, :32].tanh()])
        self.at = (at + 9) % 49
        scores = x @ self.sliced[:, : at + 2].transpose(1, 2)
        return scores, oldest + replaced + given[:, 0]


def test_each_way_to_write_agrees_with_pytorch():
    torch.manual_seed(0)
    model, given = EveryWay().eval(), torch.randn(3, 50, 20)
    example = torch.randn(3, 2, 20), torch.tensor([0, 1]), given.clone()
    remarks = remarks_on(copy.deepcopy(model), example, ({}, {}, {}))
    assert remarks.count(IN_PLACE) == 8
    compiled = rnnexport.compile(
        copy.deepcopy(model), example, dynamic_shapes=({}, {}, {}), verify=False
    )
    ours = given.numpy().copy()
    for _ in range(12):
        x, places = torch.randn(3, 2, 20), torch.randperm(50)[:2]
        results = compiled(x.numpy(), places.numpy(), ours)
        for actual, expected in zip(results, model(x, places, given), strict=True):
            torch.testing.assert_close(torch.as_tensor(actual), expected)
        assert (ours == given.numpy()).all()
        state = compiled.state_dict()
        for name, expected in model.named_buffers():
            torch.testing.assert_close(torch.as_tensor(state[name]), expected)
