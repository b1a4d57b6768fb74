"""What Python and the commands do with a model that cannot run on Linux."""

import pickle
import re
import subprocess

import numpy as np
import pytest
from platform_driver import LLVM, output_of

import rnnexport
from rnnexport import _cli, _compiler
from rnnexport._tools import find_tool

PROGRAM = """
func.func @forward(%x: tensor<4xf32>) -> tensor<4xf32> {
  %weights = arith.constant dense<[0.5, -1.5, 2.0, 3.25]> : tensor<4xf32>
  %y = arith.mulf %x, %weights : tensor<4xf32>
  return %y : tensor<4xf32>
}"""
# For each target, each library and the files beside it. The usual one comes first.
FILES = {
    "x86-64-windows": ["a.dll a.lib a.h", "a.lib a.h", "a.obj a.h"],
    "aarch64-macos": ["a.dylib a.h", "a.a a.h", "a.o a.h"],
    "aarch64-android": ["a.so a.h", "a.a a.h", "a.o a.h"],
    "cortex-m4": ["a.a a.h", "a.o a.h"],
    "wasm32": ["a.wasm a.js a.d.ts"],
}


@pytest.fixture(scope="module")
def models():
    return {target: _compiler.compile_mlir(PROGRAM, {}, target=target) for target in FILES}


@pytest.fixture
def source(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.mlir").write_text(PROGRAM)
    return "a.mlir"


def contents_of(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("target", FILES)
def test_each_suffix_writes_its_files_and_a_pickle_the_same(models, target, tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))
    copy = pickle.loads(pickle.dumps(models[target]))
    assert copy.signature == models[target].signature
    assert copy.signature.footprint == models[target].signature.footprint
    assert repr(copy) == repr(models[target]) and target in repr(copy)
    for names in map(str.split, FILES[target]):
        first, second = (tmp_path / f"{names[0]}-{n}" for n in (1, 2))
        for model, folder in ((models[target], first), (copy, second)):
            folder.mkdir()
            model.save(folder / names[0])
        assert set(contents_of(first)) == set(names)
        assert contents_of(first) == contents_of(second)
    assert not contents_of(scratch)


@pytest.mark.parametrize("target", FILES)
def test_a_wrong_suffix_is_refused_with_the_right_ones(models, target, tmp_path):
    with pytest.raises(rnnexport.CompileError, match=f"for the target {target}") as refusal:
        models[target].save(tmp_path / ("a.dll" if target == "aarch64-android" else "a.so"))
    offered = re.findall(r" (\.\w+)", str(refusal.value))
    assert offered == [names.split()[0][1:] for names in FILES[target]]
    assert not contents_of(tmp_path)


@pytest.mark.parametrize("name", ["a.js", "a.d.ts"])
def test_a_binding_replaces_only_one_of_ours(models, name, tmp_path):
    for _ in range(2):
        models["wasm32"].save(tmp_path / "a.wasm")
    (tmp_path / "a.wasm").write_bytes(b"older")
    (tmp_path / name).write_text("export const mine = 1;\n")
    before = contents_of(tmp_path)
    with pytest.raises(rnnexport.CompileError, match=f"would replace .*{name}"):
        models["wasm32"].save(tmp_path / "a.wasm")
    assert contents_of(tmp_path) == before


@pytest.mark.parametrize("target", FILES)
def test_python_says_why_it_cannot_run(models, target):
    model, x = models[target], np.ones(4, np.float32)
    for use in (lambda: model(x), lambda: model.clone().forward(x), model.state_dict, model.reset):
        with pytest.raises(rnnexport.LoadError, match=f'for {target} cannot run .* target "cpu"'):
            use()


@pytest.mark.parametrize(
    ("target", "words"),
    [
        ("x86-64-windows", "for Windows"),
        ("aarch64-macos", "for macOS or iOS"),
        ("aarch64-android", "for aarch64-android"),
        ("wasm32", "for WebAssembly"),
    ],
)
def test_loading_names_the_platform(models, target, words, tmp_path, capsys):
    path = tmp_path / FILES[target][0].split()[0]
    models[target].save(path)
    with pytest.raises(rnnexport.LoadError, match=words):
        rnnexport.load(path)
    assert _cli.main(["run", str(path)]) == 1
    assert words in capsys.readouterr().err


@pytest.mark.parametrize("target", ["x86-64-windows", "wasm32"])
def test_the_command_writes_the_usual_library(source, target, capsys):
    assert _cli.main(["compile", source, "--target", target]) == 0
    assert "wrote {}, {} and {}\n".format(*FILES[target][0].split()) in capsys.readouterr().out


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        ("compile --target wasm32 -o a.so", 2, "a.so must end in .wasm"),
        ("compile --target wasm32 -o mine.wasm", 1, "would replace mine.js"),
        ("compile --target x86-64-windows -o a.dll -o a.lib", 1, "import library of a.dll"),
        *(
            (f"{command} --target aarch64-android", 1, "aarch64-android cannot run")
            for command in ("run", "bench", "verify", "profile")
        ),
    ],
)
def test_commands_refuse_before_compiling(source, arguments, status, words, capsys, tmp_path):
    (tmp_path / source).write_text("func.func that would not compile")
    (tmp_path / "mine.js").write_text("mine")
    command, *options = arguments.split()
    assert _cli.main([command, source, *options]) == status
    assert words in capsys.readouterr().err
    if command == "compile":
        tool = [find_tool("rnnexport-compile"), source, *options]
        assert words in subprocess.run(tool, capture_output=True, text=True, check=False).stderr


def test_flash_and_ram_are_printed(models, source, capsys, tmp_path):
    footprint = models["cortex-m4"].signature.footprint
    printed = output_of(find_tool("rnnexport-compile"), source, "--target=cortex-m4", "-o", "b.o")
    assert printed == f"{footprint}\n"
    assert _cli.main(["compile", source, "--target", "cortex-m4"]) == 0
    assert capsys.readouterr().out.endswith(printed)

    text, data, bss = map(int, output_of(LLVM / "llvm-size", "b.o").splitlines()[1].split()[:3])
    assert (footprint.flash_bytes, footprint.variable_bytes) == (text + data, data + bss)
    assert f"b_memory_bytes {footprint.stream_bytes}\n" in (tmp_path / "b.h").read_text()
    assert footprint.stack_bytes > 0 and not footprint.needs_working_memory
    assert ".stack_sizes" not in output_of(LLVM / "llvm-readelf", "-S", "b.o")
    assert models["wasm32"].signature.footprint is None
