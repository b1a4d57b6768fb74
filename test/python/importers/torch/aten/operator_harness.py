"""Runs many ATen calls through one compiled module, and compares each with PyTorch.

A suite is a generator `suite(a, v)` that yields results. `a` stands for `torch.ops.aten`, and `v`
makes inputs. It runs once on PyTorch and once on the builder.
"""

import ml_dtypes
import numpy as np
import torch

from rnnexport._builder import context, program, tensors
from rnnexport._compiler import compile_mlir
from rnnexport._importers.torch import aten

SIZES = ({"T": 7, "B": 3}, {"T": 12, "B": 1})
TOLERANCES = {torch.float64: 1e-9, torch.float32: 2e-5, torch.float16: 4e-3, torch.bfloat16: 3e-2}


def numpy_dtype(dtype):
    name = str(dtype).removeprefix("torch.")
    return np.dtype(ml_dtypes.bfloat16 if name == "bfloat16" else name)


def to_numpy(x):
    wide = x.float() if x.dtype == torch.bfloat16 else x
    return wide.resolve_conj().resolve_neg().numpy().astype(numpy_dtype(x.dtype))


class TableCalls:
    """Looks like `torch.ops.aten`, but calls the table."""

    def __init__(self, *path):
        self._path = path

    def __getattr__(self, word):
        return TableCalls(*self._path, word)

    def __call__(self, *args, **kwargs):
        name, overload = (*self._path, "default")[:2]
        schema = getattr(getattr(torch.ops.aten, name), overload)._schema
        arguments = {each.name: each.default_value for each in schema.arguments}
        arguments.update(zip(list(arguments), args, strict=False), **kwargs)
        if isinstance(arguments.get("dtype"), torch.dtype):
            arguments["dtype"] = numpy_dtype(arguments["dtype"])
        return aten.call(name, overload, arguments)


class RandomInputs:
    def __init__(self, sizes):
        self.made = []
        self.T, self.B = sizes["T"], sizes["B"]
        self._sizes = sizes
        self._generator = torch.Generator().manual_seed(0)

    def __call__(self, *shape, dtype=torch.float32, low=-3, high=3):
        """Uniform in [low, high). A size or a bound may be "T" or "B"."""
        low, high, *shape = (self._sizes.get(each, each) for each in (low, high, *shape))
        values = torch.rand(shape, generator=self._generator, dtype=torch.float64)
        values = values * (high - low) + low
        if dtype == torch.bool:
            return self.given(values > 0, dtype)
        return self.given(values if dtype.is_floating_point else values.floor(), dtype)

    def given(self, values, dtype=torch.float32):
        self.made.append(torch.as_tensor(values, dtype=dtype))
        return self.made[-1]


class BuilderInputs:
    """Mirrors `RandomInputs`. `mode` is "dynamic", "static" or "constant"."""

    def __init__(self, examples, mode):
        self._examples = enumerate(examples.made)
        self._mode = mode
        self.T, self.B = examples.T, examples.B

    def __call__(self, *shape, **_):
        position, example = next(self._examples)
        if self._mode == "constant":
            return tensors.constant(to_numpy(example))
        axes = shape if shape and self._mode == "dynamic" else example.shape
        x = program.add_input(f"x{position}", numpy_dtype(example.dtype), axes, example.shape)
        for label, size in zip(axes, x.shape, strict=True):
            if isinstance(label, str):
                setattr(self, label, size)
        return x

    def given(self, *_):
        return self()


def _leaves(result):
    nested = isinstance(result, list | tuple)
    return [leaf for each in result for leaf in _leaves(each)] if nested else [result]


def _results(generator):
    for result in generator:
        for each in _leaves(result):
            yield f"line {generator.gi_frame.f_lineno}", each


def run_torch(suite, sizes):
    inputs = RandomInputs(sizes)
    results = [(line, torch.as_tensor(x)) for line, x in _results(suite(torch.ops.aten, inputs))]
    return inputs, results


def build(suite, mode="dynamic"):
    examples, _ = run_torch(suite, SIZES[0])
    with context.Builder():
        results = [x for _, x in _results(suite(TableCalls(), BuilderInputs(examples, mode)))]
        return program.finish([(f"y{position}", x) for position, x in enumerate(results)])


def compile_suite(suite, mode="dynamic"):
    module = build(suite, mode)
    return compile_mlir(module.text, module.weights, threads=1)


def _mismatch(got, want):
    if got.dtype != numpy_dtype(want.dtype) or got.shape != want.shape:
        return f"{got.dtype}{got.shape} for {want.dtype}{tuple(want.shape)}"
    expected = to_numpy(want)
    if want.is_floating_point() or want.is_complex():
        tolerance, wide = TOLERANCES[want.dtype.to_real()], complex if want.is_complex() else float
        got, expected = got.astype(wide), expected.astype(wide)
        close = np.isclose(got, expected, tolerance, tolerance, equal_nan=True)
    else:
        close = got == expected
    return None if close.all() else f"{got[~close][:4]} for {expected[~close][:4]}"


def check(suite, mode="dynamic", sizes=SIZES):
    compiled = compile_suite(suite, mode)
    for each in sizes if mode == "dynamic" else SIZES[:1]:
        inputs, wanted = run_torch(suite, each)
        got = compiled(*([] if mode == "constant" else map(to_numpy, inputs.made)))
        pairs = zip(got if isinstance(got, tuple) else [got], wanted, strict=True)
        problems = [
            f"result {position}, {line}, {each}: {problem}"
            for position, (result, (line, want)) in enumerate(pairs)
            if (problem := _mismatch(result, want))
        ]
        assert not problems, "\n".join(problems)
