"""What the product's tests share: chiefly fixtures that run a test on each target."""

import importlib.metadata

import pytest
from packaging.version import Version

from rnnexport import _compiler


def pytest_configure():
    """PyTorch 2.16 made these private. What they made must still compile, so tests need them."""
    if Version(importlib.metadata.version("torch")) >= Version("2.16"):
        from torch import jit

        jit.script, jit.trace, jit.freeze = jit._script.script, jit._trace.trace, jit._freeze.freeze
        jit.save, jit.load = jit._serialization.save, jit._serialization.load


@pytest.fixture
def exact_memory(cuda, monkeypatch):
    """Gives each tensor an allocation of its own, so that the double knows where it ends."""
    monkeypatch.setenv("RNNEXPORT_CUDA_EXACT_MEMORY", "1")


@pytest.fixture(params=["cpu", "cuda"])
def each_target(request, monkeypatch):
    """Runs a test again, with a GPU in place of the default target."""
    if request.param == "cpu":
        return "cpu"
    request.getfixturevalue("exact_memory")
    run_tool = _compiler.run_tool

    def run_for_cuda(tool, arguments, **options):
        arguments = ["--target=cuda" if each == "--target=cpu" else each for each in arguments]
        return run_tool(tool, arguments, **options)

    monkeypatch.setattr(_compiler, "run_tool", run_for_cuda)
    # That would run the library for this machine, which is now one for a GPU, in a forked process.
    monkeypatch.setattr("rnnexport._verify.net.require_agreement", lambda *_: None)
    return "cuda"


@pytest.fixture(scope="module")
def built():
    return {}


@pytest.fixture
def once_per_target(each_target, built):
    """Calls a function that compiles only once for each target, in the whole module."""

    def build(function):
        key = (function.__qualname__, each_target)
        if key not in built:
            built[key] = function()
        return built[key]

    return build
