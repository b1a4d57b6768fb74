"""DFT, STFT and MelWeightMatrix, beyond ONNX's own cases."""

import numpy as np
import pytest
from onnx_checks import assert_matches_runtime, floats, returning_all

import rnnexport

pytestmark = pytest.mark.usefixtures("each_target")


def test_transforms_along_any_axis():
    model = returning_all(
        "float[B, 6, 10, 1] real, float[B, 12, 2] pairs",
        """
        whole = DFT<axis = 2>(real)
        half = DFT<axis = 1, onesided = 1>(real)
        padded = DFT<onesided = 1>(real, longer)
        cut = DFT(pairs, shorter)
        back = DFT<inverse = 1>(pairs)
        """,
        longer=np.int64(16),
        shorter=np.int64(8),
    )
    assert_matches_runtime(model, *((floats(b, 6, 10, 1), floats(b, 12, 2)) for b in (1, 3)))


@pytest.mark.parametrize(("filters", "length", "rate"), [(40, 400, 16000), (64, 64, 8000)])
def test_mel_filters(filters, length, rate):
    model = returning_all(
        "float low, float high",
        "weights = MelWeightMatrix(filters, length, rate, low, high)",
        filters=np.int64(filters),
        length=np.int64(length),
        rate=np.int64(rate),
    )
    calls = [tuple(np.array(x, np.float32) for x in pair) for pair in ((0, rate / 2), (125, 3800))]
    compiled = assert_matches_runtime(model, *calls)
    with pytest.raises(rnnexport.InputError, match="outside the spectrum"):
        compiled(calls[0][0], np.array(rate, np.float32))


def test_short_time_fourier_transforms():
    model = returning_all(
        "float[B, T, 1] real, float[B, T] bare",
        """
        windowed = STFT(real, step, window)
        odd = STFT(real, step, "", odd_length)
        two_sided = STFT<onesided = 0>(real, step, "", length)
        from_torch = STFT(bare, step, window, length)
        """,
        step=np.int64(3),
        length=np.int64(8),
        odd_length=np.int64(7),
        window=floats(8),
    )
    calls = [(floats(b, t, 1), floats(b, t)) for b, t in ((1, 8), (3, 30))]
    assert_matches_runtime(model, *calls)


def test_short_time_fourier_transform_of_a_complex_signal():
    """ONNX Runtime misreads every complex frame but the first, so NumPy is the reference."""
    line = 'y = STFT<onesided = 0>(x, step, "", length)'
    model = returning_all("float[B, T, 2] x", line, step=np.int64(3), length=np.int64(8))
    x = floats(2, 30, 2)
    frames = np.lib.stride_tricks.sliding_window_view(x @ [1, 1j], 8, axis=1)[:, ::3]
    (y,) = rnnexport.compile(model)(x)
    np.testing.assert_allclose(y @ [1, 1j], np.fft.fft(frames), atol=1e-5)
