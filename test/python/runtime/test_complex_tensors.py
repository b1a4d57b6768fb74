"""Complex tensors, which a program holds as pairs of floats, as callers see them."""

import pickle
import subprocess
from pathlib import Path

import numpy as np
import pytest
import torch
from device_tensors import Producer, compiled_file

from rnnexport import InputError
from rnnexport._cli import main
from rnnexport._runtime.manifest import read_manifest
from rnnexport._verify import measure, trials

HERE = Path(__file__).parent
X = np.array([1 + 2j, 3 - 4j, -5j], np.complex64)


@pytest.fixture
def model(once_per_target, compile_model):
    return once_per_target(lambda: compile_model("complex")).clone()


def test_arrays_and_state(model):
    assert str(model.signature.inputs[0]) == "x: complex64[T]"
    cache = np.arange(1024) * (1 + 1j)
    twice, old = model(X, cache, 2 - 3j)
    np.testing.assert_array_equal(twice, 2 * X, strict=True)
    assert (old.shape, old, cache[700], cache[701]) == ((), 700 + 700j, 2 - 3j, 701 + 701j)
    total = pickle.loads(pickle.dumps(model)).state_dict()["total"]
    np.testing.assert_array_equal(total, np.array([1 - 2j, *X], np.complex64), strict=True)
    model.load_state_dict({"total": torch.from_numpy(X).conj()})
    np.testing.assert_array_equal(model.state_dict()["total"], X.conj())
    with pytest.raises(InputError, match="has dtype float32, expected complex64"):
        model(np.zeros((3, 2), np.float32), cache, 0)


@pytest.mark.parametrize("lazy", [torch.conj, torch._neg_view, lambda x: torch._neg_view(x).conj()])
def test_tensors_that_torch_has_yet_to_conjugate_or_negate(model, lazy):
    x, memory = lazy(torch.from_numpy(X)), torch.arange(1024) * torch.tensor(1 + 2j).cdouble()
    cache = lazy(memory)
    expected = cache.clone()
    for z in (2 - 3j, 5j):
        twice, old = model(x, cache, torch.tensor(z).cdouble())
        assert torch.equal(twice, 2 * x)
        assert old == expected[700]
        expected[700] = z
        assert torch.equal(cache, expected)
    with pytest.raises(InputError, match="overlaps input 'z'"):
        model(x, cache, memory[3])


def test_device_tensors(device):
    cache = Producer(device, np.zeros(1024, complex))
    twice, _ = compiled_file("complex").clone()(Producer(device, X), cache, 1j)
    np.testing.assert_array_equal(np.from_dlpack(twice, device="cpu"), 2 * X, strict=True)
    device.call("cuCtxSynchronize")
    assert cache.read()[700] == 1j


@pytest.mark.parametrize("order", ["-DOLD_FIRST", "-DOLD_LAST"])
def test_from_c_beside_an_old_header(compile_model, build_program, tmp_path, order):
    old = HERE.parent / "formats" / "samples" / "0.1.0" / "sample.so"
    (tmp_path / "sample.h").write_text(read_manifest(old.read_bytes()).header)
    compile_model("complex").save(pairs := tmp_path / "pairs.o")
    compile_model("generator").save(draws := tmp_path / "draws.o")
    assert "x: complex64 [T]" in (tmp_path / "pairs.h").read_text()
    program = build_program("complex_and_seed.c", "-std=c99", order, pairs, draws)
    subprocess.run([program], check=True)


def test_the_command_line(tmp_path):
    np.save(x := tmp_path / "x.npy", X.astype(">c8"))
    inputs = [x, "random:1024:complex128", "zeros::complex128"]
    words = ["run", HERE / "models" / "complex.mlir", *inputs, "-o", tmp_path / "y.npz"]
    assert main(list(map(str, words))) == 0
    with np.load(tmp_path / "y.npz") as outputs:
        np.testing.assert_array_equal(outputs["twice"], 2 * X, strict=True)
        assert outputs["old"].imag != 0


def test_verify_compares_and_varies_both_parts():
    assert measure.distance(X + np.complex64(0.5j), X).absolute == 0.5
    (drawn,) = trials.drawn_like([X], ((50,),), np.random.default_rng(0))
    assert drawn.dtype == X.dtype
    assert len(set(drawn.imag)) > 3
    assert 0 < measure.distance(measure.Nudge(4, 0, 1.0)(X), X).scaled < 1e-6
