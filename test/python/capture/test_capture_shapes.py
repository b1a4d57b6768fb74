"""Which axes stay dynamic, and the checks on them."""

import pytest
import torch
from export_checks import Wrap, assert_agrees, compile_and_compare
from torch import nn
from torch.export import Dim

import rnnexport


def pinned(model, *args):
    report = rnnexport.explain(model, args)
    assert not report.unsupported
    return {(pin.input, pin.axis, pin.size): pin.reason for pin in report.pinned}


def test_unit_batch_stays_dynamic_but_one_channel_does_not():
    model = nn.Conv1d(1, 2, 3)
    assert list(pinned(model, torch.randn(1, 1, 8))) == [("input", 1, 1)]
    compile_and_compare(model, (torch.randn(1, 1, 8),), (torch.randn(4, 1, 3),))


def test_size_that_a_rank_depends_on_is_pinned():
    model = Wrap(lambda m, x: m.linear(x).squeeze(), linear=nn.Linear(3, 2))
    reasons = pinned(model, torch.randn(1, 5, 3))
    assert set(reasons) == {("args_0", 0, 1), ("args_0", 2, 3)}
    assert "rank" in reasons["args_0", 0, 1]
    assert "test_capture_shapes.py" in reasons["args_0", 2, 3]
    compiled = compile_and_compare(model, (torch.randn(1, 5, 3),), (torch.randn(1, 2, 3),))
    for shape in ((2, 5, 3), (1, 1, 3)):
        with pytest.raises(rnnexport.InputError):
            compiled(torch.randn(shape))


@pytest.mark.parametrize("width", [1, 3])
def test_axis_asked_to_be_dynamic_is_never_frozen(width):
    with pytest.raises(rnnexport.UnsupportedError, match="axis 1 was asked to be dynamic"):
        rnnexport.import_model(
            nn.Linear(width, 2), (torch.randn(1, width),), dynamic_shapes=({0: "B", 1: "W"},)
        )


class Frames(nn.Module):
    def forward(self, short, long):
        if short.shape[0] == 5:
            raise ValueError("five is unlucky")
        return short.sum() + long.sum()


@pytest.mark.parametrize("exported", [False, True])
def test_bounds_relations_and_guards_are_checked(exported):
    steps = Dim("steps", min=3, max=8)
    shapes, source = {"short": {0: steps}, "long": {-1: 2 * steps + 1}}, Frames()
    example = torch.randn(4), torch.randn(9)
    if exported:
        relation = Wrap(lambda m, short, long: short.sum() + long.sum())
        source = torch.export.export(
            relation, example, dynamic_shapes=(({0: steps}, {0: 2 * steps + 1}),)
        )
    compiled = rnnexport.compile(source, example, dynamic_shapes=None if exported else shapes)
    assert_agrees(compiled, Frames(), (torch.randn(3), torch.randn(7)), example)
    refused = [(2, 5, "3.* 2"), (9, 19, "8.* 9"), (4, 11, "9.* 11")]
    for short, long, message in refused + [(5, 11, "steps != 5")] * (not exported):
        with pytest.raises(rnnexport.InputError, match=message):
            compiled(torch.randn(short), torch.randn(long))


def test_exported_size_branch_is_enforced():
    model = Wrap(lambda m, x: m.linear(x.transpose(0, 1)) * (2 if x.shape[0] % 3 == 1 else 3))
    model.linear = nn.Linear(2, 2)
    shapes = (({0: Dim.DYNAMIC, 1: Dim.DYNAMIC},),)
    program = torch.export.export(model, (torch.randn(4, 3, 2),), dynamic_shapes=shapes)
    compiled = rnnexport.compile(program)
    assert_agrees(compiled, model, (torch.randn(7, 1, 2),), (torch.randn(1, 2, 2),))
    with pytest.raises(rnnexport.InputError, match="is 5"):
        compiled(torch.randn(5, 3, 2))


@pytest.mark.parametrize(
    ("shapes", "message"),
    [
        ({0: "T"}, "one entry per input"),
        (({0: "T"}, None), "one entry per input"),
        (({2: "T"},), "axis 2"),
        (("T",), "dict from axis to name"),
        (({0: 1.5},), "1.5"),
        (({0: "T", 1: "T"},), "earlier axis"),
        (({0: Dim("T", min=5)},), "does not allow"),
    ],
)
def test_malformed_dynamic_shapes(shapes, message):
    with pytest.raises(rnnexport.InputError, match=message):
        rnnexport.import_model(nn.ReLU(), (torch.randn(2, 3),), dynamic_shapes=shapes)
