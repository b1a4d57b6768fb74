"""The C++ class in each model's header."""

import os
import subprocess
from pathlib import Path

import pytest
import torch

import rnnexport
from rnnexport._compiler import compile_mlir

HERE = Path(__file__).parent
RUNTIME = HERE.parent / "runtime"
CLANG = Path(os.environ.get("RNNEXPORT_LLVM", "/usr/lib/llvm-22")) / "bin" / "clang++"
STRICT = ["-Wall", "-Wextra", "-Wshadow", "-Wconversion", "-Werror", "-pedantic"]
TYPED = """
!pairs = tensor<2x2xf64>
func.func @forward(%a: tensor<2xi1>, %b: tensor<f16>, %c: !pairs {rnnexport.dtype = "complex128"})
    -> (tensor<2xi1>, tensor<f16>, !pairs {rnnexport.dtype = "complex128"}) {
  return %a, %b, %c : tensor<2xi1>, tensor<f16>, !pairs
}
"""
AWKWARD = r"""
!t = tensor<?xf32>
func.func @"2 class"(%a: !t {rnnexport.name = "int"},
                     %b: !t {rnnexport.name = "*/ \22\0A#error \\"},
                     %c: tensor<?x?x0xf32> {rnnexport.name = "int"})
    -> (!t {rnnexport.name = "count"}, !t {rnnexport.name = "has_heap"}) {
  return %a, %b : !t, !t
}
"""


def test_a_program_with_several_models(tmp_path):
    sources = {"sum": "running_sum", "count": "count_up", "m": "methods", "draw": "generator"}
    texts = {name: (RUNTIME / f"models/{file}.mlir").read_text() for name, file in sources.items()}
    for name, text in (texts | {"typed": TYPED}).items():
        compile_mlir(text, {}, threads=1).save(tmp_path / f"{name}.o")
    conv = torch.nn.Conv1d(1, 1, 3, padding=1, bias=False)
    conv.weight.data = torch.tensor([[[1.0, 1.0, 2.0]]])
    chunks = rnnexport.compile(
        conv, (torch.randn(1, 1, 8),), dynamic_shapes=({2: "T"},), stream="T"
    )
    chunks.save(tmp_path / "chunks.o")

    flags = ["-std=c++20", "-fno-exceptions", "-fno-rtti", *STRICT, f"-I{tmp_path}"]
    flags += [f"-I{RUNTIME / 'programs'}", HERE / "cpp/wrapper.cpp"]
    subprocess.run(["c++", *flags, "-fsyntax-only"], check=True)
    # The sanitizer finds a stream that is freed twice, or never.
    linking = ["-fsanitize=address", "-fuse-ld=lld", *tmp_path.glob("*.o"), "-o", tmp_path / "main"]
    subprocess.run([CLANG, *flags, *linking], check=True)
    subprocess.run([tmp_path / "main"], check=True, timeout=120)


@pytest.fixture(scope="module")
def awkward_headers(tmp_path_factory):
    folder, model = tmp_path_factory.mktemp("headers"), compile_mlir(AWKWARD, {})
    for name in ("class", "output", "linux"):
        model.save(folder / f"{name}.o")
    compile_mlir(AWKWARD, {}, target="cuda").save(folder / "vad.o")
    return folder


@pytest.mark.parametrize(
    "command",
    [
        ["c++", "-x", "c", "-std=c99"],
        ["c++", "-std=c++11"],
        ["c++", "-std=c++17"],
        ["c++", "-std=gnu++20"],
        [CLANG, "-std=c++2c"],
    ],
    ids=lambda command: command[-1],
)
def test_programs_that_ignore_the_class_still_compile(awkward_headers, command):
    program = """
        #include <stddef.h>
        #include <stdint.h>
        #define T 20
        #define N 3
        #define min(a, b) (a < b ? a : b)
        int vad, stream, status, inputs, span;
        int output(void);
        #ifdef __cplusplus
        extern "C" {
        #endif
        #include "class.h"
        #include "linux.h"
        #ifdef __cplusplus
        }
        #endif
        #include "vad.h"
        #include "output.h"
        int output(void) { return (int)vad_reset(NULL) + vad; }
    """
    language = [] if "-x" in command else ["-x", "c++"]
    whole = [*command, *language, *STRICT, "-fsyntax-only", f"-I{awkward_headers}", "-"]
    subprocess.run(whole, input=program, text=True, check=True)


def test_firmware_has_the_class_without_a_heap(tmp_path):
    compile_mlir(TYPED, {}, target="cortex-m4").save(tmp_path / "typed.o")
    program = """
        #include "typed.h"
        template <typename Stream> concept Allocates = requires { Stream(); };
        static_assert(!Allocates<typed_Stream>);
        alignas(typed_memory_alignment) static char memory[typed_memory_bytes];
        extern "C" double last(const uint8_t (&a)[2], const uint16_t (&b)[1], const double *c) {
          typed_Stream stream(memory, sizeof memory);
          return stream.run(a, b, {c, 4}).output_output2[3];
        }
    """
    flags = ["-std=c++20", "--target=thumbv7em-none-eabihf", "-ffreestanding", "-nostdlibinc"]
    flags += ["-fno-exceptions", *STRICT, f"-I{tmp_path}", "-c", "-o", tmp_path / "main.o"]
    subprocess.run([CLANG, *flags, "-x", "c++", "-"], input=program, text=True, check=True)
    needed = subprocess.check_output([CLANG.with_name("llvm-nm"), "-uj", tmp_path / "main.o"])
    foreign = [name for name in needed.split() if not name.startswith((b"mem", b"__aeabi_"))]
    assert foreign == [b"typed_create_in", b"typed_destroy", b"typed_run"]
