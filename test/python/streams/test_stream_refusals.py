"""What needs the whole recording is refused, with its line and the reason."""

import inspect

import pytest
import torch
import torch.nn.functional as F
from export_checks import Wrap
from torch import nn

import rnnexport

ALONG_T = {"dynamic_shapes": ({1: "T"},), "stream": "T"}


def backward_loop(_, x):
    level, levels = torch.zeros(2, 4), []
    for frame in x.flip(1).unbind(1):
        level = 0.5 * level + frame
        levels.append(level)
    return torch.stack(levels)


def changes_its_input(_, x):
    return x.mul_(2)


CASES = {
    "backward layer": (lambda m, x: m.both_ways(x)[0], "backward layer"),
    "mean": (lambda _, x: x - x.mean(1, keepdim=True), "reduction over time"),
    "norm": (lambda _, x: F.group_norm(x.mT, 1), "reduction over time"),
    "softmax": (lambda _, x: x.softmax(1), "softmax over time"),
    "sort": (lambda _, x: x.sort(1)[0], "sort over time"),
    "transform": (lambda _, x: torch.fft.rfft(x, dim=1).abs(), "Fourier transform over time"),
    "attention": (lambda _, x: x @ x.mT, "each step meets every other"),
    "last step": (lambda _, x: x - x[:, -1:], "known only when the recording ends"),
    "final state": (lambda m, x: x * m.gru(x)[1].transpose(0, 1), "final state"),
    "length": (lambda _, x: x / x.size(1), "how long the recording is"),
    "circle": (lambda _, x: F.pad(x.mT, (1, 1), "circular"), "circular padding"),
    "repetition": (lambda _, x: torch.cat([x, x], 1), "later piece of this join"),
    "folded output": (lambda _, x: x.flatten(0, 1), "time folded into its batch"),
    "growing delay": (lambda _, x: x[:, ::2] + x[:, : (x.size(1) + 1) // 2], "kept whole"),
    "backward loop": (backward_loop, "reversal over time"),
}


def model_of(forward):
    both_ways = nn.GRU(4, 2, batch_first=True, bidirectional=True)
    return Wrap(forward, both_ways=both_ways, gru=nn.GRU(4, 4, batch_first=True))


def line_of(function, text=""):
    lines, first = inspect.getsourcelines(function)
    return first + next(i for i, line in enumerate(lines) if text in line)


@pytest.mark.parametrize(("forward", "reason"), CASES.values(), ids=CASES)
def test_the_line_and_the_reason(forward, reason):
    line = line_of(forward, "flip" if forward is backward_loop else "")
    message = rf"test_stream_refusals.py:{line}: cannot stream: .*{reason}"
    with pytest.raises(rnnexport.UnsupportedError, match=message):
        rnnexport.import_model(model_of(forward), (torch.randn(2, 9, 4),), **ALONG_T)


def test_a_chunk_cannot_stand_for_an_input_that_is_changed():
    with pytest.raises(rnnexport.UnsupportedError, match="changes an input in place"):
        rnnexport.import_model(model_of(changes_its_input), (torch.randn(2, 9, 4),), **ALONG_T)


def test_explain_lists_each_obstacle_and_nothing_else():
    def forward(m, x):
        x = x - x.mean(1, keepdim=True)
        x = m.gru(x)[0]
        x = m.both_ways(x)[0]
        return x.cumsum(1).softmax(1)

    report = rnnexport.explain(model_of(forward), (torch.randn(2, 9, 4),), **ALONG_T)
    lines = [line_of(forward, text) for text in ("mean", "both_ways", "softmax")]
    assert [obstacle.location for obstacle in report.unsupported] == [
        f"{__file__}:{line}" for line in lines
    ]


def test_explain_gives_the_lookahead_that_each_layer_adds():
    model = nn.Sequential(
        nn.Conv1d(3, 3, 5, padding=2),
        nn.Conv1d(3, 3, 1, stride=2),
        nn.Conv1d(3, 3, 3, padding=3, dilation=3),
    ).eval()
    x = torch.randn(1, 3, 30)
    report = rnnexport.explain(model, (x,), dynamic_shapes=({2: "T"},), stream="T")
    assert [(delay.layer, delay.steps) for delay in report.delays] == [("0", 2), ("2", 6)]
    assert report.lookahead == 8
