"""Each element type moves through constants, joins and slices unharmed, or is refused."""

import numpy as np
import pytest

import rnnexport
from rnnexport._compiler import compile_mlir

X = (np.random.default_rng(0).random((5, 19)) < 0.5).astype(np.float32)
CONSTANT = np.random.default_rng(1).integers(0, 2, (5, 19))


def conversions(element):
    """The casts from f32, and those back to it."""
    if element == "index":
        steps = [("fptoui", "f32", "i8"), ("index_cast", "i8", "index")]
        return steps, [("index_cast", "index", "i8"), ("uitofp", "i8", "f32")]
    if element.startswith("i"):
        return [("fptoui", "f32", element)], [("uitofp", element, "f32")]
    there, back = ("extf", "truncf") if element in ("f64", "f80", "f128") else ("truncf", "extf")
    return [(there, "f32", element)], [(back, element, "f32")]


def shuffle(element):
    """Lines that compute `%y_ELEMENT` from `%x`."""

    def convert(source, result, steps):
        names = [source, *(f"{result}{k}" for k in range(1, len(steps))), result]
        return [
            f"%{new} = arith.{op} %{old} : tensor<5x19x{a}> to tensor<5x19x{b}>"
            for old, new, (op, a, b) in zip(names, names[1:], steps, strict=False)
        ]

    there, back = conversions(element)
    a, c, j, s, u = (f"{letter}_{element}_" for letter in "acjsu")
    whole, joined, part = (f"tensor<{shape}x{element}>" for shape in ("5x19", "10x19", "5x18"))
    values = CONSTANT.astype(int if element.startswith("i") else float).tolist()
    return [
        *convert("x", a, there),
        f"%{c} = arith.constant dense<{values}> : {whole}",
        f"%{j} = tensor.concat dim(0) %{a}, %{c} : ({whole}, {whole}) -> {joined}",
        f"%{s} = tensor.extract_slice %{j}[1, 1] [5, 18] [2, 1] : {joined} to {part}",
        f"%{u} = tensor.insert_slice %{s} into %{a}[0, 0] [5, 18] [1, 1] : {part} into {whole}",
        *convert(u, f"y_{element}", back),
    ]


def program(elements):
    kinds = ", ".join(["tensor<5x19xf32>"] * len(elements))
    names = ", ".join(f"%y_{element}" for element in elements)
    lines = [line for element in elements for line in shuffle(element)]
    head = f"func.func @f(%x: tensor<5x19xf32>) -> ({kinds}) {{"
    return "\n".join([head, *lines, f"return {names} : {kinds} }}"])


def test_machine_types_are_right(each_target):
    elements = ["i1", "i8", "i16", "i32", "i64", "index", "f16", "bf16", "f64"]
    want = X.copy()
    want[:, :18] = np.concatenate([X, CONSTANT])[1::2, 1:]
    for element, got in zip(elements, compile_mlir(program(elements), {})(X), strict=True):
        np.testing.assert_array_equal(got, want, element)


def test_a_signed_bit_is_minus_one(each_target):
    model = compile_mlir(
        """func.func @f(%x: tensor<5x19xf32>) -> (tensor<5x19xi1>, tensor<5x19xf32>) {
          %bit = arith.fptosi %x : tensor<5x19xf32> to tensor<5x19xi1>
          %y = arith.sitofp %bit : tensor<5x19xi1> to tensor<5x19xf32>
          return %bit, %y : tensor<5x19xi1>, tensor<5x19xf32> }""",
        {},
    )
    bits, numbers = model(-X - 0.25)
    np.testing.assert_array_equal(bits, X == 1)
    np.testing.assert_array_equal(numbers, -X)


@pytest.mark.parametrize("target", ["cpu", "cuda"])
def test_other_types_are_refused(target):
    for element in ("i2", "i4", "i7", "i24", "i33", "i128", "f8E4M3FN", "tf32", "f80", "f128"):
        with pytest.raises(
            rnnexport.Error, match=rf"<stdin>:\d+:\d+: the type '{element}' is not supported"
        ):
            compile_mlir(program([element]), {}, target=target)
