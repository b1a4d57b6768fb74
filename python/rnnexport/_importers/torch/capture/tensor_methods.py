"""The properties, methods and constructors of tensors that exist only in PyTorch's bindings."""

from __future__ import annotations

import functools
from collections.abc import Callable
from types import GetSetDescriptorType
from typing import Any

import torch

from rnnexport._builder import arith, checks, context, layout, sizes, symbolic, tensors
from rnnexport._builder.dtypes import I64
from rnnexport._builder.tensors import Tensor
from rnnexport._errors import UnsupportedError
from rnnexport._importers.torch import strides, values
from rnnexport._importers.torch.abstract import heap, runs, views
from rnnexport._importers.torch.abstract.values import Layout, ListCell, Ref
from rnnexport._importers.torch.abstract.values import new_tensor as new_ref
from rnnexport._importers.torch.aten import promotion
from rnnexport._importers.torch.capture import (
    aten_calls,
    calls,
    flow,
    folding,
    numbers,
    run,
    sequences,
    subscripts,
)
from rnnexport._importers.torch.capture.arrays import Array
from rnnexport._importers.torch.capture.proxies import Stretch, Traced
from rnnexport._importers.torch.private import modules

_VIEWS = {"data": "detach", "T": "numpy_T", "H": "matrix_H"}
_VIEWS |= {name: name for name in ("mT", "mH", "real", "imag")}
_CASTS = {"float": "float32", "double": "float64", "half": "float16", "bfloat16": "bfloat16"}
_CASTS |= {"long": "int64", "int": "int32", "short": "int16", "char": "int8", "byte": "uint8"}
_CASTS |= {"bool": "bool"}
LEGACY_TYPES: dict[type, torch.dtype] = {
    getattr(torch, f"{'BFloat16' if name == 'bfloat16' else name.title()}Tensor"): getattr(
        torch, dtype
    )
    for name, dtype in _CASTS.items()
}
_CASTS |= {"cfloat": "complex64", "cdouble": "complex128"}
_PYTHON_TYPES = {float: torch.float64, int: torch.int64, bool: torch.bool, complex: torch.cdouble}


def _ref(tensor: torch.Tensor) -> Ref:
    return run.current().world.ref(tensor)


def _real(value: Any) -> Any:
    return run.current().world.real(value)


def _is_held(tensor: torch.Tensor) -> bool:
    """False for a kind that only PyTorch can work on, such as a sparse constant."""
    try:
        _ref(tensor)
    except UnsupportedError:
        return False
    return True


def shape_of(tensor: torch.Tensor) -> torch.Size:
    return (
        torch.Size(map(numbers.real, _ref(tensor).first.shape))
        if _is_held(tensor)
        else tensor.shape
    )


def dtype_of(tensor: torch.Tensor) -> torch.dtype:
    return values.torch_type(tensor.ref.first.dtype) if type(tensor) is Traced else tensor.dtype


def is_property(name: str) -> bool:
    return type(modules.tensor_method(name)) is GetSetDescriptorType


def get_property(tensor: torch.Tensor, name: str) -> Any:
    if not _is_held(tensor):
        return folding.adopted(getattr(tensor, name))
    if name in _VIEWS:
        return aten_calls.call(_VIEWS[name], tensor)
    if name in ("shape", "ndim"):
        return shape_of(tensor) if name == "shape" else len(shape_of(tensor))
    if name == "nbytes":
        return _numel(tensor) * dtype_of(tensor).itemsize
    return getattr(_twin(tensor), name)


def _twin(tensor: torch.Tensor) -> torch.Tensor:
    """A real tensor that is like it in all but sizes and values."""
    return torch.empty(0, dtype=dtype_of(tensor)) if type(tensor) is Traced else tensor


def set_property(tensor: torch.Tensor, name: str, value: Any) -> None:
    if name == "data":
        raise run.Definitive(
            "assigning to .data is not supported; assign to the attribute, or use copy_"
        )
    if name in ("real", "imag"):
        subscripts.put(aten_calls.call(name, tensor), ..., value)
    elif name not in ("requires_grad", "grad"):
        raise run.Definitive(f"assigning to a tensor's {name} is not supported")


def _size(tensor: torch.Tensor, dim: Any = None) -> Any:
    return shape_of(tensor) if dim is None else shape_of(tensor)[dim]


def _numel(tensor: torch.Tensor) -> Any:
    return numbers.real(sizes.product(map(numbers.size, shape_of(tensor))))


def _to(tensor: torch.Tensor, *args: Any, **options: Any) -> Any:
    targets = [*args, options.get("dtype"), options.get("other", options.get("tensor"))]
    dtypes = (dtype_of(x) if isinstance(x, torch.Tensor) else _dtype(x) for x in targets)
    dtype = next(filter(None, dtypes), dtype_of(tensor))
    flags = [each for each in args if isinstance(each, bool)]
    copies = options.get("copy", flags[1:] == [True])
    if (order := options.get("memory_format")) not in (None, torch.preserve_format):
        return aten_calls.call("contiguous", _to(tensor, dtype, copy=copies), memory_format=order)
    if dtype == dtype_of(tensor) and not copies:
        return tensor
    return aten_calls.call("_to_copy", tensor, dtype=dtype)


def _dtype(value: Any) -> torch.dtype | None:
    if isinstance(value, torch.dtype):
        return value
    return (_PYTHON_TYPES | LEGACY_TYPES).get(value) if isinstance(value, type) else None


def _type(tensor: torch.Tensor, dtype: Any = None, *_: Any, **__: Any) -> Any:
    if dtype is None:
        return _twin(tensor).type()
    return _to(tensor, torch.empty(0).type(dtype).dtype)


def new_tensor(data: Any, dtype: Any = None, *_: Any, **__: Any) -> Any:
    """`torch.tensor`."""
    data, dtype = aten_calls.settled(data), _dtype(dtype)
    if isinstance(data, torch.Tensor):
        return _to(data, dtype, copy=True)
    if folding.is_known(data):
        return folding.adopted(torch.tensor(folding.concrete(data), dtype=dtype))
    kinds = {numbers.kind_of(x) for x in folding.leaves(data) if numbers.is_number(x)}
    stacked = _stacked(data, dtype)
    is_default = stacked.dtype == values.element_type(torch.float64) and dtype is None
    if is_default and (
        float in kinds or not any(isinstance(x, torch.Tensor) for x in folding.leaves(data))
    ):
        dtype = torch.get_default_dtype()
    return _to(_real(new_ref(stacked)), dtype)


def _stacked(data: Any, dtype: torch.dtype | None) -> Tensor:
    if isinstance(data, torch.Tensor):
        return layout.reshape(heap.read(_ref(data)), [])
    if not isinstance(data, list):
        return tensors.as_tensor(numbers.plain(data))
    if not data:
        return tensors.zeros([0], values.element_type(dtype or torch.float64))
    rows = [
        _rows(x.run) if type(x) is Stretch else layout.unsqueeze(_stacked(x, dtype), 0)
        for x in data
    ]
    return layout.concat(promotion.unify(*rows), 0)


def _rows(items: Any) -> Tensor:
    if isinstance(items, runs.Zipped):
        return layout.stack(promotion.unify(*map(_rows, items.columns)), 1)
    if not isinstance(items, runs.Lists):
        return runs.as_rows(items)
    inner, lengths = _rows(items.inner), heap.read(items.lengths)
    width = sizes.floordiv(inner.shape[0], sizes.maximum(lengths.shape[0], 1))
    arith.require_none(arith.not_equal(lengths, width), "the lists for a tensor differ in length")
    return layout.view(inner, [lengths.shape[0], width, *inner.shape[1:]])


def _as_tensor(data: Any, dtype: Any = None, *_: Any, **__: Any) -> Any:
    data = aten_calls.settled(data)
    return _to(data, dtype) if isinstance(data, torch.Tensor) else new_tensor(data, dtype)


def legacy(dtype: torch.dtype, *args: Any, **_: Any) -> Any:
    """`torch.FloatTensor` and its kin, which take either sizes or data."""
    if args and isinstance(args[0], torch.Tensor):
        return aten_calls.call("alias", args[0])
    if len(args) == 1 and not isinstance(args[0], int | torch.Size):
        return new_tensor(args[0], dtype)
    return aten_calls.call(
        "empty", args[0] if args and isinstance(args[0], torch.Size) else args or [0], dtype=dtype
    )


def _to_list(tensor: torch.Tensor) -> Any:
    if folding.is_known(tensor):
        return folding.concrete(tensor).tolist()
    x = heap.read(_ref(tensor))
    return sequences.items_of([_nested(x)]) if x.rank else numbers.real(tensors.item(x))


def _nested(x: Tensor) -> runs.Packed:
    if x.rank == 1:
        return runs.Rows(new_ref(x), numbers=True)
    lengths = new_ref(arith.full(x.shape[:1], x.shape[1], I64))
    return runs.Lists(_nested(layout.flatten(x, 0, 1)), lengths, ListCell)


def _numpy(tensor: torch.Tensor, *_: Any, **__: Any) -> Any:
    if folding.is_known(tensor):
        array = folding.concrete(tensor).numpy()
        # A write to it would not reach the tensor.
        array.flags.writeable = False
        return array
    return Array(tensor)


def _known_strides(tensor: torch.Tensor) -> strides.Strides:
    if (own := views.strides_of(ref := _ref(tensor))) is None:
        raise context.unsupported("the strides of this tensor are not known when compiling")
    heap.current().strides.matter |= ref.layout < Layout.DENSE
    return own


def _is_contiguous(tensor: torch.Tensor, memory_format: Any = torch.contiguous_format) -> Any:
    ref = _ref(tensor)
    if memory_format == torch.contiguous_format and ref.layout >= Layout.AS_INPUTS:
        return True
    order = None if memory_format == torch.contiguous_format else [0, *range(2, ref.first.rank), 1]
    own = views.strides_of(ref)
    return own is not None and numbers.from_truth(strides.are_dense(ref.first.shape, own, order))


def _stride(tensor: torch.Tensor, dim: int | None = None) -> Any:
    own = tuple(map(numbers.real, _known_strides(tensor)))
    return own if dim is None else own[dim]


def _as_strided(input: torch.Tensor, size: Any, stride: Any, storage_offset: Any = None) -> Any:
    operands = [aten_calls.settled(each) for each in (input, size, stride, storage_offset)]
    if folding.is_known(operands) or storage_offset is not None:
        return aten_calls.call("as_strided", *operands)
    ref = _ref(input)
    if (is_dense := strides.are_dense(ref.first.shape, _known_strides(input))) == 0:
        raise context.unsupported("as_strided needs a contiguous tensor; use unfold")
    checks.require(is_dense, "as_strided needs a contiguous tensor; use unfold")
    shape, steps = ([numbers.size(calls.call(int, n)) for n in each] for each in operands[1:3])
    return run.current().world.real(views.strided(ref, shape, steps))


def _squeeze(input: torch.Tensor, *args: Any, **kwargs: Any) -> Any:
    """Where data decides a size, as after `nonzero`, the result has either rank."""
    active, shape = run.current(), list(map(numbers.size, shape_of(input)))
    named = [x for x in folding.leaves([args, kwargs]) if type(x) is int]
    key = active.node, "squeeze"
    for size in [shape[axis] for axis in named if shape] if args or kwargs else shape:
        is_unit = sizes.eq(size, 1)
        is_of_trips = any(atom.counts_trips for atom in symbolic.unknowns(is_unit))
        if (
            sizes.example(is_unit) is None
            and not is_of_trips
            and key not in active.lessons.unrolled
        ):
            active.finished_loops.append(key)
            again = functools.partial(_squeeze, input, *args, **kwargs)
            return flow.branch(is_unit, again, again)
    return aten_calls.apply("squeeze", (input, *args), kwargs, torch.Tensor.squeeze, is_method=True)


def _nonzero(input: torch.Tensor, *, as_tuple: bool = False) -> Any:
    return aten_calls.call("nonzero_numpy" if as_tuple else "nonzero", input)


def _equal(input: torch.Tensor, other: torch.Tensor) -> Any:
    shapes = [_ref(each).first.shape for each in (input, other)]
    is_alike = len(shapes[0]) == len(shapes[1]) and sizes.all_of(*map(sizes.eq, *shapes))
    return flow.branch(
        is_alike,
        lambda: aten_calls.call(
            "item", aten_calls.call("all", aten_calls.call("eq", input, other))
        ),
        bool,
    )


def _number(name: str) -> Callable[[torch.Tensor], Any]:
    return lambda tensor: numbers.apply(name, aten_calls.call("item", tensor))


def _ask_twin(name: str) -> Callable[..., Any]:
    return lambda input: getattr(_twin(input), name)()


METHODS: dict[str, Callable[..., Any]] = {
    **{name: functools.partial(_to, dtype=getattr(torch, dtype)) for name, dtype in _CASTS.items()},
    **{name: _ask_twin(name) for name in ("is_floating_point", "is_complex", "element_size")},
    **{name: _ask_twin(name) for name in ("is_signed", "get_device", "is_inference", "has_names")},
    **dict.fromkeys(("cpu", "requires_grad_", "detach_", "pin_memory"), lambda x, *_, **__: x),
    **dict.fromkeys(("numel", "nelement"), _numel),
    **dict.fromkeys(("dim", "ndimension"), lambda x: len(shape_of(x))),
    **dict.fromkeys(("as_tensor", "asarray", "from_numpy"), _as_tensor),
    **dict.fromkeys(("__int__", "__long__", "__index__"), lambda x: int(_number("int")(x))),
    "__float__": lambda x: float(_number("float")(x)),
    "__bool__": lambda x: bool(aten_calls.call("is_nonzero", x)),
    "size": _size,
    "to": _to,
    "type_as": _to,
    "type": _type,
    "tensor": new_tensor,
    "new": lambda x, *args, **kwargs: legacy(dtype_of(x), *args, **kwargs),
    "new_tensor": lambda x, data, dtype=None, **_: new_tensor(data, dtype or dtype_of(x)),
    "tolist": _to_list,
    "numpy": _numpy,
    "is_contiguous": _is_contiguous,
    "stride": _stride,
    "as_strided": _as_strided,
    "squeeze": _squeeze,
    "nonzero": _nonzero,
    "equal": _equal,
    "allclose": lambda *args, **kwargs: aten_calls.call(
        "item", aten_calls.call("all", aten_calls.call("isclose", *args, **kwargs))
    ),
    "_is_all_true": lambda x: aten_calls.call("all", x),
    "_is_any_true": lambda x: aten_calls.call("any", x),
    "result_type": lambda *args: torch.result_type(*folding.typical(args, "cpu")),
    "__getitem__": lambda *args: subscripts.get(*args),
    "__setitem__": lambda *args: subscripts.put(*args),
}
