"""The ATen operators, for both the torch.export and the TorchScript importer. Needs no torch."""

from rnnexport._importers.aten import (
    composites,
    creation,
    elementwise,
    indexing,
    layers,
    numbers,
    recurrent,
    reductions,
    shapes,
)
from rnnexport._importers.aten.promotion import DTYPE_CODES
from rnnexport._importers.aten.table import call, names, supports

__all__ = [
    "DTYPE_CODES",
    "call",
    "composites",
    "creation",
    "elementwise",
    "indexing",
    "layers",
    "names",
    "numbers",
    "recurrent",
    "reductions",
    "shapes",
    "supports",
]
