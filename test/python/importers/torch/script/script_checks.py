"""Compares compiled TorchScript with PyTorch's own interpreter."""

import copy

import torch

import rnnexport

SIZES = ((7, 3), (1, 1), (2, 5), (19, 2))
TIME_AND_BATCH = {0: "T", 1: "B"}


def randn(*shape):
    return torch.randn(shape, generator=torch.Generator().manual_seed(sum(shape) + len(shape)))


def frames(steps, batch):
    return (randn(steps, batch, 5),)


def scripted(model_class, *args):
    torch.manual_seed(0)
    return torch.jit.script(model_class(*args).eval())


def assert_same(got, want):
    if isinstance(want, tuple | list | dict):
        assert isinstance(got, type(want).__mro__[-2])
        assert len(got) == len(want)
        for key in want if isinstance(want, dict) else range(len(want)):
            assert_same(got[key], want[key])
    elif isinstance(want, torch.Tensor | float):
        torch.testing.assert_close(got, want, atol=1e-5, rtol=1e-5)
    else:
        assert (type(got), got) == (type(want), want)


def check(model, inputs=frames, sizes=SIZES, **options):
    """Compiles at the first size, then calls both models at each, and compares the inputs too."""
    compiled = rnnexport.compile(model, inputs(*sizes[0]), **options)
    reference = getattr(model, options["method"]) if "method" in options else model
    for size in sizes:
        ours = inputs(*size)
        theirs = copy.deepcopy(ours)
        with torch.no_grad(), torch.jit.optimized_execution(False):
            want = reference(*theirs)
        assert_same(compiled(*ours), want)
        assert_same(ours, theirs)
    return compiled


def program_text(model, *args, **options):
    return str(rnnexport.import_model(model, args, **options))
