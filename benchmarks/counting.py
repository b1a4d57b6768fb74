"""Counts the arithmetic that a module's products cannot do without."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

CONVOLUTIONS = (nn.Conv1d, nn.Conv2d, nn.ConvTranspose1d, nn.ConvTranspose2d)


def _convolution_terms(layer: Any, x: Tensor) -> int:
    """Leaves out the taps that meet padding."""
    name = f"conv{'_transpose' * layer.transposed}{len(layer.kernel_size)}d"
    ones = torch.ones(1, 1, *x.shape[2:]), torch.ones(1, 1, *layer.kernel_size)
    geometry = {key: getattr(layer, key) for key in ("stride", "padding", "dilation")}
    taps = int(getattr(nn.functional, name)(*ones, **geometry).double().sum())
    return int(taps * len(x) * layer.in_channels * layer.out_channels // layer.groups)


def _recurrent_terms(layer: Any, x: Tensor, state: Any = None) -> int:
    """A first step from a state of zeros has no recurrent product."""
    weights = {name: p.numel() for name, p in layer.named_parameters() if p.dim() == 2}
    skipped = sum(size for name, size in weights.items() if state is None and "_hh" in name)
    batch = x.shape[0 if layer.batch_first else 1]
    return int(math.prod(x.shape[:-1]) * sum(weights.values()) - batch * skipped)


def product_flops(module: nn.Module, inputs: Sequence[Tensor]) -> int:
    terms = []

    def count(layer: nn.Module, arguments: tuple[Any, ...]) -> None:
        if isinstance(layer, nn.Linear):
            terms.append(arguments[0].numel() * layer.out_features)
        elif isinstance(layer, nn.RNNBase):
            terms.append(_recurrent_terms(layer, *arguments))
        elif isinstance(layer, CONVOLUTIONS):
            terms.append(_convolution_terms(layer, *arguments))

    hooks = [layer.register_forward_pre_hook(count) for layer in module.modules()]
    module(*inputs)
    for hook in hooks:
        hook.remove()
    return 2 * sum(terms)
