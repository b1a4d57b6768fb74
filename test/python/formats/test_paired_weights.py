"""A program opens only with the weights that were saved with it."""

import contextlib
import itertools
import os
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

import rnnexport
from rnnexport._tools import run_tool

FIRST_RELEASE = Path(__file__).parent / "samples" / "0.1.0"
NAMES = ["text.mlir", "bytecode.mlirbc"]


def program(operation, weight):
    text = f"""module attributes {{rnnexport.weights = ""}} {{
      rnnexport.param @w : tensor<2xf32>
      func.func @f(%x: tensor<2xf32>) -> tensor<2xf32> {{
        %w = rnnexport.get @w : tensor<2xf32>
        %y = arith.{operation} %x, %w : tensor<2xf32>
        return %y : tensor<2xf32>
      }}
    }}"""
    return rnnexport.Program(text, {"w": np.float32([weight, -weight])})


OLD, NEW = program("addf", 2), program("mulf", 5)


def result(path):
    return rnnexport.compile(path)(np.float32([3, 3])).tolist()


def assert_every_reader_refuses(path):
    message = rf"{path.name}\.safetensors'? was not saved with"
    with pytest.raises(rnnexport.LoadError, match=message):
        rnnexport.compile(path)
    for tool, *options in (
        ("rnnexport-opt", f"--rnnexport-load-weights=folder={path.parent}"),
        ("rnnexport-compile", "-o", path.with_suffix(".so")),
    ):
        with pytest.raises(rnnexport.CompileError, match=message):
            run_tool(tool, [path, *options])


@pytest.mark.parametrize("name", NAMES)
def test_another_save_is_refused(name, tmp_path):
    OLD.save(path := tmp_path / name)
    code = path.read_bytes()
    NEW.save(path)
    path.write_bytes(code)
    assert_every_reader_refuses(path)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("released", ["{}", "{}.safetensors"])
def test_a_file_with_no_id_does_not_go_with_one_that_has_one(savers, name, released, tmp_path):
    savers["program"].save(tmp_path / name)
    shutil.copy(FIRST_RELEASE / released.format(name), tmp_path)
    assert_every_reader_refuses(tmp_path / name)


def test_the_pair_survives_other_tools(tmp_path):
    OLD.save(tmp_path / "m.mlirbc")
    generic = run_tool("rnnexport-opt", [tmp_path / "m.mlirbc", "--cse", "--mlir-print-op-generic"])
    (path := tmp_path / "other.mlir").write_bytes(generic)
    assert result(path) == [5, 1]
    run_tool("rnnexport-compile", [path, "-o", tmp_path / "m.so"])
    assert (
        "weights_id" not in run_tool("rnnexport-opt", [path, "--rnnexport-load-weights"]).decode()
    )


def test_other_weights_can_be_put_in_on_purpose(tmp_path):
    OLD.save(path := tmp_path / "m.mlir")
    path.write_text(re.sub(r', rnnexport.weights_id = "\w+"', "", path.read_text()))
    safetensors.numpy.save_file({"w": np.float32([10, 20])}, tmp_path / "m.mlir.safetensors")
    assert result(path) == [13, 23]


def test_a_save_that_stops_at_any_rename_leaves_a_whole_model(tmp_path, monkeypatch):
    class Killed(BaseException):
        pass

    def replace(*paths):
        if next(renames) == fatal:
            raise Killed
        os.rename(*paths)  # noqa: PTH104

    path, found = tmp_path / "m.mlir", []
    for fatal in range(5):  # noqa: B007
        OLD.save(path)
        renames = itertools.count()
        with monkeypatch.context() as patch, contextlib.suppress(Killed):
            patch.setattr(os, "replace", replace)
            NEW.save(path)
        found.append(str(rnnexport.import_model(path)))
    assert list(dict.fromkeys(found)) == [str(OLD), str(NEW)]


@pytest.mark.parametrize("name", ['a "b" \\22.mlir', "-é=\n.mlirbc"])
def test_the_pair_may_have_any_name(name, tmp_path):
    OLD.save(tmp_path / name)
    NEW.save(tmp_path / name)
    assert result(tmp_path / name) == [15, -15]
