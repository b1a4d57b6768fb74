"""Whole foreign files: their calls, weights, state, names and spellings."""

import codecs
import subprocess
import sys

import numpy as np
import pytest
import safetensors.numpy
import torch
from contract_harness import floats

import rnnexport
from rnnexport._tools import run_tool


@pytest.fixture
def write(tmp_path):
    def write(content, name="model.mlir"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


W, X = floats(24, 40), floats(1, 24)
BLOB = f'{{-# dialect_resources: {{builtin: {{w: "0x04000000{W.tobytes().hex()}"}}}} #-}}'
LINEAR = """
  func.func private @linear(%x: tensor<1x24xf32>) -> tensor<1x40xf32> {{
    %w = {} : tensor<24x40xf32>
    %bias = arith.constant sparse<[[0, 3], [0, 39]], [2.0, -1.0]> : tensor<1x40xf32>
    %y = linalg.matmul ins(%x, %w : tensor<1x24xf32>, tensor<24x40xf32>)
        outs(%bias : tensor<1x40xf32>) -> tensor<1x40xf32>
    func.return %y : tensor<1x40xf32>
  }}
  func.func @main(%x: tensor<1x24xf32>) -> tensor<1x40xf32> {{
    %f = func.constant @linear : (tensor<1x24xf32>) -> tensor<1x40xf32>
    %y = func.call_indirect %f(%x) : (tensor<1x24xf32>) -> tensor<1x40xf32>
    func.return %y : tensor<1x40xf32>
  }}"""
FROM_GLOBAL = LINEAR.format("ml_program.global_load_const @w")
GLOBAL = "ml_program.global private @w({} : tensor<24x40xf32>) : tensor<24x40xf32>"
WEIGHTS = {
    "resource": LINEAR.format("arith.constant dense_resource<w>") + BLOB,
    "global": GLOBAL.format("dense_resource<w>") + FROM_GLOBAL + BLOB,
    "extern": f"""module attributes {{rnnexport.weights = "w.safetensors"}} {{
        {GLOBAL.format("#ml_program.extern")}{FROM_GLOBAL}}}""",
}


@pytest.mark.parametrize("kind", WEIGHTS)
def test_weights_are_packed(kind, write, tmp_path):
    safetensors.numpy.save_file({"w": W}, tmp_path / "w.safetensors")
    path, bias = write(WEIGHTS[kind]), np.zeros(40)
    bias[[3, 39]] = 2, -1
    remarks = rnnexport.explain(path, remarks=True).remarks
    assert {each.taken for each in remarks if each.choice == "pack"} == {True}
    (tmp_path / "elsewhere").mkdir()
    rnnexport.import_model(path).save(saved := tmp_path / "elsewhere/saved.mlirbc")
    np.testing.assert_allclose(rnnexport.compile(saved)(X), X @ W + bias, atol=1e-5)


STATEFUL = """
!v = tensor<2xf32>
ml_program.global private mutable @total(dense<[1.0, 2.0]> : !v) : !v
ml_program.global private mutable @calls(0 : index) : index
ml_program.global private mutable @history : tensor<?xf32>
ml_program.global private @decay(0.5 : f32) : f32

func.func private @add(%x: !v) {
  %old = ml_program.global_load @total : !v
  %decay = ml_program.global_load @decay : f32
  %decays = tensor.splat %decay : !v
  %new = math.fma %old, %decays, %x : !v
  ml_program.global_store @total = %new : !v
  return
}

// Returns the total from before the call. Rows that start below zero are only recorded.
func.func @step(%x: tensor<?x2xf32>) -> !v {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  %before = ml_program.global_load @total : !v
  %rows = tensor.dim %x, %c0 : tensor<?x2xf32>
  scf.for %t = %c0 to %rows step %c1 {
    %row = tensor.extract_slice %x[%t, 0] [1, 2] [1, 1] : tensor<?x2xf32> to !v
    %first = tensor.extract %row[%c0] : !v
    %counts = arith.cmpf oge, %first, %zero : f32
    scf.if %counts {
      func.call @add(%row) : (!v) -> ()
    } else {
      %past = ml_program.global_load @history : tensor<?xf32>
      %longer = tensor.concat dim(0) %past, %row : (tensor<?xf32>, !v) -> tensor<?xf32>
      ml_program.global_store @history = %longer : tensor<?xf32>
    }
  }
  return %before : !v
}

// Counts up to a limit, in the test of a loop whose regions differ in their types.
func.func @count(%limit: index) -> index {
  %c1 = arith.constant 1 : index
  %last = scf.while : () -> index {
    %calls = ml_program.global_load @calls : index
    %more = arith.addi %calls, %c1 : index
    ml_program.global_store @calls = %more : index
    %goes_on = arith.cmpi slt, %more, %limit : index
    scf.condition(%goes_on) %more : index
  } do {
  ^bb0(%more: index):
    scf.yield
  }
  return %last : index
}

ml_program.func @reset() -> tensor<?xf32> {
  %zeros = arith.constant dense<0.0> : !v
  ml_program.global_store @total = %zeros : !v
  %history = ml_program.global_load @history : tensor<?xf32>
  ml_program.return %history : tensor<?xf32>
}"""


def test_globals_are_state_that_methods_share(each_target, write):
    compiled = rnnexport.compile(write(STATEFUL))
    assert list(compiled.methods) == ["step", "count", "reset"]
    assert compiled.step(np.float32([[3, 4], [-1, 5], [0, 1]])).tolist() == [1, 2]
    assert compiled.step(np.float32([[-2, 6]])).tolist() == [1.75, 3.5]
    assert [int(compiled.count(np.array(limit))) for limit in (3, 0)] == [3, 4]
    assert compiled.methods["reset"]().tolist() == [-1, 5, -2, 6]
    state = {name: value.tolist() for name, value in compiled.state_dict().items()}
    assert state == {"total": [0, 0], "calls": 4, "history": [-1, 5, -2, 6]}


DECORATED = """
module @wrapper attributes {hal.device.targets = [#hal.device.target<"local">]} {
  module @jit_f attributes {mhlo.num_replicas = 1 : i32, torch.debug_module_name = "F",
                            llvm.module_asm = ["not assembly"]} {
    func.func public @main(%x: tensor<2xui8> {mhlo.sharding = "{replicated}"} loc("x"),
                           %h: tensor<2xf32> {bufferization.writable = true} loc("carry['h']"),
                           %gain: f32 {iree.abi.name = "gain"})
        -> (tensor<2xui8> {jax.result_info = "result['y']"},
            tensor<2xf32> {jax.result_info = "result['next']"})
        attributes {llvm.emit_c_interface, iree.reflection = {a = #util.thing<1>}} {
      %bits = tensor.bitcast %x : tensor<2xui8> to tensor<2xi8>
      %wide = arith.uitofp %bits {lowering_config = #iree_codegen.config<1>}
          : tensor<2xi8> to tensor<2xf32>
      %gains = tensor.splat %gain : tensor<2xf32>
      %next = math.fma %h, %gains, %wide : tensor<2xf32>
      %narrow = arith.fptoui %next : tensor<2xf32> to tensor<2xi8>
      %y = builtin.unrealized_conversion_cast %narrow : tensor<2xi8> to tensor<2xui8>
      return %y, %next : tensor<2xui8>, tensor<2xf32>
    }
  }
}"""


def test_foreign_attributes_name_the_ports(write, tmp_path):
    compiled = rnnexport.compile(write(DECORATED), state={"carry.h": "next"})
    assert [(each.name, each.dtype) for each in compiled.signature.inputs] == [
        ("x", "uint8"),
        ("gain", "float32"),
    ]
    compiled.save(tmp_path / "model.so")
    assert "gain" in (tmp_path / "model.h").read_text()
    loaded = rnnexport.load(tmp_path / "model.so")
    results = [loaded(np.uint8([160, 2]), np.array(0.5, "f4")) for _ in range(2)]
    assert [each.tolist() for each in results] == [[160, 2], [240, 3]]
    assert list(loaded.state_dict()) == ["carry.h"]


def test_the_command_line_takes_a_foreign_file(write, tmp_path):
    command = [sys.executable, "-m", "rnnexport", "compile", write(DECORATED, "model.txt")]
    subprocess.run([*command, "--state", "carry.h=next", "-o", tmp_path / "m.so"], check=True)
    assert list(rnnexport.load(tmp_path / "m.so").state_dict()) == ["carry.h"]


NEGATE = """func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
  %y = arith.negf %x : tensor<2xf32>
  return %y : tensor<2xf32>
}
"""
SPELLINGS = {
    "global": lambda: "ml_program.global private @g(1 : i32) : i32\n" + NEGATE,
    "comment": lambda: "\n//  TFL3 é\n" + NEGATE,
    "flatbuffer": lambda: "//  TFL3\n" + NEGATE,
    "bytes": lambda: b"// \x01 \xe9\n" + NEGATE.encode(),
    "aliases": lambda: "#map = affine_map<(i) -> (i)>\n!t = f32\n" + NEGATE,
    "resources": lambda: BLOB + "\n" + NEGATE,
    "mark": lambda: codecs.BOM_UTF8 + NEGATE.replace("\n", "\r\n").encode(),
    "generic": lambda: run_tool("rnnexport-opt", ["--mlir-print-op-generic"], stdin=NEGATE),
    "old bytecode": lambda: run_tool(
        "rnnexport-opt", ["--emit-bytecode", "--emit-bytecode-version=1"], stdin=NEGATE
    ),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_what_mlir_parses_is_a_program(spelling, write):
    program = rnnexport.import_model(write(SPELLINGS[spelling]()))
    assert "arith.negf %arg0 : tensor<2xf32>" in str(program)


@pytest.mark.parametrize(
    ("op", "advice"),
    [
        ("stablehlo.negate", "iree-stablehlo-input-transformation-pipeline"),
        ("torch.aten.neg", "torch-backend-to-linalg-on-tensors-backend-pipeline"),
    ],
)
def test_another_compilers_dialect_gets_the_missing_step(op, advice, write):
    with pytest.raises(rnnexport.LoadError, match=f"model.mlir:2:.*{advice}"):
        rnnexport.compile(write(NEGATE.replace("arith.negf", op)))


def test_all_faults_are_reported(write):
    faults = "".join(f'"other.op{k}"() : () -> ()\n' for k in range(30))
    path = write(f"func.func @main() {{\n{faults}return\n}}")
    with pytest.raises(rnnexport.CompileError, match="(?s)other.op0.*other.op19.*10 more lines"):
        rnnexport.compile(path)
    places = [each.location for each in rnnexport.explain(path).unsupported]
    assert places == [f"{path}:{line}:1" for line in range(2, 32)]


@pytest.mark.parametrize("stream", [None, "T"])
def test_an_integer_op_on_equal_operands_of_dynamic_size(stream):
    def same(x):
        return x.T.T ^ x, x == x.T.T, (x - 2 * x) - x.T.T

    x = torch.arange(12).reshape(4, 3)
    shapes = ({0: "T"},)
    compiled = rnnexport.compile(same, (x[:2],), dynamic_shapes=shapes, stream=stream, verify=False)
    torch.testing.assert_close(compiled(x), same(x))


def test_utf_16_is_named(tmp_path):
    (path := tmp_path / "redirected.txt").write_text(NEGATE, "utf-16")
    with pytest.raises(rnnexport.LoadError, match="in UTF-16; save it as UTF-8"):
        rnnexport.compile(path)
