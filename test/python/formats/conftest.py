from pathlib import Path

import pytest

import rnnexport


@pytest.fixture(scope="session")
def savers(tmp_path_factory):
    """One of each thing that can be saved."""
    program = rnnexport.import_model(max(Path(__file__).parent.glob("samples/*/text.mlir")))
    compiled, library = rnnexport.compile(program), tmp_path_factory.mktemp("saved") / "model.so"
    compiled.save(library)
    return {"program": program, "compiled": compiled, "loaded": rnnexport.load(library)}
