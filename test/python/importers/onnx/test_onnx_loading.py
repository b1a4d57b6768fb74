"""Inputs as converters declare them, external data, damaged files, limits and refusals."""

import subprocess
import sys

import numpy as np
import onnx
import pytest
from onnx_checks import assert_matches_runtime, floats, parse, returning_all

import rnnexport
from rnnexport._importers.onnx import files

WEIGHTS = floats(3, 40)


def product(signature="float[N,3] x"):
    return returning_all(signature, "y = MatMul(x, w)", w=WEIGHTS)


def save_with_external_data(folder, **entries):
    folder.mkdir(exist_ok=True)
    path = folder / "model.onnx"
    onnx.save(product(), path, save_as_external_data=True, location="w.bin", size_threshold=0)
    model = onnx.load(path, load_external_data=False)
    for entry in model.graph.initializer[0].external_data:
        entry.value = entries.get(entry.key, entry.value)
    path.write_bytes(model.SerializeToString())
    return path


def test_external_data_compiles_without_torch(tmp_path):
    script = (
        "import sys, numpy, rnnexport;"
        "print(*rnnexport.compile(sys.argv[1])(numpy.eye(3, dtype='f'))[0].flat);"
        "assert 'torch' not in sys.modules"
    )
    command = [sys.executable, "-c", script, save_with_external_data(tmp_path)]
    printed = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    np.testing.assert_array_equal(np.float32(printed.split()), WEIGHTS.ravel())


@pytest.mark.parametrize(
    ("entries", "cause"),
    [
        ({"location": "../beside.bin"}, "outside the model's folder"),
        ({"location": "link.bin"}, "outside the model's folder"),
        ({"location": "absent.bin"}, "missing"),
        ({"offset": "8"}, "does not hold 480 bytes at offset 8"),
        ({"offset": "-1"}, "does not hold"),
        ({"length": "many"}, "offsets"),
    ],
)
def test_bad_external_data(tmp_path, entries, cause):
    path = save_with_external_data(tmp_path / "model", **entries)
    (tmp_path / "beside.bin").write_bytes(WEIGHTS.tobytes())
    path.with_name("link.bin").symlink_to(tmp_path / "beside.bin")
    with pytest.raises(rnnexport.LoadError, match=f"model.onnx.*{cause}"):
        rnnexport.import_model(path)


def test_external_data_needs_a_path(tmp_path):
    model = onnx.load(save_with_external_data(tmp_path), load_external_data=False)
    with pytest.raises(rnnexport.LoadError, match="pass the model's path"):
        rnnexport.import_model(model)


def test_every_truncation_names_the_file(tmp_path):
    model = product()
    del model.opset_import[1:]
    whole, path = model.SerializeToString(), tmp_path / "cut.onnx"
    for length in range(len(whole)):
        path.write_bytes(whole[:length])
        with pytest.raises(rnnexport.LoadError, match="cut.onnx"):
            rnnexport.import_model(path)


def test_a_changed_byte_raises_only_our_errors(tmp_path):
    lines = """
        y, h = Loop(n, "", x) <body = g (int64 i, bool c, float[N,1,1] a)
                                  => (bool d, float[N,1,1] b, float[1,1,1] e) {
            d = Identity(c)
            s, e = RNN<hidden_size=1, direction="reverse">(a, w, w)
            b = Squeeze(s, one)
        }>
    """
    model = returning_all("float[N,1,1] x, int64 n", lines, w=floats(1, 1, 1), one=[1])
    whole, path, refused = model.SerializeToString(), tmp_path / "changed.onnx", 0
    for position, byte in enumerate(whole):
        for changed in (byte ^ 1, byte ^ 0x80):
            path.write_bytes(whole[:position] + bytes([changed]) + whole[position + 1 :])
            try:
                rnnexport.import_model(path)
            except rnnexport.Error:
                refused += 1
    assert refused > len(whole)


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ("y = Neg(z) z = Neg(y)", "cycle"),
        ("y = Neg(x) y = Abs(x)", "'y' is defined twice"),
        ("y = Neg(nowhere)", "'nowhere' is used, but never defined"),
    ],
)
def test_malformed_graphs(lines, cause):
    with pytest.raises(rnnexport.LoadError, match=cause):
        rnnexport.import_model(returning_all("float[2] x", lines))


@pytest.mark.parametrize(
    ("dims", "cause"), [([3, 41], "does not match"), ([3, -1], "negative"), ([3, 2**40], "limit")]
)
def test_tensors_that_misstate_their_size(dims, cause):
    model = product()
    model.graph.initializer[0].dims[:] = dims
    with pytest.raises(rnnexport.LoadError, match=cause):
        rnnexport.import_model(model)


def test_nesting_is_limited():
    lines = "y = Neg(x)"
    for _ in range(files.MAX_NESTING + 1):
        lines = f"y = If(c) <then_branch = g () => (float y) {{ {lines} }}>"
    recursive = parse("""
        main (float x) => (float y) { y = local.again(x) }
        <domain: "local", opset_import: ["local": 1]> again (a) => (b) { b = local.again(a) }
    """)
    for model in (returning_all("float x, bool c", lines), recursive):
        with pytest.raises(rnnexport.LoadError, match="limit of 24 nested"):
            rnnexport.import_model(model)


def test_functions_that_multiply_are_limited():
    header = '<domain: "local", opset_import: ["": 17, "local": 1]>'
    levels = "".join(
        f"{header} f{k} (a) => (c) {{ b = local.f{k + 1}(a) c = local.f{k + 1}(b) }}"
        for k in range(20)
    )
    last = f"{header} f20 (a) => (b) {{ b = Neg(a) }}"
    model = parse(f"main (float x) => (float y) {{ y = local.f0(x) }} {levels} {last}")
    with pytest.raises(rnnexport.LoadError, match="functions expanded"):
        rnnexport.import_model(model)


def test_explain_lists_every_obstacle_at_any_depth():
    lines = """
        a = Det(x)
        b = If(c) <
            then_branch = t () => (float d) { d = com.example.Mystery(a) },
            else_branch = e () => (float f) { f = StringNormalizer(a) }>
        g = Relu<slope=1.0>(x)
        h = Cast<to=8>(x)
        _unused = Det(x)
    """
    report = rnnexport.explain(returning_all("float[2,2] x, bool c", lines))
    found = {obstacle.location: obstacle.reason for obstacle in report.unsupported}
    assert found == {
        "Det node 'a'": "the operator 'Det' is not supported",
        "Mystery node 'd'": "operators of domain 'com.example' are not supported",
        "StringNormalizer node 'f'": "the operator 'StringNormalizer' is not supported",
        "Relu node 'g'": "the attribute 'slope' is not supported",
        "Cast node 'h'": "the element type STRING is not supported",
    }


@pytest.mark.parametrize(
    ("opset", "cause"), [(6, "Add is not supported in opset 6"), (99, "newer")]
)
def test_opsets_out_of_range(opset, cause):
    with pytest.raises(rnnexport.UnsupportedError, match=cause):
        rnnexport.import_model(returning_all("float x", "y = Add(x, x)", opset))


def test_an_operator_that_changed_after_the_newest_opset_is_refused(monkeypatch):
    monkeypatch.setattr("rnnexport._importers.onnx.graph.NEWEST_OPSET", 13)
    report = rnnexport.explain(returning_all("float x", "y = Add(x, x)  z = Exp(x)", 17))
    assert [each.reason for each in report.unsupported] == ["Add is not supported in opset 17"]


def test_an_initializer_is_an_input_only_if_given_an_example():
    model, x, other = product("float[3,40] w, float[N,3] x"), floats(2, 3), floats(3, 40)
    assert_matches_runtime(model, (x,))
    (y,) = rnnexport.compile(model, (x,), {"w": other})(x, w=other)
    np.testing.assert_allclose(y, x @ other, atol=1e-6)


def test_unnamed_missing_and_misnamed_dimensions():
    lines = "y = Concat<axis=0>(a, b, c, d)"
    model = returning_all("float[?] a, float[N] b, float[N] c, float[1] d", lines)
    model.graph.input[3].type.tensor_type.ClearField("shape")
    model.graph.input[0].name = model.graph.node[0].input[0] = 'odd "name":0\n%x'
    with pytest.raises(rnnexport.UnsupportedError, match="input 'd'.*pass an example"):
        rnnexport.import_model(model)
    compiled = rnnexport.compile(model, tuple(map(floats, (1, 2, 3, 4))))
    assert_matches_runtime(model, tuple(map(floats, (4, 1, 2, 3))), compiled=compiled)


def test_dynamic_shapes_and_python_scalars():
    model = returning_all("float[N,T,2] x, float scale", "y = Mul(x, scale)")
    compiled = rnnexport.compile(model, (floats(3, 4, 2), 0.5), dynamic_shapes=({1: "T"}, None))
    x = floats(3, 7, 2)
    np.testing.assert_array_equal(compiled(x, 0.5)[0], x / 2)
    for wrong in ((floats(1, 4, 2), 0.5), (x, 2.0)):
        with pytest.raises(rnnexport.InputError):
            compiled(*wrong)
    with pytest.raises(rnnexport.UnsupportedError, match="axis 2 was asked to be dynamic"):
        rnnexport.import_model(model, dynamic_shapes=({2: "W"}, None))
    with pytest.raises(rnnexport.InputError, match=r"declares \[N, T, 2\]"):
        rnnexport.import_model(model, (floats(3, 4, 5), 0.5))


@pytest.mark.parametrize(
    ("declared", "number", "message"),
    [
        ("int32", 2**32 + 5, "overflows int32"),
        ("int64", 10**30, "overflows int64"),
        ("uint8", -1, "overflows uint8"),
        ("bool", 2, "overflows bool"),
        ("float[3]", 1.5, "declares several elements"),
    ],
)
def test_a_number_must_fit_its_input(declared, number, message):
    model = parse(f"g ({declared} n) => ({declared} y) {{ y = Identity(n) }}")
    with pytest.raises(rnnexport.InputError, match=message):
        rnnexport.import_model(model, (number,))
