"""Each choice for speed is reported at the model's own line, with the reason if it is declined."""

import inspect

import pytest
import torch
from torch import nn

import rnnexport


class Mixed(nn.Module):
    def __init__(self):
        super().__init__()
        self.front = nn.Conv1d(8, 48, 3)
        self.norm = nn.BatchNorm1d(48)
        self.depthwise = nn.Conv1d(48, 48, 3, groups=48)
        self.stack = nn.GRU(48, 64, num_layers=2)
        self.both = nn.LSTM(64, 32, bidirectional=True)
        self.score = nn.Linear(64, 1)

    def forward(self, x, mixer):
        x = self.front(x)
        x = self.norm(x)
        x = self.depthwise(x)
        x = self.stack(x.permute(2, 0, 1))[0]
        x = self.both(x)[0]
        x = x @ mixer
        return self.score(x)


def explain(**options):
    inputs = torch.randn(2, 8, 11), torch.randn(64, 64)
    shapes = {0: "B", 2: "T"}, None
    return rnnexport.explain(Mixed().eval(), inputs, dynamic_shapes=shapes, **options)


@pytest.fixture(scope="module")
def reports():
    return {
        "cpu": explain(target="x86-64-v3", remarks=True),
        "int8": explain(target="aarch64", quantize="int8", verify=False, remarks=True),
        "cuda": explain(target="cuda", verify=False, remarks=True),
    }


def line_of(words):
    lines, first = inspect.getsourcelines(Mixed.forward)
    return first + next(number for number, line in enumerate(lines) if words in line)


@pytest.mark.parametrize(
    ("build", "code", "choice", "taken", "words"),
    [
        ("cpu", "self.front", "pack", True, "24 x 48 weights"),
        ("cpu", "self.depthwise", "pack", False, "groups"),
        ("cpu", "@ mixer", "pack", False, "neither factor is a constant"),
        ("cpu", "self.score", "pack", False, "one or two columns"),
        ("cpu", "self.norm", "fuse", True, "folded into the layer"),
        ("cpu", "self.stack", "fuse", True, "fused"),
        ("cpu", "@ mixer", "fuse", False, "reduction"),
        ("cpu", "self.both", "hoist", True, "96 rows"),
        ("cpu", "self.both", "hoist", False, "no step of a sequence"),
        ("cpu", "self.stack", "on-chip", True, "stay in the cache"),
        ("cpu", "self.both", "on-chip", False, "backward"),
        ("cpu", "self.both", "threads", True, "beside its neighbours"),
        ("int8", "self.stack", "pack", False, "the target has no instruction"),
        ("cuda", "self.both", "on-chip", True, "runs in one kernel"),
        ("cuda", "self.both", "fuse", True, "shares a launch"),
        ("cuda", "self.stack", "fuse", False, "depends on that one"),
    ],
)
def test_a_choice_names_its_line(reports, build, code, choice, taken, words):
    found = [
        remark.message
        for remark in reports[build].remarks
        if (remark.location.line, remark.choice, remark.taken) == (line_of(code), choice, taken)
    ]
    assert any(words in message for message in found), reports[build]


def test_every_remark_has_a_place_and_every_refusal_a_reason(reports):
    for report in reports.values():
        for remark in report.remarks:
            assert remark.location.file == __file__
            assert (", since " in remark.message) != remark.taken
            assert str(remark) in str(report)


def test_remarks_are_for_the_target_and_not_for_the_comparison(reports):
    packed = [each for each in reports["cpu"].remarks if "24 x 48" in each.message]
    assert [(each.count, "of 16 columns" in each.message) for each in packed] == [(1, True)]


def test_there_are_none_unless_asked_for():
    assert explain(verify=False).remarks == []
