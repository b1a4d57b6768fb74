import numpy as np
import pytest
import torch
from operator_harness import check

import rnnexport

pytestmark = pytest.mark.usefixtures("each_target")


def along_one_axis(a, v):
    x = v("B", 12)
    z = a.complex(x, v("B", 12))
    yield (
        a.fft_fft(z),
        a.fft_ifft(z, 9, 1, "ortho"),
        a.fft_fft(x, 15),
        a.fft_ifft(x, None, 1, "forward"),
    )
    yield a.fft_rfft(x), a.fft_rfft(x, 7), a.fft_irfft(z), a.fft_irfft(z, 9), a.fft_irfft(x, 30)
    yield a.fft_hfft(z), a.fft_ihfft(x), a.fft_rfft(x, 1), a.fft_irfft(z, 1), a.fft_irfft(z, 2)
    yield a.fft_rfft(v(4, dtype=torch.int64)), a.fft_fft(v(6, 2, dtype=torch.float64), None, 0)


def along_several_axes(a, v):
    x = v("B", 4, 6)
    z = a.complex(x, v("B", 4, 6))
    yield (
        a.fft_fft2(x),
        a.fft_ifftn(z, [3, -1]),
        a.fft_rfft2(x),
        a.fft_irfft2(z, None, [-2, -1], "ortho"),
    )
    yield a.fft_irfftn(z, [5, 4], [2, 1]), a.fft_hfft2(z), a.fft_ihfftn(x, None, [1, 2])
    yield a._fft_r2c(x, [1], 1, False), a._fft_c2c(z, [2, 1], 2, False), a._fft_c2r(z, [2], 0, 11)


def of_dynamic_length(a, v):
    x = v("T", "B")
    yield a.fft_irfft(a.fft_rfft(x, 2 * v.T, 0), v.T, 0), a.fft_fft(x, None, 0)
    yield a.fft_fftshift(x), a.fft_ifftshift(x, [0]), a.fft_fftfreq(v.T, 0.5), a.fft_rfftfreq(v.T)


def windows(a, v):
    for name in ("hann", "hamming", "blackman", "bartlett"):
        window = getattr(a, f"{name}_window")
        yield (
            window(8),
            window.periodic(7, False),
            window(1),
            window(0),
            window(a.size.int(v("T"), 0)),
        )
    yield a.hamming_window.periodic_alpha_beta(6, True, 0.6, 0.3)
    yield a.kaiser_window(v.T), a.kaiser_window.beta(6, False, 0.0), a.kaiser_window(1)


def short_time(a, v):
    x, window = a.flatten.using_ints(v("B", "T", 5), 1), v(12, low=0.5, high=1)
    yield a.stft(x, 12, 4, None, window, False, None, True)
    yield a.stft(x, 16, 5, 12, window, True, False, False)
    yield a.stft(a.select.int(x, 0, 0), 15, None, 10, None, False, None, True, True)
    yield a.stft.center(x, 12, 6, None, window, True, "reflect", False, None, True)
    yield a.stft(a.complex(x, a.neg(x)), 12, 3, None, window)


def inverse_short_time(a, v):
    z, window = a.complex(v("B", 7, "T"), v("B", 7, "T")), v(12, low=0.5, high=1)
    yield a.istft(z, 12, 4, None, window), a.istft(z, 12, 5, None, window, False, True)
    yield a.istft(z, 13, 3, 12, window, True, False, True, 2 * v.T), a.istft(z, 12, None, 8)
    yield a.istft(z, 12, 2, None, window, True, False, None, 4 * v.T)
    yield a.istft(a.select.int(z, 0, 0), 7, 3, None, None, True, False, False, None, True)
    yield a.istft(a.complex(v(21, "T"), v(21, "T")), 40, 2), a.istft(z, 7, 2)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    "suite",
    [
        along_one_axis,
        along_several_axes,
        of_dynamic_length,
        windows,
        short_time,
        inverse_short_time,
    ],
)
def test_matches_pytorch(suite):
    check(suite)


@pytest.mark.parametrize("suite", [along_one_axis, of_dynamic_length])
def test_transforms_of_constants(suite):
    check(suite, "constant")


def all_forms(x, z):
    return torch.fft.rfft(x), torch.fft.fft(z), torch.fft.irfft(z, x.shape[-1])


def assert_within_rounding(compiled, rows, length, dtype):
    x = torch.randn(rows, length, dtype=dtype)
    z = torch.complex(x.flip(1), torch.randn_like(x))
    wide = x.double().numpy(), z.cdouble().numpy()
    wanted = np.fft.rfft(wide[0]), np.fft.fft(wide[1]), np.fft.irfft(wide[1], length)
    for got, want in zip(results := compiled(x, z), wanted, strict=True):
        error = np.linalg.norm(got.numpy() - want) / np.linalg.norm(want)
        assert error < 6 * torch.finfo(dtype).eps, f"at length {length}"
    real_bins = results[0][:, [0, -1] if length % 2 == 0 else [0]]
    assert not real_bins.imag.any() and not real_bins.imag.signbit().any()


@pytest.mark.parametrize(
    ("length", "dtype"),
    [
        *((n, torch.float32) for n in (320, 400, 480, 512, 960, 4096, 441, 74, 2 * 17 * 7)),
        (400, torch.float64),
    ],
)
def test_fixed_lengths_against_float64(length, dtype):
    x = torch.zeros(2, length, dtype=dtype)
    axes = ({0: "B"},) * 2
    compiled = rnnexport.compile(all_forms, (x, x + 0j), dynamic_shapes=axes, verify=False)
    for rows in (1, 3):
        assert_within_rounding(compiled, rows, length, dtype)


def test_one_library_takes_every_length():
    x = torch.zeros(2, 10)
    compiled = rnnexport.compile(all_forms, (x, x + 0j), verify=False)
    for length in (*range(1, 20), 64, 257, 1000, 4099):
        assert_within_rounding(compiled, 2, length, torch.float32)
    with pytest.raises(rnnexport.InputError, match="1 point or more"):
        compiled(x[:, :0], x[:, :0] + 0j)
