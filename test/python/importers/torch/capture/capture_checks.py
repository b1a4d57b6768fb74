"""Runs small functions as the `forward` of a module, against eager PyTorch."""

import copy
import warnings

import torch
from export_checks import Wrap, assert_agrees
from torch import nn

import rnnexport

SIZES = ((5, 2), (1, 1), (9, 3), (2, 1), (4, 4))


class Cases(list):
    """Collects functions of a module and a [time, batch, 3] tensor."""

    def __call__(self, function):
        self.append(function)
        return function


def model_of(function, **attributes):
    torch.manual_seed(0)
    layers = {"mix": nn.Linear(3, 3), "cell": nn.GRUCell(3, 3)}
    return Wrap(function, **layers, **attributes)


def compiled_at_every_size(model, example, **options):
    """Fails if `compile` says that it has limited a size."""
    with warnings.catch_warnings():
        warnings.filterwarnings("error", ".*which limits")
        return rnnexport.compile(model, example, verify=False, **options)


def agree(function, sizes=SIZES, **attributes):
    """The first size is the example's. The calls follow one another, so that state shows."""
    model = model_of(function, **attributes)
    calls = [(torch.randn(*size, 3),) for size in sizes]
    compiled = compiled_at_every_size(model, calls[0])
    assert_agrees(compiled, copy.deepcopy(model), *calls)
    return compiled


def program_text(model, *example, **options):
    return str(rnnexport.import_model(model, example, **options))
