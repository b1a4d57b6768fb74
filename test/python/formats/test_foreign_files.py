"""A file that goes beside the one that the user named replaces only one of ours."""

import codecs
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

import rnnexport
from rnnexport._runtime.manifest import read_manifest

FIRST_RELEASE = Path(__file__).parent / "samples" / "0.1.0"
RELEASED_HEADER = read_manifest((FIRST_RELEASE / "sample.so").read_bytes()).header.encode()
MINE = b"int mine(void);\n"


def link_to_mine(path):
    path.with_name("mine").write_bytes(MINE)
    path.symlink_to("mine")


FOREIGN = {
    "text": lambda path: path.write_bytes(MINE),
    "empty": Path.touch,
    "ours with more before": lambda path: path.write_bytes(MINE + RELEASED_HEADER),
    "ours with more after": lambda path: path.write_bytes(RELEASED_HEADER + MINE),
    "weights": lambda path: safetensors.numpy.save_file({"w": np.ones(2)}, path),
    "link": link_to_mine,
    "broken link": lambda path: path.symlink_to("nowhere"),
    "pipe": os.mkfifo,
    "folder": Path.mkdir,
}


def listing(folder):
    return {path.name: (path.lstat().st_ino, path.lstat().st_size) for path in folder.iterdir()}


@pytest.mark.parametrize("foreign", FOREIGN)
@pytest.mark.parametrize(
    ("kind", "name", "beside"),
    [("compiled", "m.a", "m.h"), ("loaded", "m.so", "m.h"), ("program", "m", "m.safetensors")],
)
def test_it_is_kept_and_nothing_is_written(savers, kind, name, beside, foreign, tmp_path):
    FOREIGN[foreign](tmp_path / beside)
    before = listing(tmp_path)
    with pytest.raises(rnnexport.Error, match=f"would replace .*/{beside}, which is not as"):
        savers[kind].save(tmp_path / name)
    assert listing(tmp_path) == before


@pytest.mark.parametrize("kind", ["compiled", "loaded"])
def test_our_headers_are_replaced(savers, kind, tmp_path):
    header = tmp_path / "model.h"
    savers[kind].save(tmp_path / "model.so")
    fresh = header.read_bytes()
    for old in (fresh, RELEASED_HEADER, codecs.BOM_UTF8 + RELEASED_HEADER.replace(b"\n", b"\r\n")):
        header.write_bytes(old)
        savers[kind].save(tmp_path / "model.so")
        assert header.read_bytes() == fresh


@pytest.mark.parametrize("name", ["text.mlir", "bytecode.mlirbc"])
def test_weights_with_no_id_are_replaced_only_with_their_program(savers, name, tmp_path):
    weights = Path(shutil.copy(FIRST_RELEASE / f"{name}.safetensors", tmp_path))
    released = weights.read_bytes()
    shutil.copy(FIRST_RELEASE / name, tmp_path)
    savers["program"].save(tmp_path / name)
    assert weights.read_bytes() != released
    weights.write_bytes(released)
    with pytest.raises(rnnexport.Error, match="would replace"):
        savers["program"].save(tmp_path / name)
