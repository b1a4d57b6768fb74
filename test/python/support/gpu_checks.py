"""Compares models that run on the driver's double with eager PyTorch."""

import copy

import torch

import rnnexport


def assert_same(got, want):
    torch.testing.assert_close(got, want, atol=1e-4, rtol=1e-4, equal_nan=True)


def compile_and_compare(model, *calls, reference=None, **options):
    """Compile on the first call's arguments, then try them all."""
    compiled = rnnexport.compile(model.eval(), calls[0], target="cuda", **options)
    for args in calls:
        with torch.no_grad():
            assert_same(compiled(*copy.deepcopy(args)), (reference or model)(*copy.deepcopy(args)))
    return compiled


def sequences(width, *sizes):
    """One call per (steps, batch)."""
    return [(torch.randn(*size, width),) for size in sizes or ((6, 3), (1, 1), (11, 2))]
