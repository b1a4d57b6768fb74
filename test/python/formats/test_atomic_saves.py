"""A save that cannot finish leaves the old files whole, and nothing else behind."""

import contextlib
import os
import resource

import pytest

import rnnexport

NAMES = {
    "program": ("model.mlir", "model.mlir.safetensors"),
    "compiled": ("model.a", "model.h"),
    "loaded": ("model.so", "model.h"),
}


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def write_old_files(savers, folder, kind):
    """They differ from new ones, but are still ours."""
    savers[kind].save(folder / NAMES[kind][0])
    for path in folder.iterdir():
        old = path.read_bytes()
        path.write_bytes(old[:-1] + bytes([old[-1] ^ 1]))
    return contents(folder)


@contextlib.contextmanager
def files_limited_to(size):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def interrupt_the_second_call(monkeypatch, name):
    real, calls = getattr(os, name), []

    def interrupted(*arguments):
        calls.append(arguments)
        if len(calls) == 2:
            raise KeyboardInterrupt
        return real(*arguments)

    monkeypatch.setattr(os, name, interrupted)


@pytest.mark.parametrize("kind", NAMES)
def test_running_out_of_space(savers, kind, tmp_path):
    path = tmp_path / NAMES[kind][0]
    old = write_old_files(savers, tmp_path, kind)
    largest = max(map(len, old.values()))
    with pytest.raises(rnnexport.Error), files_limited_to(largest - 1):
        savers[kind].save(path)
    assert contents(tmp_path) == old


@pytest.mark.parametrize("kind", ["program", "loaded"])
@pytest.mark.parametrize(("step", "survivors"), [("fsync", 2), ("replace", 0)])
def test_an_interruption_never_mixes_old_and_new(
    savers, kind, step, survivors, tmp_path, monkeypatch
):
    old = write_old_files(savers, tmp_path, kind)
    interrupt_the_second_call(monkeypatch, step)
    with pytest.raises(KeyboardInterrupt):
        savers[kind].save(tmp_path / NAMES[kind][0])
    assert contents(tmp_path).keys() == old.keys()
    assert len(contents(tmp_path).items() & old.items()) == survivors
