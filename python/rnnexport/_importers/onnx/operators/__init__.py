"""The converters, by family. Importing a family adds it to `node.OPERATORS`."""

from rnnexport._importers.onnx.operators import (
    control_flow,
    elementwise,
    expanded,
    lists,
    networks,
    positions,
    quantization,
    recurrence,
    reductions,
    resize,
    sampling,
    shapes,
    spectra,
)

__all__ = [
    "control_flow",
    "elementwise",
    "expanded",
    "lists",
    "networks",
    "positions",
    "quantization",
    "recurrence",
    "reductions",
    "resize",
    "sampling",
    "shapes",
    "spectra",
]
