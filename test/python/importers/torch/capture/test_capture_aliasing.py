"""A write reaches what it reaches in PyTorch, or the call is refused."""

import copy
import itertools
import pickle

import pytest
import torch
from export_checks import Wrap, assert_agrees, assert_same, compile_and_compare, sequences
from torch import nn

import rnnexport


def through_contiguous(x):
    y = x * 2
    return y.transpose(0, 1).contiguous().relu_().sum() + y.sum()


def through_reshape(x):
    y = x * 2
    y.transpose(0, 1).reshape(-1, x.shape[2]).relu_()
    return y


def source_written_later(x):
    y = x * 2
    flat = y.permute(2, 0, 1).flatten(0, 1)
    y.relu_()
    return flat


def through_a_slice(x):
    y = x * 2
    y[:, :3].contiguous().relu_()
    return y


def through_ravel(x):
    y = x * 2
    y[..., 0].ravel().relu_()
    return y


def channels_last(x):
    y = x[None] * 2
    y.contiguous(memory_format=torch.channels_last).relu_()
    return y


FUNCTIONS = [
    through_contiguous,
    through_reshape,
    source_written_later,
    through_a_slice,
    through_ravel,
    channels_last,
]


def agreeing_sizes(compiled, function):
    """Each size either gives PyTorch's result, or is refused."""
    agreeing = []
    for size in itertools.product((1, 3, 4), repeat=3):
        x = torch.randn(size) - 1
        try:
            got = compiled(x)
        except rnnexport.InputError:
            continue
        assert_same(got, function(x))
        agreeing.append(size)
    return agreeing


@pytest.mark.parametrize("example", [(4, 1, 3), (4, 3, 3)])
@pytest.mark.parametrize("function", FUNCTIONS)
def test_a_view_or_a_copy_as_in_pytorch(function, example):
    model = Wrap(lambda m, x: function(x))
    compiled = rnnexport.compile(model, (torch.randn(example),), verify=False)
    agreeing = agreeing_sizes(compiled, function)
    assert example in agreeing
    assert len(agreeing) > 2


@pytest.mark.parametrize("function", FUNCTIONS)
def test_torchscript_refuses_what_sizes_decide(function):
    with pytest.raises(rnnexport.UnsupportedError, match="clone"):
        rnnexport.import_model(torch.jit.script(function), (torch.randn(4, 3, 3),))


def test_a_write_that_nothing_else_reads_limits_nothing():
    def function(x):
        return (x * 2).transpose(0, 1).contiguous().relu_().reshape(-1).add_(1)

    for source in (Wrap(lambda m, x: function(x)), torch.jit.script(function)):
        compiled = rnnexport.compile(source, (torch.randn(4, 1, 3),))
        assert len(agreeing_sizes(compiled, function)) == 27
        strided = torch.randn(3, 4, 2).transpose(0, 1)
        assert_same(compiled(strided), function(strided))


def test_in_a_loop_the_next_trip_reads_the_write():
    def run(m, x):
        y = x * 2

        def step(i, total):
            total = total + y.sum()
            y.t().contiguous().mul_(2)
            return i + 1, total

        return torch.while_loop(lambda i, _: i < 3, step, (torch.tensor(0), torch.zeros(())))[1]

    compiled = compile_and_compare(
        Wrap(run), (torch.randn(4, 1),), reference=lambda x: 14 * x.sum()
    )
    with pytest.raises(rnnexport.InputError, match="reaches through"):
        compiled(torch.randn(4, 2))


def writes_its_input(x):
    return x.reshape(-1).relu_().sum()


def follows_its_input(x):
    y = x + 1
    y.contiguous().relu_()
    return y


@pytest.mark.parametrize("function", [writes_its_input, follows_its_input])
@pytest.mark.parametrize("is_scripted", [False, True])
def test_an_input_whose_strides_matter_must_be_contiguous(function, is_scripted):
    source = torch.jit.script(function) if is_scripted else Wrap(lambda m, x: function(x))
    compiled = compile_and_compare(source, *sequences(3))
    with pytest.raises(rnnexport.InputError, match="must be contiguous"):
        compiled(torch.randn(3, 2, 3).transpose(0, 1))


def test_buffers_that_become_one_tensor():
    def run(m, x):
        m.level.add_(x)
        y, m.previous = m.level - m.previous, m.level
        return y

    model = Wrap(run, level=nn.Buffer(torch.zeros(2)), previous=nn.Buffer(torch.zeros(2)))
    compile_and_compare(model, *[(torch.randn(2),) for _ in range(4)])


def test_a_view_that_a_loop_carries_still_reaches_its_tensor():
    def run(m, x):
        y = part = x * 1
        while len(part) > 1:
            part = part[1::2]
            part.mul_(2)
        return y

    compile_and_compare(Wrap(run), *sequences(3))


class Cached(nn.Module):
    def forward(self, x, states, extras):
        states[0] = states[0] + x.sum(0)
        extras["later"].append(extras["later"].pop(0) * 2)
        extras["kept"] = [extras["kept"][0] + 1]
        return x * states[1], states[0]


class CachedLoop(nn.Module):
    def forward(self, x, states, extras):
        for row in x:
            states[0] = states[0] + row
        extras["later"].append(extras["later"].pop(0) * 2)
        return x * states[1], states[0]


@pytest.mark.parametrize("kind", [Cached, CachedLoop])
def test_changes_to_lists_and_dicts_reach_the_caller(kind):
    def arguments(steps):
        extras = {"later": [torch.randn(2), torch.randn(2)], "kept": [torch.randn(1)]}
        return torch.randn(steps, 3), [torch.randn(3), torch.randn(3)], extras

    example = arguments(4)
    untouched = copy.deepcopy(example)
    compiled = pickle.loads(pickle.dumps(rnnexport.compile(kind(), example)))
    assert_same(example, untouched)
    assert_agrees(compiled, kind(), arguments(1), arguments(6))
    x, states, extras = arguments(2)
    second = states[1]
    assert compiled(x, states, extras=extras)[1].data_ptr() == states[0].data_ptr()
    assert states[1] is second
