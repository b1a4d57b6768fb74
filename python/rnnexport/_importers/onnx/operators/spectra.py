"""The short-time Fourier transform, as a convolution with its basis."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from rnnexport._builder import arith, checks, context, layout, tensors, windows
from rnnexport._builder.tensors import Tensor
from rnnexport._builder.windows import Window
from rnnexport._importers.onnx.node import Node, operator

_LONGEST_FRAME = 4096
"""The basis grows with the square of the frame."""


def _basis(length: int, bins: int, parts: int) -> NDArray[np.float64]:
    """Two filters for each bin, its real and imaginary part, over the signal's `parts`."""
    angles = 2 * np.pi / length * (np.outer(range(bins), range(length)) % length)
    cosines, sines = np.cos(angles), np.sin(angles)
    rotations = np.array([[cosines, sines][:parts], [-sines, cosines][:parts]])
    return rotations.transpose(2, 0, 1, 3).reshape(2 * bins, parts, length)


def _frame_length(node: Node, window: Tensor | None) -> int:
    if window:
        checks.require_rank(window.shape, 1, "the window")
    size = window.shape[0] if window and not node.optional(3) else node.size(3)
    length = checks.pin(size, "the frame length")
    checks.require(length > 0, "the frame length must be positive")
    if window:
        checks.require_equal(window.shape[0], length, "length of the window")
    if length > _LONGEST_FRAME:
        raise context.unsupported(f"a frame of over {_LONGEST_FRAME} samples is not supported")
    return length


@operator("STFT")
def _stft(node: Node) -> Tensor:
    signal, window = node.tensor(), node.optional(2)
    # PyTorch leaves out the last axis of a real signal, and ONNX Runtime accepts that.
    signal = layout.unsqueeze(signal, 2) if signal.rank == 2 else signal
    checks.require_rank(signal.shape, 3, "the signal")
    parts = checks.pin(signal.shape[2], "whether the signal is complex")
    checks.require(parts in (1, 2), "the signal's last axis must have size 1 or 2")
    step, length = checks.pin(node.size(1), "the frame step"), _frame_length(node, window)
    bins = length // 2 + 1 if node.attribute("onesided") else length

    channels = layout.swap_axes(arith.widen(signal), 1, 2)
    filters = tensors.constant(_basis(length, bins, parts), channels.dtype)
    if window:
        filters = arith.multiply(filters, arith.cast(window, channels.dtype))
    spectra = windows.conv(channels, filters, None, Window([length], [step], [1], [0], [0]), 1)
    return arith.cast(layout.unflatten(layout.swap_axes(spectra, 1, 2), 2, [bins, 2]), signal.dtype)
