"""Recurrent layers that come out the same on any machine, so that their weights need not travel."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn


def make_layer(description: dict[str, Any]) -> nn.Module:
    """`description` has the `kind` of layer, and the arguments of its constructor."""
    options = dict(description)
    layer: nn.Module = getattr(nn, options.pop("kind"))(**options).eval()
    # NumPy promises that this generator's numbers never change.
    random, bound = np.random.RandomState(0), options["hidden_size"] ** -0.5
    with torch.no_grad():
        for parameter in layer.parameters():
            parameter.copy_(torch.from_numpy(random.uniform(-bound, bound, parameter.shape)))
    return layer


def flatten(result: Any) -> list[Tensor]:
    if isinstance(result, Tensor):
        return [result]
    return [tensor for item in result for tensor in flatten(item)]
