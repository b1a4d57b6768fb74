"""A view that a loop hands from trip to trip keeps writing to its tensor."""

import random

import pytest
import torch
from export_checks import Wrap, compile_and_compare

import rnnexport

# Each takes a view with three axes to another, and fails in PyTorch at no size.
MOVES = [
    lambda v: v[1:],
    lambda v: v[:, ::2],
    lambda v: v[:, :, :-1],
    lambda v: v[-3:, 1::3],
    lambda v: v.transpose(0, 2),
    lambda v: v.permute(1, 2, 0),
    lambda v: v.narrow(2, v.size(2) // 3, v.size(2) // 2),
    lambda v: v[:, None][:, 0],
    lambda v: v.unsqueeze(-1).select(3, -1),
    lambda v: v[: len(v) // 2 * 2].unflatten(0, (len(v) // 2, 2))[:, 1],
]
SIZES = [(9, 7, 21), (1, 1, 1), (4, 1, 34), (16, 12, 3), (2, 19, 8)]


@pytest.mark.parametrize("seed", range(6))
def test_chains_of_views(seed):
    chance = random.Random(seed)
    before, step, then, inner = (chance.choice(MOVES) for _ in range(4))
    # An elementwise result takes the order in memory of its operand.
    order = chance.sample(range(3), 3)

    def run(m, x, trips):
        whole = x.permute(order) * 2
        view = before(whole)
        for trip in range(trips.size(0)):
            view = then(step(view))
            inner(view).mul_(0.5).add_(trip + 1)
        view.neg_()
        return whole, view * 1

    torch.manual_seed(seed)
    calls = [(torch.randn(size), torch.zeros(2 + k % 3)) for k, size in enumerate(SIZES)]
    axes = {0: "A", 1: "B", 2: "C"}, {0: "N"}
    compile_and_compare(Wrap(run), *calls, dynamic_shapes=axes)


def sweep_up(m, x):
    """The first half of a parallel scan, over a number of steps that is a power of two."""
    gains, sums = x.sigmoid(), x * 2
    a, b = gains.transpose(0, 1), sums.transpose(0, 1)
    while b.size(1) > 1:
        a, b = (each.view(len(b), b.size(1) // 2, 2, -1) for each in (a, b))
        b[:, :, 1].add_(a[:, :, 1] * b[:, :, 0])
        a[:, :, 1].mul_(a[:, :, 0])
        a, b = a[:, :, 1], b[:, :, 1]
    return gains, sums


def test_a_parallel_scan_carries_strides_and_no_table():
    calls = [(torch.randn(steps, 3, 19),) for steps in (8, 1, 2, 64)]
    compile_and_compare(Wrap(sweep_up), *calls, dynamic_shapes=({0: "T"},))
    program = str(rnnexport.import_model(Wrap(sweep_up), calls[0], dynamic_shapes=({0: "T"},)))
    loops = [line for line in program.splitlines() if "carry(" in line]
    assert loops
    assert not any("xi64>" in line for line in loops)


def test_a_view_that_strides_cannot_give_fails_as_in_pytorch():
    compiled = rnnexport.compile(
        Wrap(sweep_up), (torch.randn(8, 3, 4),), dynamic_shapes=({0: "T"},)
    )
    with pytest.raises(RuntimeError, match="view size is not compatible"):
        sweep_up(None, torch.randn(3, 3, 4))
    with pytest.raises(rnnexport.Error, match="cannot view a strided tensor"):
        compiled(torch.randn(3, 3, 4))


def test_a_view_without_strides_crosses_as_positions():
    def run(m, x):
        whole = x * 2
        view = whole[:, :, ::2]
        for _ in range(len(x)):
            view = view.diagonal(0, 1, 2).unsqueeze(1)
            view[1:].add_(1)
        return whole

    calls = [(torch.randn(rows, 4, 9),) for rows in (3, 1, 5)]
    compile_and_compare(Wrap(run), *calls, dynamic_shapes=({0: "T"},))
