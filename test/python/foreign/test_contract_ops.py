"""Each op of the contract's dialects gives the numbers of NumPy or PyTorch, or is refused."""

import re
from pathlib import Path

import contract_linalg as linalg
import contract_numbers as numbers
import contract_tensors as tensors
import pytest
from contract_harness import BF16, compile_cases

import rnnexport
from rnnexport._tools import run_tool

_floats, _integers = numbers.float_cases("f4"), numbers.integer_cases("i4")
GROUPS = {
    "floats": [*_floats["dynamic"], *_floats["body"], *_floats["scalar"]],
    "other floats": [*numbers.float_cases("f8")["static"], *numbers.float_cases("f2")["scalar"]],
    "integers": [*_integers["dynamic"], *_integers["body"], *_integers["scalar"]],
    "other integers": [
        *numbers.integer_cases("i1")["static"],
        *numbers.integer_cases("i8")["body"],
    ],
    "rounding": [
        case
        for pair in (("f4", "f2"), ("f4", BF16), ("f8", "f4"))
        for case in numbers.rounding_cases(*pair)
    ],
    "elementwise": linalg.elementwise(),
    "products": linalg.products(),
    "convolutions of weights": linalg.convolutions(constant_filters=True),
    "convolutions": linalg.convolutions()[::5],
    "pools": linalg.pools(),
    "structured": linalg.structured(),
    "generics": linalg.generics(),
    "tensors": [*tensors.slices(), *tensors.shapes()],
    "control flow": [*tensors.loops(), *tensors.affine()],
}

_BUFFER = "%m = memref.alloc() : memref<4xf32>\n%i = arith.constant 0 : index\n"
_NUMBER = "%f = arith.constant 0.0 : f32\n"
_TENSOR = "%t = tensor.empty() : tensor<4xf32>\n"
_TAG = "%tag = memref.alloc() : memref<1xi32>\n"
_SCALE = "%s = arith.constant 1.0 : f8E8M0FNU\n"
_GRAPH = "ml_program.global private mutable @g : i32\nml_program.subgraph @graph(%n: i32) {{\n{}\n"
_GRAPH += "ml_program.output\n}}"
REFUSED = {
    "affine.dma_start": f"""{_BUFFER}{_TAG}%far = memref.alloc() : memref<4xf32, 1>
        affine.dma_start %m[0], %far[0], %tag[0], %i
            : memref<4xf32>, memref<4xf32, 1>, memref<1xi32>""",
    "affine.dma_wait": f"{_BUFFER}{_TAG}affine.dma_wait %tag[0], %i : memref<1xi32>",
    "affine.load": f"{_BUFFER}%x = affine.load %m[0] : memref<4xf32>",
    "affine.prefetch": f"{_BUFFER}affine.prefetch %m[0], read, locality<3>, data : memref<4xf32>",
    "affine.store": f"{_BUFFER}{_NUMBER}affine.store %f, %m[0] : memref<4xf32>",
    "affine.vector_load": f"{_BUFFER}%x = affine.vector_load %m[0] : memref<4xf32>, vector<2xf32>",
    "affine.vector_store": f"""{_BUFFER}%v = arith.constant dense<0.0> : vector<2xf32>
        affine.vector_store %v, %m[0] : memref<4xf32>, vector<2xf32>""",
    "arith.scaling_extf": f"""{_NUMBER}{_SCALE}
        %x = arith.scaling_extf %f, %s : f32, f8E8M0FNU to f64""",
    "arith.scaling_truncf": f"""{_NUMBER}{_SCALE}
        %x = arith.scaling_truncf %f, %s : f32, f8E8M0FNU to f16""",
    "bufferization.clone": f"{_BUFFER}%x = bufferization.clone %m : memref<4xf32> to memref<4xf32>",
    "bufferization.dealloc": "bufferization.dealloc",
    "bufferization.dealloc_tensor": f"{_TENSOR}bufferization.dealloc_tensor %t : tensor<4xf32>",
    "bufferization.to_buffer": f"""{_TENSOR}
        %x = bufferization.to_buffer %t : tensor<4xf32> to memref<4xf32>""",
    "bufferization.to_tensor": f"""{_BUFFER}
        %x = bufferization.to_tensor %m : memref<4xf32> to tensor<4xf32>""",
    "cf.br": "cf.br ^next\n^next:",
    "cf.cond_br": "%p = arith.constant true\ncf.cond_br %p, ^next, ^next\n^next:",
    "cf.switch": "%n = arith.constant 0 : i32\ncf.switch %n : i32, [default: ^next]\n^next:",
    "ub.unreachable": "ub.unreachable\n^next:",
}
REFUSED_IN_A_GRAPH = {
    "ml_program.token": "%token = ml_program.token",
    "ml_program.global_load_graph": """%x, %read = ml_program.global_load_graph @g
        ordering(() -> !ml_program.token) : i32""",
    "ml_program.global_store_graph": """%written = ml_program.global_store_graph @g = %n
        ordering(() -> !ml_program.token) : i32""",
    "ml_program.subgraph": "",
    "ml_program.output": "",
}


@pytest.mark.parametrize("group", GROUPS)
def test_ops_give_the_reference(each_target, group):
    # A GPU sees all of these as generic ops, so a part of each family is enough.
    is_family = group in ("convolutions", "elementwise", "pools", "products")
    cases = GROUPS[group][:: 3 if is_family and each_target == "cuda" else 1]
    compiled = compile_cases(cases)
    for case in cases:
        case.check(compiled)


@pytest.mark.parametrize("group", ["integers", "rounding", "generics", "tensors", "control flow"])
def test_ops_on_constants_give_the_reference(group):
    cases = [case.with_constants() for case in GROUPS[group]]
    compiled = compile_cases(cases)
    for case in cases:
        case.check(compiled)


def test_each_refused_op_is_named_at_its_line(tmp_path):
    functions = (f"func.func @f{k}() {{\n{x}\nreturn\n}}" for k, x in enumerate(REFUSED.values()))
    path = tmp_path / "refused.mlir"
    path.write_text("\n".join([*functions, _GRAPH.format("\n".join(REFUSED_IN_A_GRAPH.values()))]))
    obstacles = rnnexport.explain(path).unsupported
    for op in REFUSED | REFUSED_IN_A_GRAPH:
        (obstacle,) = (each for each in obstacles if each.reason.startswith(f"'{op}' is not"))
        assert op in obstacle.source_line


def _verdicts():
    listing = run_tool("rnnexport-opt", ["--rnnexport-check-contract=list", "-o", "/dev/null"])
    return dict(line.split() for line in listing.decode().splitlines())


def test_each_op_of_the_dialects_is_run_or_refused():
    cases = "\n".join(case.text for group in GROUPS.values() for case in group)
    modules = Path(__file__).with_name("test_contract_modules.py").read_text()
    run = {*re.findall(r"\b[a-z_]+(?:\.\w+)+", cases + modules), "func.return"}
    verdicts = _verdicts()
    assert len(verdicts) > 250
    assert {op for op, verdict in verdicts.items() if verdict == "taken"} - run == set()
    refused = {op for op, verdict in verdicts.items() if verdict == "refused"}
    assert refused == {*REFUSED, *REFUSED_IN_A_GRAPH}


def test_the_manual_names_each_refused_op():
    manual = (Path(__file__).parents[3] / "docs/input-contract.md").read_text()
    for op in REFUSED | REFUSED_IN_A_GRAPH:
        dialect, name = op.split(".")
        (row,) = re.findall(rf"^\| `{dialect}` \|.*\|(.*)\|$", manual, re.M)
        assert f"`{name}`" in row
