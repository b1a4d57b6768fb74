"""Files that each release wrote must still open. make_samples.py adds a release's."""

import contextlib
import ctypes
import gc
import pickle
import random
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from c_stream import CStream
from device_tensors import Producer
from hosts import needs_x86

import rnnexport

RELEASES = sorted((Path(__file__).parent / "samples").iterdir())


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def samples(request):
    return request.param


def assert_gives(call, samples, *results):
    with np.load(samples / "expected.npz") as expected:
        for name in results:
            np.testing.assert_allclose(call(expected["x"]), expected[name], atol=1e-5)


def test_text_and_its_weights(samples):
    assert_gives(rnnexport.compile(samples / "text.mlir"), samples, "first", "second")


@pytest.mark.parametrize("name", ["text.mlir", "bytecode.mlirbc"])
def test_a_program_with_several_methods(name):
    folder = Path(__file__).parent / "program_2"
    model = rnnexport.compile(folder / name)
    with np.load(folder / "expected.npz") as expected:
        model.step(expected["x"])
    assert_gives(model.peek, folder, "after_a_step", "after_a_step")


@pytest.mark.parametrize("name", ["text.mlir", "bytecode.mlirbc"])
def test_a_stream_goes_on_from_its_saved_state(name, tmp_path):
    folder = Path(__file__).parent / "stream"
    rnnexport.compile(folder / name).save(tmp_path / "fresh.so")
    state = (folder / "after_11_steps.state").read_bytes()
    with CStream(tmp_path / "fresh.so") as stream, np.load(folder / "expected.npz") as expected:
        first = stream.run(expected["x"][:11])
        assert stream.call("reset") == 0
        assert stream.call("restore_state", state, ctypes.c_size_t(len(state))) == 0
        rest = [*map(stream.run, np.split(expected["x"][11:], [1, 3, 5])), stream.flush()]
        np.testing.assert_allclose(np.concatenate([first, *rest]), expected["whole"], atol=1e-5)


def test_bytecode_takes_a_saved_state(samples, tmp_path):
    rnnexport.compile(samples / "bytecode.mlirbc").save(tmp_path / "fresh.so")
    state = (samples / "after_one_call.state").read_bytes()
    with CStream(tmp_path / "fresh.so") as stream:
        assert stream.call("restore_state", state, ctypes.c_size_t(len(state))) == 0
        assert_gives(stream.run, samples, "second")


@needs_x86
def test_a_library(samples):
    model = rnnexport.load(samples / "sample.so")
    model.seed(1)
    assert_gives(model, samples, "first", "second")


@needs_x86
def test_a_library_for_cuda(samples, cuda):
    assert_gives(rnnexport.load(samples / "sample_cuda.so"), samples, "first", "second")
    assert cuda.launches > 0


@needs_x86
def test_device_arrays_outlive_a_library_for_cuda(samples, cuda):
    cuda.use_device()
    model = rnnexport.load(samples / "sample_cuda.so")
    with np.load(samples / "expected.npz") as expected:
        results = {name: model(Producer(cuda, expected["x"])) for name in ("first", "second")}
        del model
        gc.collect()
        for name, result in results.items():
            np.testing.assert_allclose(result.numpy(), expected[name], atol=1e-5)


@needs_x86
def test_a_stripped_library_for_cuda(samples, cuda, tmp_path):
    subprocess.run(["strip", samples / "sample_cuda.so", "-o", tmp_path / "m.so"], check=True)
    assert_gives(rnnexport.load(tmp_path / "m.so"), samples, "first", "second")


@needs_x86
def test_a_pickle(samples):
    model = pickle.loads((samples / "after_one_call.pickle").read_bytes())
    assert_gives(model, samples, "second")


def test_no_sample_names_a_folder(samples):
    for sample in samples.iterdir():
        assert not re.search(rb"/[\w.-]+\.(py|mlir|safetensors)", sample.read_bytes()), sample.name


@pytest.mark.parametrize("name", ["text.mlir", "bytecode.mlirbc", "text.mlir.safetensors"])
def test_damaged_programs_give_errors(name, tmp_path):
    shutil.copytree(RELEASES[-1], tmp_path, dirs_exist_ok=True)
    damaged, program = tmp_path / name, tmp_path / name.removesuffix(".safetensors")
    whole, choices = damaged.read_bytes(), random.Random(0)
    for _ in range(3):
        place = choices.randrange(len(whole) // 2)
        damaged.write_bytes(whole[:place])
        with pytest.raises(rnnexport.LoadError, match=re.escape(name)):
            rnnexport.import_model(program)
        # These formats have no checksum, so a changed byte may leave a valid program.
        damaged.write_bytes(whole[:place] + bytes([whole[place] ^ 0x55]) + whole[place + 1 :])
        with contextlib.suppress(rnnexport.LoadError):
            rnnexport.import_model(program)
