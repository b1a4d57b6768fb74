import math
import operator

import numpy as np
import pytest
import torch
from operator_harness import TableCalls

from rnnexport import CompileError, InputError, UnsupportedError
from rnnexport._builder import context, control, program, sizes, tensors
from rnnexport._builder.dtypes import F32, F64, I64
from rnnexport._compiler import compile_mlir
from rnnexport._importers.torch import aten
from rnnexport._importers.torch.aten import numbers, table
from rnnexport._importers.torch.private.quantized import register_decomposed_operators

pytestmark = pytest.mark.usefixtures("each_target")

a = TableCalls()
LEAST = -(2**63)

# Each is a call on x of shape [4, 3] and the indices [0, n], a bad n, and the message.
FAILURES = {
    "embedding": (lambda x, i, n: a.embedding(x, i), 4, "index 4 is out of range.* size is 4"),
    "negative embedding": (lambda x, i, n: a.embedding(x, i), -1, "index -1 is out of range"),
    "index": (lambda x, i, n: a.index.Tensor(x, [None, i]), -4, "index -4 .* axis 1"),
    "least index": (lambda x, i, n: a.index.Tensor(x, [i]), LEAST, f"index {LEAST} "),
    "index_select": (lambda x, i, n: a.index_select(x, 1, i), 3, "index 3 "),
    "gather": (lambda x, i, n: a.gather(x, 0, a.unsqueeze(i, 0)), 2**40, f"index {2**40} "),
    "scatter": (lambda x, i, n: a.scatter.value(x, 1, a.unsqueeze(i, 0), 1), 3, "index 3 "),
    "index_put": (lambda x, i, n: a.index_put(x, [i], a.ones([3])), 4, "index 4 "),
    "select": (lambda x, i, n: a.select.int(x, 0, n), -5, "index -5 "),
    "select_scatter": (lambda x, i, n: a.select_scatter(x, a.ones([3]), 0, n), 4, "index 4 "),
    "narrow": (lambda x, i, n: a.narrow(x, 0, 2, n), 3, "cannot take 3 elements"),
    "long narrow": (lambda x, i, n: a.narrow(x, 0, 2, n), 2**63 - 1, "cannot take"),
    "topk": (lambda x, i, n: a.topk(x, n)[0], 4, "cannot take 4 elements"),
    "one_hot": (lambda x, i, n: a.one_hot(i, 5), 5, "class 5 "),
    "view": (lambda x, i, n: a.view(x, [n, -1]), 5, r"shape \[4, 3\] to \[5, -1\]"),
    "wrapping view": (lambda x, i, n: a.view(x, [n, 4]), 2**62 + 3, "too large"),
    "wrapping pad": (lambda x, i, n: a.constant_pad_nd(x, [n, n]), 2**63 - 1, "too large"),
    "zeros": (lambda x, i, n: a.zeros([n]), -2, "negative"),
    "expand": (lambda x, i, n: a.expand(x, [n, 3]), 5, "cannot broadcast"),
    "cat": (lambda x, i, n: a.cat([x, a.ones([n, 1])], 1), 5, "expected 4.*got 5"),
    "mm": (lambda x, i, n: a.mm(x, a.ones([n, 1])), 5, "inner size"),
    "reflect": (lambda x, i, n: a.reflection_pad1d(x, [n, 0]), 3, "too large"),
    "crop": (lambda x, i, n: a.constant_pad_nd(x, [n, 0]), -4, "negative"),
    "window": (lambda x, i, n: a.max_pool1d(a.ones([1, n]), [3]), 2, "does not fit"),
    "amax": (lambda x, i, n: a.amax(a.ones([n])), 0, "empty"),
    "division": (lambda x, i, n: a.remainder.Tensor(i, a.full([2], n)), 0, "by zero"),
    "number division": (
        lambda x, i, n: tensors.as_tensor(numbers.apply("mod", 1, n)),
        0,
        "by zero",
    ),
}


def compile_failures():
    """One model that runs the call that its first argument picks."""
    with context.Builder():
        choice = tensors.item(program.add_input("choice", I64, []))
        x, indices = program.add_input("x", F32, ["T", 3]), program.add_input("i", I64, [2])
        for position, (call, _, _) in enumerate(FAILURES.values()):

            def run(call=call):
                call(x, indices, tensors.elements(indices)[1])
                return []

            control.cond(sizes.eq(choice, position), run, list)
        module = program.finish([("y", x)])
    return compile_mlir(module.text, module.weights)


@pytest.fixture
def failing(once_per_target):
    return once_per_target(compile_failures)


@pytest.mark.parametrize("name", FAILURES)
def test_a_broken_precondition_is_an_error(failing, name):
    _, bad, message = FAILURES[name]
    with pytest.raises(InputError, match=message):
        failing(np.array(list(FAILURES).index(name)), np.ones((4, 3), F32), np.array([0, bad]))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: a.i0(x), UnsupportedError, "aten.i0 is not supported"),
        (lambda x: a.dropout(x, 0.1, True), UnsupportedError, "dropout is active"),
        (lambda x: a.to.dtype(x, 8), UnsupportedError, "element type"),
        (lambda x: a.unbind.int(x), UnsupportedError, "number of pieces"),
        (lambda x: a.linalg_norm(x, 1), UnsupportedError, "matrix norm"),
        (lambda x: a.einsum("ii", [x]), UnsupportedError, "diagonal"),
        (lambda x: a.batch_norm(x, x, x, x, x, True, 0, 0, False), UnsupportedError, "training"),
        (lambda x: a.gru.input(x, x, [], True, 2, 0.5, True, 0, 0), UnsupportedError, "dropout"),
        (lambda x: a.select.int(x, 1, 3), CompileError, "index 3 is out of range"),
        (lambda x: a.sum.dim_IntList(x, [2]), CompileError, "axis 2 is out of range"),
        (lambda x: a.bitwise_not(x), CompileError, "not defined for float32"),
    ],
)
def test_refusals_are_located(call, error, message):
    with context.Builder(), context.at("here"), pytest.raises(error, match=f"^here: .*{message}"):
        call(program.add_input("x", F32, ["T", 3]))


def test_every_handler_takes_all_of_its_schema():
    register_decomposed_operators()
    for key in aten.names():
        name, _, overload = key.partition(".")
        schema = torch._C._get_schema(name if "::" in name else f"aten::{name}", overload)
        assert table.accepts(name, overload, [each.name for each in schema.arguments]), key


def test_numbers_follow_python():
    names = ("add", "mul", "truediv", "floordiv", "mod", "lt")
    pairs = [(k, j) for k in range(3) for j in range(3)]
    with context.Builder():
        inputs = [program.add_input(f"n{k}", dtype, []) for k, dtype in enumerate((I64, I64, F64))]
        given = list(map(tensors.item, inputs))
        results = [numbers.apply(name, given[k], given[j]) for name in names for k, j in pairs]
        results += [numbers.apply(name, given[2]) for name in ("int", "floor", "round")]
        module = program.finish([(f"y{k}", y) for k, y in enumerate(results)])
    run = compile_mlir(module.text, module.weights)
    for values in ((-7, 2, 2.5), (3_000_000_000, -7, -1.5)):
        expected = [
            getattr(operator, name)(values[k], values[j]) for name in names for k, j in pairs
        ]
        expected += [function(values[2]) for function in (int, math.floor, round)]
        got = [result.item() for result in run(*map(np.array, values))]
        assert [(type(n), n) for n in got] == [(type(n), n) for n in expected]


def test_the_least_integer_over_minus_one_wraps():
    with context.Builder():
        x, y = (program.add_input(name, I64, ["T"]) for name in "xy")
        module = program.finish([("q", a.floor_divide(x, y)), ("r", a.fmod.Tensor(x, y))])
    results = compile_mlir(module.text, module.weights)(np.array([LEAST]), np.array([-1]))
    assert [each.item() for each in results] == [LEAST, 0]
