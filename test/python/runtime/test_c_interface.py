"""Compiled models as C programs use them, and the runtime under sanitizers."""

import os
import platform
import subprocess
from pathlib import Path

import pytest
import torch
from hosts import needs_x86

import rnnexport
from rnnexport._compiler import compile_mlir

ROOT = Path(__file__).parents[3]


def run(*command, **options):
    return subprocess.run(
        command, check=True, stdout=subprocess.PIPE, text=True, timeout=120, **options
    ).stdout


@pytest.fixture
def two_models(tmp_path, build_program):
    def build(running_sum, count_up, suffixes, *flags):
        paths = [tmp_path / f"sum{suffixes[0]}", tmp_path / f"count{suffixes[1]}"]
        running_sum.save(paths[0])
        count_up.save(paths[1])
        return build_program("two_models.c", "-std=c99", *paths, *flags)

    return build


@pytest.mark.parametrize("suffixes", [(".so", ".so"), (".a", ".o")])
def test_two_models_in_one_program(two_models, running_sum, count_up, suffixes):
    assert run(two_models(running_sum, count_up, suffixes)) == "passed\n"


@pytest.mark.parametrize("suffix", [".so", ".a"])
def test_each_method_has_its_functions(compile_model, build_program, tmp_path, suffix):
    compile_model("methods").save(path := tmp_path / f"m{suffix}")
    run(build_program("methods.c", "-std=c99", path))


def test_aarch64(two_models, compile_model):
    models = [compile_model(name, target="aarch64") for name in ("running_sum", "count_up")]
    program = two_models(*models, (".so", ".a"), "--target=aarch64-linux-gnu")
    assert run("qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", program) == "passed\n"


@needs_x86
def test_a_processor_without_the_instructions_is_refused(two_models, compile_model, count_up):
    program = two_models(compile_model("running_sum", target="x86-64-v3"), count_up, (".so", ".o"))
    assert "needs x86-64-v3 (AVX2)" in run("qemu-x86_64", "-cpu", "Nehalem", program)


class Streaming(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.lstm = torch.nn.LSTM(8, 40, num_layers=2, bidirectional=True)
        self.register_buffer("total", torch.zeros(80))

    def forward(self, x):
        y, _ = self.lstm(x)
        self.total.add_(y.sum((0, 1)))
        return y + self.total


def test_failed_allocations_and_none_after_reserve(tmp_path, build_program):
    model = rnnexport.compile(Streaming().eval(), (torch.randn(4, 2, 8),), threads=1)
    model.save(tmp_path / "model.o")
    imports = run("nm", "--undefined-only", tmp_path / "model.o")
    assert "aligned_alloc" in imports
    assert not any(word in imports for word in ("malloc", "mutex", "lock ", "_lock", "sem_"))
    wraps = "-Wl,--wrap=aligned_alloc,--wrap=free,-znow"
    run(build_program("real_time.c", tmp_path / "model.o", wraps))


class Waiting(torch.nn.Module):
    """It has a stride, a lookahead, and a history that is long enough to be patched."""

    def __init__(self):
        super().__init__()
        self.down = torch.nn.Conv1d(3, 16, 7, stride=3, padding=3)
        self.far = torch.nn.Conv1d(16, 16, 2, dilation=200)
        self.gru = torch.nn.GRU(16, 16, batch_first=True)
        self.up = torch.nn.ConvTranspose1d(16, 5, 4, stride=2, padding=1)

    def forward(self, x):
        y = self.down(x).tanh()
        y = y + self.far(torch.nn.functional.pad(y, (198, 2)))
        return self.up(self.gru(y.mT)[0].mT)


@pytest.mark.parametrize("axes", [{2: "T"}, {0: "B", 2: "T"}], ids=["static", "any batch"])
def test_chunks_allocate_nothing_after_reserve(tmp_path, build_program, axes):
    torch.manual_seed(0)
    source, x = Waiting().eval(), torch.randn(2, 3, 1203)
    model = rnnexport.compile(source, (x,), dynamic_shapes=(axes,), stream="T", threads=1)
    model.save(tmp_path / "model.o")
    program = build_program(
        "chunks.c", tmp_path / "model.o", "-Wl,--wrap=aligned_alloc,--wrap=free"
    )
    assert run(program) == f"{source(x).shape[2]} {model.lookahead} 3\n"


class Branching(Streaming):
    def forward(self, x):
        assert x[0, 0, 0] < 10
        y = super().forward(x)
        if x[0, 0, 0] > 0:
            y = y.softmax(-1)
        return y.cumsum(0), y.argmax(-1)


def test_static_sizes_take_the_stated_memory_at_once(tmp_path, build_program):
    example = (torch.randn(4, 2, 8),)
    model = rnnexport.compile(Branching().eval(), example, dynamic_shapes=({},), threads=1)
    model.save(tmp_path / "model.o")
    stated = f"-DSTATED_BYTES={model.signature.memory_bytes}"
    run(build_program("fixed_memory.c", tmp_path / "model.o", stated, "-Wl,--wrap=aligned_alloc"))


def test_a_stop_check(tmp_path, build_program, compile_model):
    compile_model("spin").save(tmp_path / "spin.o")
    run(build_program("stop_check.c", tmp_path / "spin.o"))


def test_a_fork_while_another_thread_has_the_stream(tmp_path, build_program, running_sum):
    running_sum.save(tmp_path / "sum.o")
    run(build_program("fork_in_use.c", tmp_path / "sum.o"))


def test_names_stay_inert_in_the_header(tmp_path):
    name = r"*/ \0A#error MODELNAME ??/ \\ é /*"
    model = compile_mlir(
        f"""func.func @free(%x: tensor<?xf32> {{rnnexport.name = "{name}",
                                                rnnexport.axes = ["{name}"]}}) -> tensor<?xf32> {{
          return %x : tensor<?xf32>
        }}""",
        {},
    )
    assert model.signature.inputs[0].name == "*/ \n#error MODELNAME ??/ \\ é /*"
    for stem, prefix in [("2 é%mod-el", "model_2_mod_el"), ("pthread", "model_pthread")]:
        model.save(tmp_path / f"{stem}.so")
        exported = run("nm", "-D", "--defined-only", "-j", tmp_path / f"{stem}.so").split()
        assert f"{prefix}_run" in exported
        assert all(symbol.startswith(f"{prefix}_") for symbol in exported)
        for language in (["c", "-std=c99"], ["c++"]):
            strict = ["-Wall", "-Wextra", "-Werror", "-pedantic", "-fsyntax-only"]
            run("cc", *strict, "-x", *language, tmp_path / f"{stem}.h")


@pytest.mark.parametrize(
    ("sanitizers", "tests"),
    [("address,undefined", ["memory", "threads", "fork"]), ("thread", ["threads"])],
)
def test_runtime_under_sanitizers(build_program, sanitizers, tests):
    runtime = ROOT / "runtime"
    sources = sorted(
        path
        for pattern in ("core/*.cpp", "cpu/*.cpp", "platform/Linux*.cpp")
        for path in runtime.glob(pattern)
        if not path.name.startswith("Exact")
    )
    program = build_program(
        "sanitized_runtime.cpp",
        *sources,
        "--driver-mode=g++",
        f"-I{ROOT / 'include'}",
        f"-I{runtime}",
        f'-DRNNEXPORT_PROCESSOR="platform/{platform.machine()}.h"',
        f"-fsanitize={sanitizers}",
        "-fno-sanitize-recover=all",
        "-Wl,--wrap=sched_getaffinity,--wrap=open",
    )
    for test in tests:
        # The leak checker cannot stop threads that a fork left behind.
        run(program, test, env=os.environ | {"ASAN_OPTIONS": f"detect_leaks={int(test != 'fork')}"})


def test_the_documented_example_and_its_size(tmp_path):
    lstm = torch.nn.LSTM(5, 9).eval()
    rnnexport.compile(lstm, (torch.zeros(2, 2, 5),)).save(tmp_path / "lstm.so")
    page = (ROOT / "docs" / "c-interface.md").read_text()
    (tmp_path / "main.c").write_text(page.split("```c\n")[1].split("```")[0])
    run("cc", "-Wall", "-Werror", "main.c", "./lstm.so", cwd=tmp_path)
    last = lstm(torch.zeros(20, 1, 5))[0][19, 0, 0].item()
    printed = [float(word) for word in run("./a.out", cwd=tmp_path).split()]
    assert printed == pytest.approx([last, last], abs=1e-5)

    weights = sum(parameter.nbytes for parameter in lstm.parameters())
    assert (tmp_path / "lstm.so").stat().st_size < weights + 200_000
