"""A write is seen through every name and view of a tensor, or else the model is refused."""

import pytest
import torch
from script_checks import check, frames, randn
from torch import Tensor

import rnnexport

pytestmark = pytest.mark.usefixtures("each_target")


@torch.jit.script
def through_views(x: Tensor):
    y = x * 2
    row, flat, turned = y[0], y.view(-1), y.permute(2, 0, 1)
    y[:, :, 1:4:2] += 1
    flat[0] = 9.0
    turned[4].mul_(3)
    y.transpose(0, 1)[0].neg_()
    first, second = y.chunk(2, 2)
    second.sigmoid_()
    y.unbind(0)[-1].add_(x[0])
    y[y > 5] = 5.0
    y.reshape(-1, 5)[:, 0].clamp_(min=0)
    square = torch.ones(3, 3)
    square.diagonal().zero_()
    same, copy = y.to(torch.float32), y.clone()
    same -= 1
    z = x.sum(0)
    z.unsqueeze_(0)
    counts = torch.zeros(5, dtype=torch.int32)
    counts += (x > 0).sum([0, 1])
    torch.add(z, z, out=z)
    return y, row, flat, turned, first, square, copy, z, counts


def test_writes_through_views():
    check(through_views)


@torch.jit.script
def across_regions(x: Tensor, total: Tensor):
    out = torch.zeros_like(x)
    last, also_total = out[-1], total
    h = torch.zeros_like(x[0])
    for t in range(x.size(0)):
        h += x[t]
        h = torch.tanh(h)
        out[t] = h
        if h.sum() > 0:
            also_total.add_(h.sum(0))
            out[t, :, 0].zero_()
        else:
            x[t].fill_(1.0)
    return out, last, total * 2


def test_writes_in_loops_and_branches_reach_views_and_inputs():
    check(across_regions, lambda *size: (*frames(*size), randn(5)))


@torch.jit.script
def one_or_the_other(x: Tensor, start: Tensor):
    a, b = x + 1, x - 1
    picked = a if x.sum() > 0 else b
    picked.mul_(2)
    a += 10
    h = start
    for t in range(1, x.size(0)):
        h += x[t]
        h = torch.tanh(h)
    h.neg_()
    front, back = x[0] * 1, x[0] * 2
    for frame in x:
        front += frame
        front, back = back, front
    few, many = [1], [2, 3]
    chosen = few if x[0, 0, 0] > 0 else many
    chosen.append(4)
    return a, b, picked, h, front, back, len(few), len(many)


def test_a_write_to_one_of_two_tensors_reaches_the_right_one():
    check(one_or_the_other, lambda t, b: (randn(t, b, 5), randn(b, 5)))


@torch.jit.script
def appends_one_tensor(x: Tensor):
    h, outputs = torch.zeros_like(x[0]), []
    for t in range(x.size(0)):
        h += x[t]
        outputs.append(h)
    return torch.stack(outputs)


@torch.jit.script
def changes_what_it_appended(x: Tensor):
    h, outputs = torch.zeros_like(x[0]), []
    for t in range(x.size(0)):
        h.mul_(2)
        h = h + x[t]
        outputs.append(h)
    return torch.stack(outputs)


@torch.jit.script
def may_be_a_copy(x: Tensor):
    y = x + 1
    y.transpose(0, 1).reshape(-1).zero_()
    return y


@torch.jit.script
def picks_a_view(x: Tensor):
    y = x + 1
    row = y[0] if x.sum() > 0 else y[-1]
    row.zero_()
    return y


def test_a_write_to_a_view_that_a_branch_picked():
    check(picks_a_view, lambda t, b: (randn(t, b, 5),))


@pytest.mark.parametrize("function", [appends_one_tensor, changes_what_it_appended, may_be_a_copy])
def test_a_write_that_cannot_be_followed_is_refused_at_its_line(function):
    (obstacle,) = rnnexport.explain(function, frames(4, 2)).unsupported
    assert "in-place write" in obstacle.reason
    assert obstacle.location.startswith(__file__)
    assert "+=" in obstacle.source_line or "_(" in obstacle.source_line
