"""Swaps dynamically quantized and reference layers for float ones. All others are interpreted."""

from __future__ import annotations

from typing import Any

import numpy as np
import torch
from torch import nn
from torch.ao.nn.quantized import dynamic, reference
from torch.overrides import TorchFunctionMode

from rnnexport._builder import checks, context, quantized
from rnnexport._builder.quantized import StoredWeights
from rnnexport._errors import CompileError, UnsupportedError
from rnnexport._importers.findings import Findings
from rnnexport._importers.torch import locations, stand_ins, stored_weights
from rnnexport._importers.torch.capture.model_copy import copy_model
from rnnexport._importers.torch.private import quantized as private
from rnnexport._importers.torch.private import tracing

_BOTH_KINDS = ("LSTM", "GRU", "LSTMCell", "GRUCell", "RNNCell", "Linear")
_DYNAMIC = {getattr(dynamic, name): getattr(nn, name) for name in _BOTH_KINDS}
_REFERENCE = {
    getattr(reference, name): getattr(nn, name)
    for name in (*_BOTH_KINDS, "Conv1d", "Conv2d", "Conv3d", "Embedding")
}
_SIZES = ("input_size", "hidden_size", "in_features", "out_features")
_OPTIONS = (*_SIZES, "num_layers", "batch_first", "dropout", "bidirectional", "nonlinearity")
_STORAGE = {torch.qint8: np.int8, torch.quint8: np.uint8, torch.qint32: np.int32}


def with_stand_ins(
    model: nn.Module, findings: Findings
) -> tuple[nn.Module, dict[str, StoredWeights]]:
    """A float model, and the quantized weights that its parameters stand in for, by name."""
    if not any(map(_has_stand_in, model.modules())):
        return model, {}
    model, by_parameter = copy_model(model).cpu(), {}

    def convert(module: nn.Module, path: str) -> None:
        if not _has_stand_in(module):
            for name, child in module.named_children():
                convert(child, f"{path}{name}.")
            return
        place = f"module '{path[:-1]}'" if path else None
        with findings.collecting(UnsupportedError, CompileError), context.at(place):
            swap = _convert_dynamic if type(module) in _DYNAMIC else _convert_reference
            for name, weights in swap(module, path).items():
                by_parameter[id(getattr(module, name))] = weights

    with context.Builder(), tracing.quietly():
        convert(model, "")
    named = model.named_parameters(remove_duplicate=False)
    return model, {name: by_parameter[id(x)] for name, x in named if id(x) in by_parameter}


class DirectUseGuard(TorchFunctionMode):
    """A stand-in holds rounded weights, whereas the attribute of a reference module does not."""

    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        named = model.named_parameters(remove_duplicate=False)
        self._names = {id(x): name for name, x in named if stand_ins.is_standing_in(name)}

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **(kwargs or {}))
        if self._names and isinstance(result, torch.Tensor) and not _makes_its_like(func):
            for leaf in tracing.flatten((args, kwargs))[0]:
                if id(leaf) in self._names and not locations.is_in_a_layer():
                    raise UnsupportedError(
                        f"this line computes with '{self._names[id(leaf)]}', of which only the "
                        "rounded values are kept; call its layer, or use a float layer there",
                        locations.current(),
                    )
        return result


def _makes_its_like(function: Any) -> bool:
    name = getattr(function, "__name__", "")
    return name.startswith("new") or name.endswith(("_like", "_as")) or name == "to"


def _has_stand_in(module: nn.Module) -> bool:
    """PyTorch's recurrent reference modules alone ignore `is_decomposed`."""
    is_recurrent = isinstance(module, nn.RNNBase | nn.RNNCellBase)
    is_plain = is_recurrent or not getattr(module, "is_decomposed", False)
    return type(module) in _DYNAMIC or (type(module) in _REFERENCE and is_plain)


def _parameter(tensor: torch.Tensor) -> nn.Parameter:
    return nn.Parameter(tensor.detach().dequantize().clone(), requires_grad=False)


def _convert_dynamic(module: nn.Module, path: str) -> dict[str, StoredWeights]:
    products = private.unpack_module(module)
    options = {name: getattr(module, name) for name in _OPTIONS if hasattr(module, name)}
    plain = _DYNAMIC[type(module)](**options, bias=products[0].bias is not None, device="meta")
    names = [name for name, _ in plain.named_parameters() if name.startswith("weight")]
    table = {}
    for name, packed in zip(names, products, strict=True):
        table[name] = stored_weights.dynamic(path + name, packed)
        setattr(plain, name, _parameter(packed.weights))
        if packed.bias is not None:
            setattr(plain, name.replace("weight", "bias"), _parameter(packed.bias))
    private.become(module, plain)
    return table


def _convert_reference(module: Any, path: str) -> dict[str, StoredWeights]:
    table = {}
    for name, weights in list(module.named_parameters(recurse=False)):
        if getattr(module, f"{name}_qscheme", None) is None:
            continue
        _check_reference(module, name, path + name, weights)
        try:
            rounded = private.quantize_reference(module, name)
        except (RuntimeError, ValueError, AssertionError, IndexError) as error:
            checks.fail("PyTorch cannot quantize '{}': {}", path + name, str(error))
        table[name] = stored_weights.stored(path + name, rounded)
        setattr(module, name, _parameter(rounded))
    module.__class__ = _REFERENCE[type(module)]
    return table


def _check_reference(module: Any, name: str, label: str, weights: torch.Tensor) -> None:
    """PyTorch accepts much of this, and gives nonsense."""
    scheme, dtype = getattr(module, f"{name}_qscheme"), getattr(module, f"{name}_dtype")
    if scheme not in (torch.per_tensor_affine, torch.per_channel_affine):
        raise context.unsupported(f"the scheme of '{label}', {scheme}, is not supported")
    if dtype not in (*_STORAGE, torch.float16) or weights.dtype != torch.float32:
        raise context.unsupported(
            f"quantizing '{label}' from {weights.dtype} to {dtype} is not supported"
        )
    quantized.check_finite(label, weights.detach().numpy())
    if dtype in _STORAGE:
        scale, zero_point = (
            getattr(module, name + end).numpy() for end in ("_scale", "_zero_point")
        )
        quantized.check_parameters(label, scale, zero_point, np.dtype(_STORAGE[dtype]))
