"""The ATen operators, for all three of PyTorch's front ends. Needs no torch."""

from rnnexport._importers.torch.aten import (
    complexes,
    composites,
    creation,
    elementwise,
    fake_quantize,
    indexing,
    layers,
    matrices,
    numbers,
    quantized_decomposed,
    recurrent,
    reductions,
    sampling,
    shapes,
    special,
    spectra,
)
from rnnexport._importers.torch.aten.promotion import DTYPE_CODES
from rnnexport._importers.torch.aten.table import call, names, supports

__all__ = [
    "DTYPE_CODES",
    "call",
    "complexes",
    "composites",
    "creation",
    "elementwise",
    "fake_quantize",
    "indexing",
    "layers",
    "matrices",
    "names",
    "numbers",
    "quantized_decomposed",
    "recurrent",
    "reductions",
    "sampling",
    "shapes",
    "special",
    "spectra",
    "supports",
]
