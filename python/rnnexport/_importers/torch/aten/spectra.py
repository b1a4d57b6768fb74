"""Fourier transforms, their short-time forms, and windows."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence

from rnnexport._builder import (
    arith,
    checks,
    complexes,
    dtypes,
    layout,
    pairs,
    reduce,
    sizes,
    slicing,
    spectra,
    tensors,
    windows,
)
from rnnexport._builder.dtypes import F32, F64, DType
from rnnexport._builder.symbolic import Size
from rnnexport._builder.tensors import Operand, Tensor
from rnnexport._importers.torch.aten import special, table
from rnnexport._importers.torch.aten.promotion import floating
from rnnexport._importers.torch.aten.table import Ints, Sizes

operator = functools.partial(table.operator, takes_complex=True)

_FORWARD_EXPONENTS = {None: 0.0, "backward": 0.0, "ortho": 0.5, "forward": 1.0}
_LEAST_OVERLAP = 1e-11
_Step = Callable[[Tensor, Size | None, bool], tuple[Tensor, Size]]
"""Transforms the last axis, at a length that may be left to it, and gives that length too."""


def _as_complex(x: Tensor) -> Tensor:
    return arith.cast(x, dtypes.complex_of(x.dtype))


def _at_length(x: Tensor, length: Size | None) -> Tensor:
    return x if length is None else spectra.resized(x, length)


def _whole(x: Tensor, length: Size | None, inverse: bool) -> tuple[Tensor, Size]:
    x = _at_length(x, length)
    return spectra.of_any(x, inverse=inverse), x.shape[-1]


def _half(x: Tensor, length: Size | None, inverse: bool) -> tuple[Tensor, Size]:
    if dtypes.is_complex(x.dtype):
        checks.fail("expected a real tensor, got {}", x.dtype.name)
    bins = spectra.of_reals(x := _at_length(x, length))
    return complexes.conjugate(bins) if inverse else bins, x.shape[-1]


def _from_half(x: Tensor, length: Size | None, inverse: bool) -> tuple[Tensor, Size]:
    length = 2 * (x.shape[-1] - 1) if length is None else length
    return spectra.to_reals(_as_complex(x if inverse else complexes.conjugate(x)), length), length


def _transform(
    x: Tensor,
    axes: Ints,
    lengths: Sequence[Size | None],
    last: _Step,
    exponent: float,
    inverse: bool,
) -> Tensor:
    """`last` is for the last of the axes. The others take all their bins."""
    axes = checks.axes(axes, x.rank)
    steps: list[tuple[int, Size | None, _Step]] = [
        (axis, n, _whole) for axis, n in zip(axes[:-1], lengths[:-1], strict=True)
    ]
    if axes:
        steps.insert(len(steps) if last is _from_half else 0, (axes[-1], lengths[-1], last))
    elif last is not _whole:
        checks.fail("a transform of real numbers needs at least one axis")
    x, points = floating(x), list[Size]()
    for axis, length, step in steps:
        result, length = step(layout.move_axis(x, axis, -1), length, inverse)
        x = layout.move_axis(result, -1, axis)
        points.append(length)
    return spectra.scaled(x, sizes.product(points), exponent) if steps else _as_complex(x)


def _register_transform(name: str, last: _Step) -> None:
    inverse = name.startswith("i")

    @operator(f"fft_{name}")
    def along(x: Tensor, length: Size | None, axis: int, norm: str | None) -> Tensor:
        return along_several(x, None if length is None else [length], [axis], norm)

    @operator(f"fft_{name}2 fft_{name}n")
    def along_several(
        x: Tensor, given: Sizes | None, axes: Ints | None, norm: str | None
    ) -> Tensor:
        if norm not in _FORWARD_EXPONENTS:
            checks.fail("unknown normalization '{}'", str(norm))
        axes = range(-(x.rank if given is None else len(given)), 0) if axes is None else axes
        lengths: list[Size | None] = [None] * len(axes)
        if given is not None:
            checks.require_equal(len(given), len(axes), "number of lengths of a transform")
            own = (x.shape[checks.axis(axis, x.rank)] for axis in axes)
            lengths = [n if n != -1 else size for n, size in zip(given, own, strict=True)]
            if last is _from_half and given and given[-1] == -1:
                lengths[-1] = None
        exponent = _FORWARD_EXPONENTS[norm]
        return _transform(x, axes, lengths, last, 1 - exponent if inverse else exponent, inverse)


_register_transform("fft", _whole)
_register_transform("ifft", _whole)
_register_transform("rfft", _half)
_register_transform("irfft", _from_half)
_register_transform("hfft", _from_half)
_register_transform("ihfft", _half)


@operator("_fft_c2c")
def _complex_to_complex(x: Tensor, axes: Ints, halves: int, forward: bool) -> Tensor:
    return _transform(x, axes, [None] * len(axes), _whole, halves / 2, not forward)


@operator("_fft_r2c")
def _real_to_complex(x: Tensor, axes: Ints, halves: int, onesided: bool) -> Tensor:
    return _transform(x, axes, [None] * len(axes), _half if onesided else _whole, halves / 2, False)


@operator("_fft_c2r")
def _complex_to_real(x: Tensor, axes: Ints, halves: int, length: Size) -> Tensor:
    return _transform(x, axes, [*[None] * (len(axes) - 1), length], _from_half, halves / 2, True)


def _register_shift(name: str, extra: int) -> None:
    @operator(name)
    def shift(x: Tensor, axes: Ints | None) -> Tensor:
        for axis in range(x.rank) if axes is None else checks.axes(axes, x.rank):
            x = slicing.roll(x, sizes.floordiv(x.shape[axis] + extra, 2), axis)
        return x


_register_shift("fft_fftshift", 0)
_register_shift("fft_ifftshift", 1)


def _frequencies(bins: Tensor, length: Size, spacing: Operand, dtype: DType | None) -> Tensor:
    span = arith.multiply(arith.cast(length, F64), arith.cast(spacing, F64))
    return arith.cast(arith.divide(arith.cast(bins, F64), span), dtype or F32)


@operator("fft_fftfreq")
def _all_frequencies(length: Size, spacing: Operand, dtype: DType | None) -> Tensor:
    checks.require_sizes([length])
    bins = layout.iota([length])
    is_negative = arith.greater_equal(bins, sizes.floordiv(length + 1, 2))
    return _frequencies(
        arith.where(is_negative, arith.subtract(bins, length), bins), length, spacing, dtype
    )


@operator("fft_rfftfreq")
def _half_frequencies(length: Size, spacing: Operand, dtype: DType | None) -> Tensor:
    checks.require_sizes([length])
    return _frequencies(layout.iota([sizes.floordiv(length, 2) + 1]), length, spacing, dtype)


def _frame(
    width: Size, hop: Size | None, span: Size | None, window: Tensor | None, dtype: DType
) -> tuple[Size, Size, Tensor]:
    """The hop, the window's own length, and the window in the middle of a frame."""
    hop, span = sizes.floordiv(width, 4) if hop is None else hop, width if span is None else span
    checks.require(sizes.gt(hop, 0), "hop_length must be positive, but is {}", hop)
    fits = sizes.all_of(sizes.gt(span, 0), sizes.le(span, width))
    checks.require(fits, "win_length must be between 1 and n_fft, {}, but is {}", width, span)
    if window is None:
        window = arith.full([span], 1, dtypes.part_of(dtype))
    checks.require_shape(window.shape, [span], "the window")
    left = sizes.floordiv(width - span, 2)
    padded = slicing.pad(window, [left], [width - span - left])
    return hop, span, tensors.with_shape(padded, [width])


def _in_one_precision(x: Tensor, window: Tensor) -> list[Tensor]:
    """Each stays real if it is."""
    part = F64 if F64 in map(dtypes.part_of, (x.dtype, window.dtype)) else dtypes.part_of(x.dtype)
    wide = dtypes.complex_of(part)
    return [
        arith.cast(each, wide if dtypes.is_complex(each.dtype) else part) for each in (x, window)
    ]


@operator("stft.center")
def _short_time_transform(
    x: Tensor,
    width: Size,
    hop: Size | None,
    span: Size | None,
    window: Tensor | None,
    center: bool,
    mode: str,
    normalized: bool,
    onesided: bool | None,
    gives_complex: bool | None,
    aligns: bool | None = None,
) -> Tensor:
    if x.rank not in (1, 2) or not dtypes.is_inexact(x.dtype):
        checks.fail("stft takes floats with 1 or 2 axes, not {} of shape {}", x.dtype.name, x.shape)
    hop, span, window = _frame(width, hop, span, window, x.dtype)
    length = x.shape[-1]
    if center or aligns:
        margin = sizes.floordiv(width if center else width - span, 2)
        x = table.call("pad", "", {"self": x, "pad": [margin] * 2, "mode": mode, "value": None})
    frames = windows.unfold(x, -1, width, hop)
    if aligns and not center:
        checks.require(sizes.le(width, length), "n_fft is {}, but the signal has {}", width, length)
        frames = slicing.narrow(frames, -2, 0, sizes.floordiv(length - span, hop) + 1)
    frames = spectra.weighted(*_in_one_precision(frames, window))
    is_real = not dtypes.is_complex(frames.dtype)
    last = _half if (is_real if onesided is None else onesided) else _whole
    bins = layout.swap_axes(_transform(frames, [-1], [None], last, normalized / 2, False), -1, -2)
    return (
        bins if (not is_real if gives_complex is None else gives_complex) else pairs.as_real(bins)
    )


@operator("stft")
def _uncentered_short_time_transform(
    x: Tensor,
    width: Size,
    hop: Size | None,
    span: Size | None,
    window: Tensor | None,
    normalized: bool,
    onesided: bool | None,
    gives_complex: bool | None,
    aligns: bool | None = None,
) -> Tensor:
    return _short_time_transform(
        x, width, hop, span, window, False, "constant", normalized, onesided, gives_complex, aligns
    )


@operator("istft")
def _inverse_short_time_transform(
    x: Tensor,
    width: Size,
    hop: Size | None,
    span: Size | None,
    window: Tensor | None,
    center: bool,
    normalized: bool,
    onesided: bool | None,
    length: Size | None,
    gives_complex: bool,
) -> Tensor:
    if x.rank not in (2, 3) or not dtypes.is_complex(x.dtype):
        checks.fail(
            "istft takes complex numbers with 2 or 3 axes, not {} of shape {}",
            x.dtype.name,
            x.shape,
        )
    hop, span, window = _frame(width, hop, span, window, x.dtype)
    checks.require(sizes.le(hop, span), "hop_length, {}, is over win_length, {}", hop, span)
    reduce.require_elements(x, [-1])
    if onesided is None:
        onesided = not gives_complex and checks.decide(
            sizes.ne(x.shape[-2], width), "whether a spectrum is one-sided", default=True
        )
    if onesided and gives_complex:
        checks.fail("a one-sided spectrum cannot give a complex signal")
    bins = sizes.floordiv(width, 2) + 1 if onesided else width
    checks.require_equal(x.shape[-2], bins, "number of frequencies of istft")
    x, window = _in_one_precision(layout.swap_axes(x, -1, -2), window)
    last = _whole if gives_complex else _from_half
    weights = spectra.scaled(window, width, 0.5 if normalized else 1)
    frames = spectra.weighted(_transform(x, [-1], [width], last, 0, True), weights)
    squares = layout.expand(arith.multiply(window, window), frames.shape[-2:])
    total, overlap = (spectra.overlap_add(each, hop) for each in (frames, squares))

    start = sizes.floordiv(width, 2) if center else 0
    wanted = total.shape[-1] - 2 * start if length is None else length
    checks.require(sizes.gt(wanted, 0), "istft would give {} samples", wanted)
    kept = sizes.minimum(wanted, total.shape[-1] - start)
    total, overlap = (slicing.narrow(each, -1, start, kept) for each in (total, overlap))
    size = complexes.magnitude(overlap) if dtypes.is_complex(overlap.dtype) else overlap
    message = "the windows of istft leave a gap, in which the signal cannot be restored"
    arith.require_none(arith.less(size, _LEAST_OVERLAP), message)
    signal = arith.divide(total, arith.cast(overlap, total.dtype))
    return tensors.with_shape(slicing.pad(signal, [0], [wanted - kept]), [*x.shape[:-2], wanted])


def _window(
    length: Size, periodic: bool, dtype: DType | None, form: Callable[[Tensor], Tensor]
) -> Tensor:
    """`form` takes how far each point is along the window, from 0 to 1."""
    checks.require_sizes([length])
    steps = sizes.maximum(length if periodic else length - 1, 1)
    values = form(arith.divide(arith.cast(layout.iota([length]), F64), steps))
    return arith.cast(
        arith.where(tensors.from_truth(sizes.eq(length, 1)), 1.0, values), dtype or F32
    )


def _cosines(*factors: float) -> Callable[[Tensor], Tensor]:
    def form(share: Tensor) -> Tensor:
        waves = (arith.cos(arith.multiply(share, 2 * math.pi * k)) for k in range(len(factors)))
        return functools.reduce(arith.add, map(arith.multiply, waves, factors))

    return form


def _register_window(name: str, form: Callable[[Tensor], Tensor]) -> None:
    @table.operator(f"{name}.periodic")
    def window(length: Size, periodic: bool, dtype: DType | None) -> Tensor:
        return _window(length, periodic, dtype, form)

    @table.operator(name)
    def periodic_window(length: Size, dtype: DType | None) -> Tensor:
        return _window(length, True, dtype, form)


_register_window("hann_window", _cosines(0.5, -0.5))
_register_window("hamming_window", _cosines(0.54, -0.46))
_register_window("blackman_window", _cosines(0.42, -0.5, 0.08))
_register_window(
    "bartlett_window", lambda x: arith.multiply(arith.minimum(x, arith.subtract(1.0, x)), 2.0)
)


@table.operator("hamming_window.periodic_alpha_beta")
def _general_hamming_window(
    length: Size, periodic: bool, alpha: float, beta: float, dtype: DType | None
) -> Tensor:
    return _window(length, periodic, dtype, _cosines(alpha, -beta))


@table.operator("hamming_window.periodic_alpha")
def _raised_hamming_window(
    length: Size, periodic: bool, alpha: float, dtype: DType | None
) -> Tensor:
    return _general_hamming_window(length, periodic, alpha, 0.46, dtype)


@table.operator("kaiser_window.beta")
def _kaiser_window(length: Size, periodic: bool, beta: float, dtype: DType | None) -> Tensor:
    # The power series of Bessel's I0, as far as the largest argument needs it.
    quarter, terms = beta * beta / 4, [1.0]
    while terms[-1] > 1e-17 * sum(terms):
        terms.append(terms[-1] * quarter / len(terms) ** 2)

    def form(share: Tensor) -> Tensor:
        height = arith.multiply(arith.multiply(share, arith.subtract(1.0, share)), 4.0)
        return arith.divide(special.polynomial(height, terms), sum(terms))

    return _window(length, periodic, dtype, form)


@table.operator("kaiser_window.periodic")
def _usual_kaiser_window(length: Size, periodic: bool, dtype: DType | None) -> Tensor:
    return _kaiser_window(length, periodic, 12.0, dtype)


@table.operator("kaiser_window")
def _periodic_kaiser_window(length: Size, dtype: DType | None) -> Tensor:
    return _usual_kaiser_window(length, True, dtype)
