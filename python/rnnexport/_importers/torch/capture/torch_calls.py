"""What becomes of a call of one of PyTorch's functions."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Sequence
from types import BuiltinMethodType, FunctionType, MethodWrapperType
from typing import Any

import numpy as np
import torch
import torch.utils.checkpoint
from torch import nn

from rnnexport._builder import checks, context, layout, sizes
from rnnexport._importers.torch.abstract import runs
from rnnexport._importers.torch.abstract.values import new_tensor
from rnnexport._importers.torch.capture import (
    aten_calls,
    attributes,
    calls,
    eager,
    flow,
    numbers,
    operators,
    prelude,
    quantized_calls,
    run,
    scans,
    sequences,
    tensor_methods,
)
from rnnexport._importers.torch.capture.proxies import UNKNOWN_TEXT
from rnnexport._importers.torch.loop_for import as_pieces, concat_axes, loop_for
from rnnexport._importers.torch.private import modules, overloads, tracing

Function = Callable[..., Any]

_OPERATORS = {"truediv": "div", "div": "div", "floordiv": "floor_divide", "mod": "remainder"}
_OPERATORS |= {name: name for name in ("add", "sub", "mul", "matmul", "pow", "neg", "abs")}
_OPERATORS |= {name: name for name in ("eq", "ne", "lt", "le", "gt", "ge")}
_OPERATORS |= {name: f"bitwise_{name}" for name in ("and", "or", "xor")}
_OPERATORS |= {
    "invert": "bitwise_not",
    "lshift": "bitwise_left_shift",
    "rshift": "bitwise_right_shift",
}
_DUNDERS = {f"__{name}__": operator for name, operator in _OPERATORS.items()}
_DUNDERS |= {f"__i{name}__": f"{operator}_" for name, operator in _OPERATORS.items()}
_DUNDERS |= {f"__r{name}__": _OPERATORS[name] for name in ("add", "mul", "and", "or", "xor")}
_SCALAR_SECOND = {"add": "alpha", "sub": "alpha", "addcmul": "value", "addcdiv": "value"}
"""Old code may pass that number before the tensors."""


def find(function: Any) -> Function | None:
    if (found := _FUNCTIONS.get(id(function))) is not None:
        return found
    if owner := modules.applied_function(function):
        return functools.partial(_apply_function, owner)
    kind = type(function)
    if kind in (BuiltinMethodType, MethodWrapperType) and isinstance(
        function.__self__, torch.Tensor
    ):
        method = modules.tensor_method(function.__name__)
        return method and functools.partial(_operator, method, function.__self__)
    if modules.is_operator(function):
        return functools.partial(_operator, function)
    if overloads.is_packet(function):
        if str(function) == "torchaudio._lfilter_core_loop":
            return _builtin(scans.recursive_filter)
        return lambda *args, **kwargs: quantized_calls.apply(function, args, kwargs, function)
    if name := tracing.higher_order_name(function):
        return functools.partial(_higher_order, name)
    if issubclass(kind, torch.ScriptMethod | torch.jit.ScriptFunction):
        return functools.partial(run.current().scripted.call, function)
    is_foreign_loop = kind is FunctionType and function.__name__ == "simple_loop_for"
    return (
        _simple_loop_for
        if is_foreign_loop and function.__module__.startswith("onnx_diagnostic.")
        else None
    )


def from_mode(function: Any, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
    """A call that code which runs as it is has made."""
    name = getattr(function, "__name__", "")
    if name in ("__get__", "__set__"):
        own = getattr(function.__self__, "__name__", None) or function.__self__.fget.__name__
        if name == "__get__":
            return attributes.get(args[0], own)
        return tensor_methods.set_property(args[0], own, args[1])
    if type(function) is FunctionType or find(function):
        return calls.apply(function, args, kwargs)
    return flow.deciding(lambda: quantized_calls.apply(name, args, kwargs, function))


def _operator(function: Any, /, *args: Any, **kwargs: Any) -> Any:
    name, is_method = function.__name__, hasattr(function, "__objclass__")
    if name in tensor_methods.METHODS:
        kept = [*map(flow.definite, args)], {key: flow.definite(x) for key, x in kwargs.items()}
        if kept[0] and quantized_calls.is_quantized(kept[0][0]):
            return quantized_calls.call_method(name, *kept[0], **kept[1])
        return tensor_methods.METHODS[name](*kept[0], **kept[1])
    if name in prelude.ON_OPEN_LISTS and any(map(sequences.is_open, map(flow.definite, args))):
        return calls.apply(prelude.ON_OPEN_LISTS[name], args, kwargs)
    if name in _DUNDERS:
        operands = (torch.Tensor, int, float, complex, np.generic, np.ndarray)
        if not all(isinstance(flow.definite(each), operands) for each in args):
            return NotImplemented
        name = _DUNDERS[name]
        function = modules.tensor_method(name)
    keyword = _SCALAR_SECOND.get(name.rstrip("_"))
    if keyword and len(args) == (3 if keyword == "alpha" else 4) and numbers.is_number(args[1]):
        args, kwargs = (args[0], *args[2:]), kwargs | {keyword: args[1]}
    return quantized_calls.apply(name, args, kwargs, function, is_method=is_method)


def _higher_order(name: str, /, *args: Any, **kwargs: Any) -> Any:
    if name not in eager.CONSTRUCTS:
        raise run.Definitive(f"the higher-order operator {name} is not supported")
    construct = scans.accumulate if name == "associative_scan" else eager.CONSTRUCTS[name]
    return calls.apply(construct, args, tracing.higher_order_keywords(kwargs))


def _loop_for(n: Any, body: Function, operands: Sequence[Any] = (), concat_dims: Any = None) -> Any:
    count, trips, axes = sequences.index(n), list[Any](), list[int]()
    checks.require(sizes.ge(count, 0), "loop_for needs a count of 0 or more, not {}", count)
    dtype = tensor_methods.dtype_of(n) if isinstance(n, torch.Tensor) else torch.int64

    def trip(position: Any) -> int:
        index = tensor_methods.new_tensor(numbers.real(position), dtype)
        trips.append(pieces := calls.outside(as_pieces, calls.call(body, index, *operands)))
        axes[:] = calls.outside(concat_axes, concat_dims, pieces)
        return 1

    run.current().world.abstract(trips)
    # With no trip at all, the body still gives the results their shapes.
    flow.loop(None, sizes.unknown(sizes.index(0)) if count == 0 else count, 1, trip)
    if not (found := runs.columns(sequences.segments(trips))):
        checks.fail("the body of loop_for fails")
    joined = (
        layout.concat([runs.as_pieces(each, axis)[0] for each in column], axis)
        for column, axis in zip(found[1], axes, strict=True)
    )
    results = run.current().world.real(tuple(map(new_tensor, joined)))
    return results[0] if len(results) == 1 else results


def _simple_loop_for(
    n_iter: Any, body_fn: Function, operands: Any = (), concatenation_dims: Any = None
) -> Any:
    return _loop_for(n_iter, body_fn, operands, concatenation_dims)


def call_module(module: nn.Module, /, *args: Any, **kwargs: Any) -> Any:
    quantized_calls.check_module(module)
    with context.in_layer(run.current().layer_names.get(id(module))):
        if modules.has_hooks(module):
            return calls.interpret(modules.CALL_WITH_HOOKS, (module, *args), kwargs)
        return calls.apply(attributes.get(module, "forward"), args, kwargs)


def _apply_function(kind: Any, /, *args: Any, **kwargs: Any) -> Any:
    """`autograd.Function.apply`."""
    contexts = [modules.Context(len(args))] * modules.takes_context(kind)
    return calls.call(kind.forward, *contexts, *args, **kwargs)


def _checkpoint(function: Function, *args: Any, **kwargs: Any) -> Any:
    own = (
        "use_reentrant",
        "preserve_rng_state",
        "context_fn",
        "determinism_check",
        "debug",
        "early_stop",
    )
    return calls.apply(function, args, {key: x for key, x in kwargs.items() if key not in own})


def _check(condition: Any, message: Any = None) -> None:
    def fail() -> None:
        said = calls.call(message) if callable(message) else message
        raise RuntimeError("a check in the model failed" if said is None else said)

    flow.branch(1 - operators.truth(condition), fail, lambda: None)


def _broadcast_shapes(*shapes: Any) -> torch.Size:
    lists = ([shape] if isinstance(shape, int) else shape for shape in shapes)
    whole = layout.broadcast_shapes(*([numbers.size(n) for n in shape] for shape in lists))
    return torch.Size(map(numbers.real, whole))


def _parameter(data: Any = None, requires_grad: bool = True) -> Any:
    made = aten_calls.call("empty", [0]) if data is None else aten_calls.call("detach", data)
    return modules.as_parameter(made)


def _refresh_weights(layer: nn.RNNBase) -> None:
    modules.refresh_weights(layer, lambda name: attributes.get(layer, name, None))


def _enter_mode(mode: Any) -> Any:
    if not modules.changes_nothing(mode):
        raise run.Definitive(f"the mode {type(mode).__name__} is not supported")
    return mode


def _builtin(function: Any) -> Function:
    return lambda *args, **kwargs: calls.apply(function, args, kwargs)


def _moving_leaves(function: Function) -> Function:
    def move(*args: Any, **kwargs: Any) -> Any:
        return calls.outside(function, *map(calls.settled, args), **kwargs)

    return move


_TABLE: dict[Any, Function] = {
    **dict.fromkeys(modules.ASKS_FOR_OVERRIDES, lambda *_: False),
    **dict.fromkeys(modules.CHECKS, _check),
    **dict.fromkeys(modules.GUARDS, _builtin(bool)),
    **{function: _moving_leaves(function) for function in modules.ON_TREES},
    **{
        kind: functools.partial(tensor_methods.legacy, x)
        for kind, x in tensor_methods.LEGACY_TYPES.items()
    },
    modules.CHECK_IS_SIZE: lambda size, *_, **__: _check(size >= 0),
    **{mode.__enter__: _enter_mode for mode in modules.MODES},
    **{mode.__exit__: lambda *_: None for mode in modules.MODES},
    modules.VMAP: _builtin(prelude.over_rows),
    tracing.ASSOCIATIVE_SCAN: _builtin(scans.associative_scan),
    modules.CALL: call_module,
    modules.REFRESH_WEIGHTS: _refresh_weights,
    modules.VARIABLE: lambda data, *_, **__: aten_calls.call("detach", data),
    nn.RNNBase.flatten_parameters: lambda _: None,
    nn.RNNBase.__setattr__: lambda *args: attributes.put_in_module(*args),
    nn.Module.__setattr__: lambda *args: attributes.put_in_module(*args),
    nn.Parameter: _parameter,
    torch.Tensor: lambda *args, **kwargs: tensor_methods.legacy(torch.get_default_dtype(), *args),
    torch.Tensor.__deepcopy__: lambda tensor, _: aten_calls.call("clone", tensor),
    torch.Tensor.__array__: lambda tensor, *args, **_: np.asarray(
        tensor_methods.METHODS["numpy"](tensor), *args
    ),
    torch.Tensor.__hash__: id,
    torch.Tensor.__repr__: lambda *_, **__: UNKNOWN_TEXT,
    torch.Tensor.__format__: lambda *_: UNKNOWN_TEXT,
    torch.utils.checkpoint.checkpoint: _checkpoint,
    torch.backends.mha.get_fastpath_enabled: lambda: False,
    torch.broadcast_shapes: _broadcast_shapes,
    torch.is_tensor: lambda value: calls.call(isinstance, value, torch.Tensor),
    torch.sym_int: _builtin(int),
    torch.sym_float: _builtin(float),
    torch.sym_max: _builtin(max),
    torch.sym_min: _builtin(min),
    torch.sym_not: lambda value: numbers.from_truth(1 - operators.truth(value)),
    torch.sym_ite: lambda test, a, b: flow.branch(operators.truth(test), lambda: a, lambda: b),
    loop_for: _loop_for,
}
_FUNCTIONS = {id(function): replacement for function, replacement in _TABLE.items()}
