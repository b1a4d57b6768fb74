"""Saving and loading libraries."""

import gc
import itertools
import os
import platform
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import rnnexport
from rnnexport._compiler import compile_mlir

LLVM_STRIP = Path(os.environ.get("RNNEXPORT_LLVM", "/usr/lib/llvm-22")) / "bin" / "llvm-strip"


@pytest.fixture
def library(tmp_path, count_up):
    count_up.save(tmp_path / "count.so")
    return tmp_path / "count.so"


def test_loading_needs_neither_torch_nor_the_compiler(library):
    program = (
        "import sys, rnnexport; print(rnnexport.load(sys.argv[1])(3));"
        "print(sys.modules.keys() & {'torch', 'rnnexport._compiler', 'rnnexport._tools'})"
    )
    output = subprocess.check_output([sys.executable, "-c", program, library], text=True)
    assert output == "[0 1 2]\nset()\n"


def test_a_library_needs_only_the_c_library(library):
    listing = subprocess.check_output(["readelf", "-d", library], text=True)
    needed = {line.split("[")[1][:-1] for line in listing.splitlines() if "NEEDED" in line}
    assert needed <= {"libc.so.6", "libm.so.6", "libpthread.so.0"}


def test_saving_over_a_loaded_library(library, running_sum):
    first = rnnexport.load(library)
    running_sum.save(library)
    second = rnnexport.load(library)
    assert first(2).tolist() == [0, 1]
    assert second(np.ones((1, 3), "f"), np.zeros(3, "f"))[0].tolist() == [[2, 3, 4]]


def test_a_loaded_library_saves_as_it_is(library, tmp_path):
    loaded = rnnexport.load(library)
    loaded.save(tmp_path / "other.so")
    for suffix in (".so", ".h"):
        assert (tmp_path / f"other{suffix}").read_bytes() == library.with_suffix(
            suffix
        ).read_bytes()
    with pytest.raises(rnnexport.CompileError, match="can only be saved as a .so"):
        loaded.save(tmp_path / "other.a")


def test_a_failed_save_leaves_the_old_files(library, running_sum, tmp_path):
    running_sum.save(tmp_path / "sum.so")
    models = running_sum, rnnexport.load(tmp_path / "sum.so")
    library.with_suffix(".h").unlink()
    library.with_suffix(".h").mkdir()
    before = library.read_bytes(), sorted(tmp_path.iterdir())
    for model in models:
        for path in (library, tmp_path / "missing" / "sum.so", tmp_path / "sum.h"):
            with pytest.raises(rnnexport.CompileError, match="cannot"):
                model.save(path)
    assert (library.read_bytes(), sorted(tmp_path.iterdir())) == before


@pytest.mark.parametrize("target", ["cpu", "cuda"])
def test_a_stripped_library_still_loads(compile_model, target, cuda, tmp_path):
    whole, stripped = tmp_path / "whole.so", tmp_path / "stripped.so"
    compile_model("count_up", target=target).save(whole)
    for tool, flag in itertools.product(["strip", LLVM_STRIP], ["--strip-all", "--strip-unneeded"]):
        subprocess.run([tool, flag, whole, "-o", stripped], check=True)
        assert rnnexport.load(stripped)(2).tolist() == [0, 1]


def test_loading_needs_no_memfd_create_in_python(library, monkeypatch):
    monkeypatch.delattr(os, "memfd_create", raising=False)
    assert rnnexport.load(library)(2).tolist() == [0, 1]


def test_damage_is_refused_or_harmless(library, tmp_path):
    whole, damaged = library.read_bytes(), tmp_path / "damaged.so"
    random = np.random.default_rng(0)
    versions = [whole[:size] for size in range(0, len(whole), 997)]
    for place in [*range(700), *random.integers(len(whole), size=300)]:
        versions.append(whole[:place] + bytes([whole[place] ^ 0x81]) + whole[place + 1 :])
    messages = []
    for version in versions:
        damaged.write_bytes(version)
        try:
            assert rnnexport.load(damaged)(3).tolist() == [0, 1, 2]
        except rnnexport.LoadError as error:
            messages.append(str(error))
    assert len(messages) > 0.85 * len(versions)
    assert all("damaged.so" in message for message in messages)


def test_other_files_are_refused(tmp_path, count_up):
    count_up.save(tmp_path / "count.o")
    foreign = rnnexport._runtime._native.__file__
    for path in (foreign, __file__, tmp_path / "count.o", tmp_path / "missing.so", tmp_path):
        with pytest.raises(rnnexport.LoadError, match=f"cannot load .*{Path(path).name}"):
            rnnexport.load(path)


def test_a_model_for_another_machine_saves_but_does_not_run(compile_model, tmp_path):
    target = "aarch64" if platform.machine() == "x86_64" else "x86-64-v2"
    model = compile_model("count_up", target=target)
    model.clone().save(tmp_path / "far.so")
    for attempt in (lambda: model(3), lambda: rnnexport.load(tmp_path / "far.so")):
        with pytest.raises(rnnexport.LoadError, match="is compiled for .*, and this machine is"):
            attempt()


def test_libraries_are_unloaded(library):
    def resources():
        gc.collect()
        mappings = Path("/proc/self/maps").read_text().count("rnnexport-model")
        return mappings, len(list(Path("/proc/self/fd").iterdir()))

    before = resources()
    for _ in range(20):
        rnnexport.load(library).clone()(1)
    assert resources() == before


@pytest.mark.parametrize("threads", [0, -1, 1.5, "2", True])
def test_the_thread_limit_is_checked(library, threads):
    with pytest.raises(rnnexport.LoadError, match="expected a positive integer"):
        rnnexport.load(library, threads=threads)


def test_a_diagnostic_keeps_its_location():
    text = f'func.func @f(%x: tensor<*xf32> loc("{__file__}":1:1)) {{ return }}'
    with pytest.raises(rnnexport.CompileError, match="give it a rank") as caught:
        compile_mlir(text, {})
    assert (caught.value.location.file, caught.value.location.line) == (__file__, 1)
    assert __doc__ in str(caught.value)


def test_a_diagnostic_keeps_its_notes_and_a_name_that_looks_like_one():
    text = 'func.func @f() { return } loc("first")\nfunc.func @f() { return } loc("a: error: b")'
    with pytest.raises(rnnexport.CompileError) as caught:
        compile_mlir(text, {})
    assert str(caught.value.location) == "a: error: b"
    assert caught.value.message.splitlines() == [
        "redefinition of symbol named 'f'",
        "first: note: see existing symbol definition here",
    ]
