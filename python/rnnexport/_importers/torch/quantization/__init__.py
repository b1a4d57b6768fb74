"""The operators on quantized tensors and packed weights, for Python and TorchScript alike."""

from rnnexport._importers.torch.quantization import arithmetic, conversions, layers, observers
from rnnexport._importers.torch.quantization.layers import Opaque
from rnnexport._importers.torch.quantization.table import apply, holds_quantized, is_own

__all__ = [
    "Opaque",
    "apply",
    "arithmetic",
    "conversions",
    "holds_quantized",
    "is_own",
    "layers",
    "observers",
]
