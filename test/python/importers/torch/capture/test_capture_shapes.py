"""Which axes stay dynamic, and the checks on them."""

import pytest
import torch
from export_checks import Wrap, assert_agrees, compile_and_compare, sequences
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


@pytest.mark.parametrize("example", [(1, 5), (4, 5)])
def test_squeeze_gives_the_rank_that_eager_gives(example):
    model = Wrap(lambda m, x: m.linear(x).squeeze().relu(), linear=nn.Linear(3, 2))
    reasons = pinned(model, torch.randn(*example, 3))
    assert list(reasons) == [("args_0", 2, 3)]
    assert "test_capture_shapes.py" in reasons["args_0", 2, 3]
    compile_and_compare(model, *sequences(3, example, (1, 1), (2, 1), (1, 2), (3, 3)))


@pytest.mark.parametrize("example", [(3, 3), (1, 1), (3, 1)])
def test_dynamic_axes_broadcast(example):
    def run(m, x, h):
        for row in x:
            h = torch.tanh(m.mix(h) + row)
        return h

    batches = [example, (1, 4), (4, 1), (2, 2)]
    calls = [(torch.randn(5, a, 3), torch.randn(b, 3)) for a, b in batches]
    compiled = compile_and_compare(Wrap(run, mix=nn.Linear(3, 3)), *calls)
    with pytest.raises(rnnexport.InputError, match="cannot broadcast"):
        compiled(torch.randn(5, 2, 3), torch.randn(3, 3))


def test_axes_that_must_be_equal_anyway_give_one_version():
    model = Wrap(lambda m, x, y: torch.cat([x + y, x, y], 1))
    program = rnnexport.import_model(model, (torch.randn(2, 3),) * 2, dynamic_shapes=({0: ""},) * 2)
    assert "rnnexport.cond" not in str(program)


@pytest.mark.parametrize(
    "is_empty",
    [
        lambda x: not x.size(0) > 0,
        lambda x: not x.numel(),
        lambda x: 0 in x.shape,
        lambda x: (x.shape[0] + 3) // 4 < 1,
    ],
)
def test_a_test_for_an_empty_input(is_empty):
    model = Wrap(lambda m, x: x.new_ones(3) if is_empty(x) else x.mean(0))
    compile_and_compare(model, *[(torch.randn(rows, 3),) for rows in (4, 1, 0)])


def test_an_empty_reduction_of_a_constant_gives_the_neutral_element():
    def run(m, x):
        never = torch.zeros_like(x, dtype=torch.bool)
        return never.all(), (~never).any(0), (x.long() * 0).prod(0)

    compile_and_compare(Wrap(run), (torch.randn(4, 3),), (torch.randn(0, 3),))


def test_arithmetic_on_single_integers_wraps():
    def mix(self, a, b):
        return (a * 6364136223846793005 + 1442695040888963407) % 1000, a + b > a, (a + 9) // 2

    pairs = [(3, 4), (2**63 - 1, 5), (1 - 2**63, -7)]
    compile_and_compare(Wrap(mix), *[tuple(map(torch.tensor, pair)) for pair in pairs])


def test_messages_leave_out_long_formulas():
    def run(m, x):
        for _ in range(6):
            x = nn.functional.pad(x, (0, -x.size(1) % 3))[:, 1::2]
        return m.linear(x)

    report = rnnexport.explain(Wrap(run, linear=nn.Linear(2, 2)), (torch.randn(2, 100),))
    compiled = rnnexport.compile(Wrap(run, linear=nn.Identity()), (torch.randn(2, 100),))
    assert max(len(str(report)), len(str(compiled.signature))) < 300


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
    for short, long, message in refused + [(5, 11, "five is unlucky")] * (not exported):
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


def test_dynamic_pieces_with_a_static_total_stay_dynamic():
    model = Wrap(lambda m, x: torch.cat([torch.tensor([len(x)]), x, x.new_zeros(7 - len(x))]))
    compile_and_compare(model, (torch.arange(3),), (torch.arange(5),))


def test_a_view_of_what_may_be_a_copy_changes_shape_in_place():
    def forward(m, x):
        heads = x.mT.reshape(-1, 1, 3).transpose(0, 1)
        return heads.squeeze_(0) + heads.dim()

    compile_and_compare(Wrap(forward), *sequences(3, (4, 2), (1, 5)))
