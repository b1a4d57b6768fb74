"""Fourier transforms and mel filters. A complex number is a pair along the last axis."""

from __future__ import annotations

from rnnexport._builder import (
    arith,
    checks,
    dtypes,
    layout,
    pairs,
    sizes,
    slicing,
    spectra,
    tensors,
    windows,
)
from rnnexport._builder.dtypes import F64
from rnnexport._builder.symbolic import Size
from rnnexport._builder.tensors import Tensor
from rnnexport._importers.onnx.files import dtype_of
from rnnexport._importers.onnx.node import Node, operator

_MELS_PER_DECADE, _MEL_CORNER = 2595.0, 700.0


def _numbers(signal: Tensor) -> Tensor:
    """Without its last axis, which has one part or two."""
    parts = checks.pin(signal.shape[checks.axis(-1, signal.rank)], "whether the signal is complex")
    checks.require(parts in (1, 2), "the signal's last axis must have size 1 or 2")
    wide = arith.widen(signal)
    return layout.squeeze(wide, -1) if parts == 1 else pairs.as_complex(wide)


def _forward(x: Tensor, *, onesided: bool) -> Tensor:
    if onesided and not dtypes.is_complex(x.dtype):
        return spectra.of_reals(x)
    bins = sizes.floordiv(x.shape[-1], 2) + 1 if onesided else x.shape[-1]
    return slicing.narrow(spectra.of_any(x), -1, 0, bins)


@operator("DFT")
def _dft(node: Node) -> Tensor:
    signal, onesided = node.tensor(), bool(node.attribute("onesided"))
    axis = checks.axis((node.ints("axis") or [-2])[0], signal.rank)
    checks.require(axis < signal.rank - 1, "the last axis holds the parts of each number")
    x = layout.move_axis(_numbers(signal), axis, -1)
    inverse, length = node.attribute("inverse"), node.size(1) if node.optional(1) else None
    if inverse and onesided:
        length = 2 * (x.shape[-1] - 1) if length is None else length
        result = spectra.to_reals(arith.cast(x, dtypes.complex_of(x.dtype)), length)
    else:
        x = x if length is None else spectra.resized(x, length)
        result = spectra.of_any(x, inverse=True) if inverse else _forward(x, onesided=onesided)
    result = layout.move_axis(spectra.scaled(result, result.shape[-1], int(inverse != 0)), -1, axis)
    is_complex = dtypes.is_complex(result.dtype)
    result = pairs.as_real(result) if is_complex else layout.unsqueeze(result, -1)
    return arith.cast(result, signal.dtype)


def _frame_length(node: Node, window: Tensor | None) -> Size:
    if window is None:
        return node.size(3)
    checks.require_rank(window.shape, 1, "the window")
    length = node.size(3) if node.optional(3) else window.shape[0]
    return checks.require_equal(window.shape[0], length, "length of the window")


@operator("STFT")
def _stft(node: Node) -> Tensor:
    signal, window = node.tensor(), node.optional(2)
    # PyTorch leaves out the last axis of a real signal, and ONNX Runtime accepts that.
    signal = layout.unsqueeze(signal, 2) if signal.rank == 2 else signal
    checks.require_rank(signal.shape, 3, "the signal")
    frames = windows.unfold(_numbers(signal), 1, _frame_length(node, window), node.size(1))
    if window:
        frames = spectra.weighted(frames, arith.cast(window, dtypes.part_of(frames.dtype)))
    bins = _forward(frames, onesided=bool(node.attribute("onesided")))
    return arith.cast(pairs.as_real(bins), signal.dtype)


def _as_mels(hertz: Tensor) -> Tensor:
    return arith.multiply(
        arith.log10(arith.add(arith.divide(hertz, _MEL_CORNER), 1.0)), _MELS_PER_DECADE
    )


@operator("MelWeightMatrix")
def _mel_filters(node: Node) -> Tensor:
    """A triangle for each filter, with corners on whole bins that lie evenly in mels."""
    filters, length, rate = map(node.size, range(3))
    bins = sizes.floordiv(length, 2) + 1
    checks.require_sizes([filters, length])
    checks.require(sizes.gt(rate, 0), "the sample rate must be positive, but is {}", rate)

    def bin_of(hertz: Tensor) -> Tensor:
        return arith.floor(arith.divide(arith.multiply(hertz, length + 1), rate))

    edges = [arith.cast(layout.reshape(node.tensor(k), []), F64) for k in (3, 4)]
    for edge in map(bin_of, edges):
        inside = arith.logical_and(arith.greater_equal(edge, 0), arith.less(edge, bins))
        checks.require(
            tensors.truth(inside), "an edge of the mel filters lies outside the spectrum"
        )
    low, high = map(_as_mels, edges)
    step = arith.divide(arith.subtract(high, low), filters + 2)
    mels = arith.add(arith.multiply(arith.cast(layout.iota([filters + 2]), F64), step), low)
    growth = arith.power(10.0, arith.divide(mels, _MELS_PER_DECADE))
    corners = bin_of(arith.multiply(arith.subtract(growth, 1.0), _MEL_CORNER))
    first, peak, last = (slicing.narrow(corners, 0, k, filters) for k in range(3))
    at = layout.unsqueeze(arith.cast(layout.iota([bins]), F64), 1)
    foot = arith.where(arith.less(at, peak), first, last)
    slope = arith.divide(arith.subtract(at, foot), arith.subtract(peak, foot))
    weights = arith.where(arith.equal(peak, foot), 0.0, arith.maximum(slope, 0.0))
    weights = arith.where(arith.equal(at, peak), 1.0, weights)
    return arith.cast(weights, dtype_of(node.attribute("output_datatype")))
