"""Sizes and positions at the ends of 64 bits: PyTorch's result, or an error."""

import contextlib
import itertools
import random

import numpy as np
import torch
from operator_harness import TableCalls

from rnnexport import InputError, UnsupportedError
from rnnexport._builder import checks, context, control, program, sizes, tensors
from rnnexport._builder.dtypes import F32, I64
from rnnexport._builder.slots import UNDEFINED
from rnnexport._compiler import compile_mlir

LEAST, MOST = -(2**63), 2**63 - 1
EDGES = [LEAST, LEAST + 1, -(2**62), -(2**49), -2, -1, 0, 1, 2, 3, 2**49, 2**62, MOST - 1, MOST]
TENSORS = [torch.arange(6.0).reshape(2, 3), torch.ones(0, 3), torch.ones(2, 0)]


def times_four(n):
    """Wraps around, as the compiled code does."""
    return (4 * n - LEAST) % 2**64 + LEAST if isinstance(n, int) else 4 * n


AT_RUN_TIME = {
    "slice": lambda a, x, m, n: a.slice.Tensor(x, 1, m, None, n),
    "slice to": lambda a, x, m, n: a.slice.Tensor(x, 1, times_four(m), n),
    "slice_scatter": lambda a, x, m, n: a.slice_scatter(
        x, a.neg(a.slice.Tensor(x, 1, m, None, n)), 1, m, None, n
    ),
    "select": lambda a, x, m, n: a.select.int(a.select.int(x, 1, times_four(m)), 0, n),
    "narrow": lambda a, x, m, n: a.narrow(x, 1, m, n),
    "scaled narrow": lambda a, x, m, n: a.narrow(x, 1, times_four(m), times_four(n)),
    "roll": lambda a, x, m, n: a.roll(x, [m, times_four(n)], [1, 1]),
    "split": lambda a, x, m, n: a.split_with_sizes(x, [m, n], 1)[1],
    "arange": lambda a, x, m, n: a.arange.start(m, n),
    "repeat": lambda a, x, m, n: a.repeat(x, [m, n]),
    "repeat_interleave": lambda a, x, m, n: a.repeat_interleave.self_int(x, m, 1),
    "expand": lambda a, x, m, n: a.neg(a.expand(x, [m, n, -1, -1])),
    "reshape": lambda a, x, m, n: a.reshape(x, [m, n]),
    "unflatten": lambda a, x, m, n: a.unflatten.int(x, 1, [m, n]),
    "ones": lambda a, x, m, n: a.flatten.using_ints(a.ones([m, n])),
    "eye": lambda a, x, m, n: a.eye.m(m, n),
    "linspace": lambda a, x, m, n: a.linspace(0, 1, m),
    "pad": lambda a, x, m, n: a.constant_pad_nd(x, [m, n], 7),
    "topk": lambda a, x, m, n: a.topk(x, m)[0],
    "tril": lambda a, x, m, n: a.tril(x, m),
    "upsample": lambda a, x, m, n: a.upsample_nearest1d(a.unsqueeze(x, 1), [m]),
    "adaptive pool": lambda a, x, m, n: a.adaptive_avg_pool1d(a.unsqueeze(x, 1), [m]),
}
WHEN_COMPILING = {
    "unfold": lambda a, x, m, n: a.unfold(x, 1, m, n),
    "diagonal": lambda a, x, m, n: a.diagonal(x, m, 0, 1),
    "split evenly": lambda a, x, m, n: a.split.Tensor(a.ones([5]), m)[-1],
    "chunk": lambda a, x, m, n: a.chunk(a.ones([5]), m)[-1],
    "max_pool": lambda a, x, m, n: a.max_pool1d(a.unsqueeze(x, 1), [2], [m], [0], [n]),
    "conv": lambda a, x, m, n: a.conv1d(a.unsqueeze(x, 1), a.ones([1, 1, 2]), None, [m], [n]),
}


def compile_cases(cases):
    """One model that runs the case that its first argument picks."""

    def branch(call, values):
        try:
            return [call(TableCalls(), x, *(values or given))]
        except UnsupportedError as error:
            checks.fail("{}", error.message)

    with context.Builder():
        choice = tensors.item(program.add_input("choice", I64, []))
        x = program.add_input("x", F32, ["M", "N"])
        given = tensors.elements(program.add_input("given", I64, [2]))
        results = [
            control.cond(sizes.eq(choice, k), lambda case=case: branch(*case), lambda: [UNDEFINED])
            for k, case in enumerate(cases)
        ]
        outputs = [(f"y{k}", x if y is UNDEFINED else y) for k, (y,) in enumerate(results)]
        module = program.finish(outputs)
    compiled = compile_mlir(module.text, module.weights)
    return lambda k, x, values: compiled(np.array(k), x.numpy(), np.array(values))[k]


def agrees(name, run, k, x, values):
    """False if either side refuses. Where we give a result, it must be the same."""
    with contextlib.suppress(InputError):
        got = run(k, x, values)
        with contextlib.suppress(RuntimeError, IndexError, ValueError):
            want = (AT_RUN_TIME | WHEN_COMPILING)[name](torch.ops.aten, x, *values).numpy()
            np.testing.assert_allclose(got, want, 1e-6, strict=True, err_msg=f"{name} {x} {values}")
            return True
    return False


def test_as_inputs():
    run = compile_cases([(call, None) for call in AT_RUN_TIME.values()])
    for k, name in enumerate(AT_RUN_TIME):
        calls = itertools.product(TENSORS, itertools.product(EDGES, EDGES))
        assert sum(agrees(name, run, k, x, values) for x, values in calls) > 0, name
    assert run(0, TENSORS[0], (1, MOST)).tolist() == [[1], [4]]


def test_as_constants(seed=0):
    rng, calls = random.Random(seed), AT_RUN_TIME | WHEN_COMPILING
    cases = [(name, rng.choices(EDGES[3:], k=2)) for name in calls]
    cases += [(name, [rng.choice(EDGES), rng.choice([1, 2])]) for name in calls]
    run = compile_cases([(calls[name], values) for name, values in cases])
    pairs = itertools.product(enumerate(cases), TENSORS)
    assert sum(agrees(name, run, k, x, values) for (k, (name, values)), x in pairs) > len(calls)
