"""One library for every x86-64, and one that needs no threads."""

import subprocess
import sys

import pytest
import torch
from hosts import needs_x86
from platform_driver import (
    LLVM,
    PROGRAMS,
    build_driver,
    check_printed,
    output_of,
    save_all,
)
from platform_models import INT8_GRU, STREAMED, TALLY, VAD, WIDE, Call, Case
from torch import nn

import rnnexport


def _odd_layers():
    """No level's panels divide these columns, and the last of the widest is partly padding."""
    layers = nn.Sequential(nn.Linear(70, 100), nn.Tanh(), nn.Linear(100, 36)).eval()
    program = rnnexport.import_model(layers, (torch.randn(5, 70),), dynamic_shapes=({0: "B"},))
    return program, [Call("forward", (torch.randn(rows, 70).numpy(),)) for rows in (1, 13)]


BFLOAT16 = Case("bfloat", _odd_layers, quantize="bfloat16")
CASES = (VAD, STREAMED, INT8_GRU, TALLY, BFLOAT16)


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    folder = tmp_path_factory.mktemp("any")
    libraries = save_all(CASES, "x86-64", folder, ".a")
    sources = [PROGRAMS / "hosted.c", build_driver(CASES, folder), *libraries]
    flags = ["--target=x86_64-linux-gnu", "-fuse-ld=lld", "-static", "-pthread"]
    output_of(LLVM / "clang", *flags, *sources, "-lm", "-o", folder / "program")
    return folder / "program"


@pytest.mark.parametrize("processor", ["qemu64", "Nehalem", "Haswell", None])
@needs_x86
def test_each_level_gives_the_native_results(program, processor):
    emulator = ["qemu-x86_64", "-cpu", processor] if processor else []
    check_printed(CASES, output_of(*emulator, program))


@pytest.mark.parametrize("quantize", [None, "int8", "float16", "bfloat16"])
def test_the_weights_are_held_once(quantize, tmp_path):
    model, example = nn.GRU(300, 300).eval(), (torch.randn(3, 1, 300),)
    compiled = rnnexport.compile(model, example, target="x86-64", quantize=quantize, verify=False)
    compiled.save(tmp_path / "gru.o")
    lines = output_of(LLVM / "llvm-size", "-A", tmp_path / "gru.o").splitlines()
    constants = sum(int(line.split()[1]) for line in lines if line.startswith(".rodata"))
    weights = 2 * 900 * 300 * {None: 4, "int8": 1}.get(quantize, 2)
    assert weights < constants < 1.15 * weights


@pytest.mark.parametrize("target", ["x86-64", "aarch64"])
def test_a_library_for_one_thread_needs_no_pthreads(target, tmp_path):
    for threads in (None, 1):
        WIDE.compiled(target, threads).save(tmp_path / "wide.so")
        needs = output_of(
            LLVM / "llvm-readelf", "--needed-libs", "--dyn-syms", tmp_path / "wide.so"
        )
        assert ("pthread" in needs) == (threads is None)


def test_it_takes_a_higher_limit_and_stays_on_one_thread(tmp_path):
    WIDE.compiled("cpu", 1).save(tmp_path / "wide.so")
    script = (
        "import os, sys, numpy, rnnexport; model = rnnexport.load(sys.argv[1], threads=2); "
        "count = lambda: len(os.listdir('/proc/self/task')); before = count(); "
        "model(numpy.ones((64, 5), 'f4')); assert count() == before"
    )
    subprocess.run([sys.executable, "-c", script, tmp_path / "wide.so"], check=True)
