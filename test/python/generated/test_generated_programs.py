"""Random programs against eager PyTorch. RNNEXPORT_SEEDS=100:200 tries other seeds."""

import importlib.util
import os
import sys

import pytest
import torch
from program_generator import FLAGS, generate

import rnnexport

pytestmark = pytest.mark.usefixtures("each_target")

SEEDS = range(*map(int, os.environ.get("RNNEXPORT_SEEDS", "0:4").split(":")))
SIZES = [(3, 2), (1, 1), (4, 5), (2, 3), (5, 1), (3, 9)]


def build(source, path, seed, monkeypatch):
    """From a file, since the importer reads a module's source."""
    path.write_text(source)
    spec = importlib.util.spec_from_file_location(path.stem, path)
    module = importlib.util.module_from_spec(spec)
    monkeypatch.setitem(sys.modules, path.stem, module)
    spec.loader.exec_module(module)
    torch.manual_seed(seed)
    return module.Generated().eval().requires_grad_(False)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_random_program_agrees_with_eager(seed, tmp_path, monkeypatch):
    program, spelling = generate(seed), ("plain", "functional")[seed % 2]
    source = getattr(program.source, spelling)
    print(source)
    model = build(source, tmp_path / f"{spelling}{seed}.py", seed, monkeypatch)
    eager = build(program.source.plain, tmp_path / f"eager{seed}.py", seed, monkeypatch)

    calls = [(torch.randn(*size, program.width), torch.randint(4, (FLAGS,))) for size in SIZES]
    compiled = rnnexport.compile(model, calls[0], dynamic_shapes=({0: "T", 1: "B"}, None))
    for x, flags in calls:
        torch.testing.assert_close(compiled(x, flags), eager(x, flags), atol=1e-5, rtol=1e-5)
        state = {name: torch.tensor(array) for name, array in compiled.state_dict().items()}
        torch.testing.assert_close(state, dict(eager.named_buffers()), atol=1e-5, rtol=1e-5)
