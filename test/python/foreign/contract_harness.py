"""Small functions in upstream dialects, compiled together as the methods of one model."""

import re
from dataclasses import dataclass, replace

import ml_dtypes
import numpy as np

from rnnexport._compiler import compile_mlir

BF16 = np.dtype(ml_dtypes.bfloat16)
_TOLERANCES = {"float64": 1e-12, "float32": 1e-5, "float16": 2e-3, "bfloat16": 2e-2}
_generator = np.random.default_rng(18)


def floats(*shape, dtype="f4"):
    return _generator.standard_normal(shape).astype(dtype)


def integers(*shape, low=-100, high=100, dtype="i4"):
    return _generator.integers(low, high, shape).astype(dtype)


def element_type(dtype):
    dtype = np.dtype(dtype)
    named = {"bool": "i1", "bfloat16": "bf16"}
    return named.get(dtype.name) or f"{'f' if dtype.kind == 'f' else 'i'}{8 * dtype.itemsize}"


@dataclass(frozen=True)
class Case:
    """In `body`, `!x` is the type of the input `%x`. It defines `%y`, or `%y0`, `%y1` and so on."""

    name: str
    body: str
    inputs: dict
    expected: dict
    is_dynamic: bool = False

    def type_of(self, array):
        sizes = ("?" if self.is_dynamic else size for size in array.shape)
        return f"tensor<{''.join(f'{size}x' for size in sizes)}{element_type(array.dtype)}>"

    @property
    def text(self):
        arrays = self.inputs | self.expected
        function = f"""
        func.func @{self.name}({", ".join(f"%{name}: !{name}" for name in self.inputs)})
            -> ({", ".join(f"!{name}" for name in self.expected)}) {{
          %c0 = arith.constant 0 : index
          %c1 = arith.constant 1 : index
          %c2 = arith.constant 2 : index
          {self.body}
          return {", ".join(f"%{name}" for name in self.expected)}
              : {", ".join(f"!{name}" for name in self.expected)}
        }}"""
        return re.sub(r"!(\w+)", lambda found: self.type_of(arrays[found[1]]), function)

    def with_constants(self, *names):
        """Weights take another way through the compiler than inputs do. With no names, all."""
        inputs, body = dict(self.inputs), self.body
        for name in names or self.inputs:
            array = inputs.pop(name)
            data = f'"0x{array.tobytes().hex()}"'
            if array.dtype == bool:
                data = str(array.tolist()).lower()
            exact, kind = replace(self, is_dynamic=False).type_of(array), self.type_of(array)
            body = f"""%exact_{name} = arith.constant dense<{data}> : {exact}
            %{name} = tensor.cast %exact_{name} : {exact} to {kind}
            {re.sub(rf"!{name}(?![a-z0-9_])", kind, body)}"""
        return replace(self, name=f"{self.name}_of_constants", body=body, inputs=inputs)

    def check(self, model):
        results = model.methods[self.name](*self.inputs.values())
        results = results if isinstance(results, tuple | list) else [results]
        for (name, expected), result in zip(self.expected.items(), results, strict=True):
            line = re.search(rf"%{name}\b.*", self.body)
            place = f"{self.name}: {line[0] if line else name}"
            assert (result.dtype, result.shape) == (expected.dtype, expected.shape), place
            if tolerance := _TOLERANCES.get(expected.dtype.name):
                np.testing.assert_allclose(
                    result.astype("f8"), expected.astype("f8"), tolerance, tolerance, err_msg=place
                )
            else:
                np.testing.assert_array_equal(result, expected, err_msg=place)


def static(name, body, expected, **inputs):
    several = isinstance(expected, list)
    results = {f"y{k}": each for k, each in enumerate(expected)} if several else {"y": expected}
    inputs, results = ({k: np.asarray(v) for k, v in part.items()} for part in (inputs, results))
    return [Case(name, body, inputs, results)]


def dynamic(name, body, expected, **inputs):
    return [replace(static(f"{name}_dynamic", body, expected, **inputs)[0], is_dynamic=True)]


def both(name, body, expected, **inputs):
    return static(name, body, expected, **inputs) + dynamic(name, body, expected, **inputs)


def compile_cases(cases, **options):
    return compile_mlir("\n".join(case.text for case in cases), {}, threads=1, **options)
