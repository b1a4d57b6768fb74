"""What upstream leaves undefined fails the call, and the model goes on working."""

from dataclasses import replace

import numpy as np
import pytest
from contract_harness import compile_cases, dynamic, floats, static

import rnnexport
from rnnexport._compiler import compile_mlir

X, V, INDICES = floats(3, 4), floats(4), np.array([2, 0, 1])
LEAST = np.iinfo("i8").min
READ = "\n".join(
    f"%w{k} = tensor.extract %n[%c{k}] : !n\n%n{k} = arith.index_cast %w{k} : i64 to index"
    for k in range(3)
)


def numbers(*values):
    return {"n": np.array([*values, 1, 1, 1][:3])}


def in_a_body(maps, body):
    return f"""%y = linalg.generic {{iterator_types = ["parallel"],
        indexing_maps = [affine_map<(i) -> ({maps})>, affine_map<(i) -> (i)>]}}
        ins(%n : !n) outs(%o : !o) {{
      ^bb0(%e: i64, %old: i64):
        {body}
        linalg.yield %r : i64
      }} -> !y"""


LOOKUP = "%at = arith.index_cast %e : i64 to index\n%r = tensor.extract %o[%at] : !o"
# A case that works, the inputs with which it must fail, and a part of the message.
FAULTS = [
    (
        dynamic("elementwise", "%y = arith.addf %a, %b : !a", X + X, a=X, b=X),
        [{"b": floats(3, 5)}, {"b": floats(1, 4)}, {"a": floats(0, 4)}],
        r"size of operand 1 along axis \d: expected \d, got \d",
    ),
    (
        dynamic(
            "product",
            "%y = linalg.matvec ins(%a, %b : !a, !b) outs(%o : !o) -> !y",
            X @ V + V[:3], a=X, b=V, o=V[:3],
        ),
        [{"b": floats(5)}, {"o": V}],
        "size of operand",
    ),
    (
        dynamic(
            "window",
            "%y = linalg.conv_1d ins(%a, %b : !a, !b) outs(%o : !o) -> !y",
            np.correlate(V, V[:2]) + V[:3], a=V, b=V[:2], o=V[:3],
        ),
        [{"a": V[:3]}, {"b": V}],
        "the index of operand 0 along axis 0 is out of bounds",
    ),
    (
        dynamic(
            "element",
            f"{READ}\n%e = tensor.extract %a[%n0] : !a\n%y = tensor.insert %e into %a[%n1] : !a",
            V[[0, 3, 2, 3]], a=V, **numbers(3),
        ),
        [numbers(4), numbers(-1), numbers(LEAST), numbers(0, 4), {"a": V[:0]}],
        r"the index along axis 0 is out of bounds: got -?\d+ for a size of \d",
    ),
    (
        dynamic(
            "slice",
            f"{READ}\n%y = tensor.extract_slice %a[%n0] [%n1] [%n2] : !a to !y",
            V[1::2], a=V, **numbers(1, 2, 2),
        ),
        [numbers(4), numbers(1, 3, 2), numbers(0, -1), numbers(0, 2, -1), numbers(0, 5, 2**62)],
        "out of bounds|too small|too large",
    ),
    (
        dynamic(
            "insertion",
            f"{READ}\n%y = tensor.insert_slice %b into %a[%n0] [%n1] [1] : !b into !a",
            V[[0, 1, 0, 1]], a=V, b=V[:2], **numbers(2, 2),
        ),
        [numbers(3, 2), numbers(0, 3), numbers(2**63 - 1, 2), numbers(-1, 2)],
        "out of bounds|what is inserted",
    ),
    (
        dynamic(
            "cast",
            """%four = tensor.cast %a : !a to tensor<4xf32>
            %twice = arith.addf %four, %four : tensor<4xf32>
            %y = tensor.cast %twice : tensor<4xf32> to !y""",
            2 * V, a=V,
        ),
        [{"a": V[:3]}, {"a": floats(5)}],
        "size along axis 0: expected 4",
    ),
    (
        dynamic(
            "split",
            f"{READ}\n%y = tensor.expand_shape %a [[0, 1]] output_shape [%n0, %n1] : !a into !y",
            V.reshape(2, 2), a=V, **numbers(2, 2),
        ),
        [numbers(3, 2), numbers(-2, -2), numbers(2**62 + 1, 4)],
        "is split|too small|too large",
    ),
    (
        dynamic(
            "reshape",
            """%shape = tensor.cast %n : !n to tensor<3xi64>
            %y = tensor.reshape %a(%shape) : (!a, tensor<3xi64>) -> !y""",
            X.reshape(2, 3, 2), a=X, **numbers(2, 3, 2),
        ),
        [numbers(2, 3, 3), numbers(-1, 12)],
        "number of elements|too small",
    ),
    (
        dynamic(
            "join", "%y = tensor.concat dim(0) %a, %b : (!a, !b) -> !y", np.vstack([X, X]), a=X, b=X
        ),
        [{"b": floats(3, 5)}],
        "size of what is joined along axis 1: expected 4, got 5",
    ),
    (
        dynamic("size", f"{READ}\n%y = tensor.splat %w0[%n0] : !y", np.array([1]), **numbers()),
        [numbers(-1), numbers(2**62)],
        "a size is too small|the sizes are too large",
    ),
    (
        static("division", "%y = arith.remsi %a, %n : !a", 0 * INDICES, a=INDICES, **numbers()),
        [numbers(1, 0)],
        "integer division by zero",
    ),
    (
        dynamic(
            "division_in_a_body",
            in_a_body("i", "%r = arith.divui %old, %e : i64"),
            INDICES, o=INDICES, **numbers(),
        ),
        [numbers(1, 0)],
        "integer division by zero",
    ),
    (
        dynamic("lookup", in_a_body("i", LOOKUP), INDICES[INDICES], o=INDICES, n=INDICES),
        [numbers(3), numbers(0, 0, -1)],
        "the index along axis 0 is out of bounds",
    ),
    (
        dynamic(
            "not_strided",
            in_a_body("i floordiv 2", "%r = arith.addi %e, %old : i64"),
            np.array([7, 5, 7]), o=INDICES, n=np.array([5, 6]),
        ),
        [{"n": np.array([5])}],
        "out of bounds",
    ),
    (
        dynamic(
            "loop",
            f"""{READ}
            %y = scf.for %t = %n0 to %n1 step %n2 iter_args(%h = %b) -> !b {{
              %width = tensor.dim %a, %c1 : !a
              %row = tensor.extract_slice %a[%t, 0] [1, %width] [1, 1] : !a to !b
              %next = arith.addf %h, %row : !b
              scf.yield %next : !b
            }}""",
            V + X.sum(0), a=X, b=V, **numbers(0, 3),
        ),
        [numbers(0, 4), numbers(-1, 2), numbers(0, 3, 0), numbers(0, 3, -1), {"b": V[:3]}],
        "out of bounds|must be positive|expected 4, got 3",
    ),
]  # fmt: skip
CASES = {case.name: (case, faults, message) for (case,), faults, message in FAULTS}


@pytest.fixture
def compiled(once_per_target):
    return once_per_target(lambda: compile_cases([case for case, *_ in CASES.values()]))


@pytest.mark.parametrize("name", CASES)
def test_a_fault_fails_the_call(compiled, name):
    case, faults, message = CASES[name]
    for fault in faults:
        with pytest.raises(rnnexport.InputError, match=message):
            compiled.methods[name](*(case.inputs | fault).values())
    case.check(compiled)


def test_a_loop_with_no_trip_may_lie_out_of_bounds(compiled):
    case = CASES["loop_dynamic"][0]
    replace(case, inputs=case.inputs | numbers(7, 7), expected={"y": V}).check(compiled)


def test_a_version_does_not_excuse_foreign_ops():
    text = f"module attributes {{rnnexport.version = 1}} {{{CASES['product_dynamic'][0].text}}}"
    with pytest.raises(rnnexport.InputError, match="size of operand 1"):
        compile_mlir(text, {})(X, V[:3], V[:3])
