"""Integers of 4 bits, which only the operators that quantize and dequantize take."""

from __future__ import annotations

import onnx

from rnnexport._builder import dtypes
from rnnexport._builder.tensors import Tensor

STORAGE = {int(onnx.TensorProto.INT4): dtypes.I8, int(onnx.TensorProto.UINT4): dtypes.U8}
"""By ONNX's code for the type: the bytes that hold one each."""


class Nibbles(Tensor):
    @staticmethod
    def of(levels: Tensor) -> Nibbles:
        marked = Nibbles(levels.dtype, levels.shape, levels.source)
        marked.name = levels.name
        return marked
