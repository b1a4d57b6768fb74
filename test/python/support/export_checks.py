"""Compares compiled models with eager PyTorch."""

import copy

import torch
from torch import nn

import rnnexport

TIME_BATCH = ({0: "T", 1: "B"},)


class Wrap(nn.Module):
    """A module whose forward is `function(self, *args)`, holding the given attributes."""

    def __init__(self, function, **attributes):
        super().__init__()
        self.function = function
        for name, value in attributes.items():
            setattr(self, name, value)
        self.eval()

    def forward(self, *args):
        return self.function(self, *args)


def assert_same(got, want):
    torch.testing.assert_close(got, want, atol=1e-5, rtol=1e-5, equal_nan=True)


def assert_agrees(compiled, reference, *calls):
    """Each call gives the same result, and leaves its arguments the same."""
    for args in calls:
        theirs, ours = copy.deepcopy(args), copy.deepcopy(args)
        with torch.no_grad():
            assert_same(compiled(*ours), reference(*theirs))
        assert_same(ours, theirs)


def compile_and_compare(model, *calls, dynamic_shapes=None, reference=None):
    """Compile on the first call's arguments, then try them all."""
    compiled = rnnexport.compile(model, calls[0], dynamic_shapes=dynamic_shapes)
    assert_agrees(compiled, reference or model, *calls)
    return compiled


def sequences(width, *sizes):
    """One call per (steps, batch)."""
    return [(torch.randn(*size, width),) for size in sizes or ((6, 3), (1, 1), (17, 2))]
