"""Writes test/conformance, with expected values from NumPy, PyTorch and ONNX Runtime."""

from pathlib import Path

import conformance_control  # noqa: F401
import conformance_recurrent  # noqa: F401
import conformance_tensors  # noqa: F401
from conformance_format import PAGES, render

SUITE = Path(__file__).parents[2] / "conformance"


def path_of(op: str) -> Path:
    return SUITE / f"{op.replace('.', '/')}.mlir"


if __name__ == "__main__":
    for op, make in PAGES.items():
        path_of(op).parent.mkdir(exist_ok=True)
        path_of(op).write_text(render(make()))
