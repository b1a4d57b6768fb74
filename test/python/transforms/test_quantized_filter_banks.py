"""`quantize="int8"` leaves Fourier bases and filter banks in float, and rounds all else."""

import numpy as np
import onnx
import pytest
import torch
from torch import nn
from torch.nn import functional

import rnnexport
from rnnexport._compiler import compile_mlir

pytestmark = pytest.mark.filterwarnings("ignore")

FRAME, BINS, BANDS = 256, 129, 40
TIME = np.arange(FRAME)
ANGLES = 2 * np.pi / FRAME * np.outer(range(BINS), TIME)
EDGES = 700 * (10 ** (np.linspace(0, 2840, BANDS + 2)[:, None] / 2595) - 1) / 16000
LOW, CENTRE, HIGH = EDGES[:-2], EDGES[1:-1], EDGES[2:]
FREQUENCY = np.linspace(0, 0.5, BINS)
MEL = np.minimum((FREQUENCY - LOW) / (CENTRE - LOW), (HIGH - FREQUENCY) / (HIGH - CENTRE)).clip(0)


def bases(rng):
    real, imaginary = np.cos(ANGLES) * np.hanning(FRAME), -np.sin(ANGLES) * np.hanning(FRAME)
    centred, width = TIME - FRAME / 2 + 0.5, 0.01 + 0.7 * CENTRE
    band = np.arange(16)[:, None]
    phase = (2 * band + 1) * np.pi / 32 * centred + (-1) ** band * np.pi / 4
    return {
        "real": np.cos(ANGLES),
        "stacked": np.vstack([real, imaginary]),
        "interleaved": np.stack([real, imaginary], 1).reshape(-1, FRAME),
        "complex": np.block([[real, -imaginary], [imaginary, real]]),
        "any window": np.sin(ANGLES) * rng.random(FRAME),
        "any gains": real * rng.random((BINS, 1)),
        "inverse": np.linalg.pinv(np.vstack([np.cos(ANGLES), np.sin(ANGLES)])),
        "truncated": real[:20],
        "padded": np.pad(real, ((0, 127), (300, 300))),
        "bfloat16": torch.tensor(real).bfloat16().float().numpy(),
        "dct": np.cos(np.pi / 80 * np.outer(range(80), np.arange(80) + 0.5)),
        "mel": MEL,
        "inverse mel": np.linalg.pinv(MEL),
        "rectangular": (FREQUENCY >= LOW) * (FREQUENCY < CENTRE) / (CENTRE - LOW),
        "rounded exponential": (1 + (6 * (FREQUENCY - CENTRE) / width) ** 2) ** -2,
        "sinc": HIGH * np.sinc(2 * HIGH * centred) - LOW * np.sinc(2 * LOW * centred),
        "gammatone": (TIME * width) ** 3
        * np.exp(-TIME * width)
        * np.cos(2 * np.pi * CENTRE * TIME),
        "pqmf": np.sinc(centred / 30) * np.kaiser(FRAME, 9) * np.cos(phase),
    }


def learned(rng):
    normal = rng.normal(size=(96, 128))
    return {
        "normal": normal,
        "positive": rng.random(normal.shape),
        "signs": np.sign(normal),
        "low rank": np.outer(normal[:, 0], normal[0]),
        "triangular": np.tril(normal),
        "outlier": normal * np.where(np.arange(128) == 5, 200, 1),
        "dead rows": normal * (rng.random((96, 1)) < 0.3),
        "pruned": normal * (np.abs(normal) > 1.6),
        "pruned to 1%": normal * (np.abs(normal) > 2.6),
        "pruned in blocks": normal * np.kron(rng.random((24, 32)) < 0.1, np.ones((4, 4))),
    }


def rounded_names(matrices):
    """Those whose product with random rows has more than float32's error."""
    arrays = {
        f"{name}{suffix}": np.ascontiguousarray(each, np.float32)
        for name, matrix in matrices.items()
        for suffix, each in (("", matrix), (", transposed", matrix.T))
    }
    parameters, lines, results = [], [], []
    for k, array in enumerate(arrays.values()):
        depth, columns = array.shape
        x, w, y = (f"tensor<{a}x{b}xf32>" for a, b in ((1, depth), array.shape, (1, columns)))
        parameters.append(f"%x{k}: {x}")
        lines.append(f'%w{k} = arith.constant dense<"0x{array.tobytes().hex()}"> : {w}')
        lines.append(f"%y{k} = rnnx.matmul %x{k}, %w{k} : ({x}, {w}) -> {y}")
        results.append(y)
    names, kinds = ", ".join(f"%y{k}" for k in range(len(results))), ", ".join(results)
    head = f"func.func @f({', '.join(parameters)}) -> ({kinds}) {{"
    text = "\n".join([head, *lines, f"return {names} : {kinds} }}"])
    rng = np.random.default_rng(1)
    rows = [rng.normal(size=(1, len(array))).astype(np.float32) for array in arrays.values()]
    got = compile_mlir(text, {}, quantize="int8")(*rows)
    exact = [x.astype(float) @ array for x, array in zip(rows, arrays.values(), strict=True)]
    return [
        name
        for name, ours, want in zip(arrays, got, exact, strict=True)
        if np.abs(ours - want).max() > 2e-6 * np.abs(want).max()
    ]


def test_bases_and_banks_stay_float():
    assert rounded_names(bases(np.random.default_rng(0))) == []


def test_other_weights_are_rounded():
    matrices = learned(np.random.default_rng(0))
    assert len(rounded_names(matrices)) == 2 * len(matrices)


class Spellings(nn.Module):
    def __init__(self):
        super().__init__()
        basis = torch.tensor(np.cos(ANGLES), dtype=torch.float32)
        self.register_buffer("basis", basis)
        self.register_buffer("window", torch.hann_window(FRAME))
        self.linear = nn.Linear(FRAME, BINS)
        self.linear.weight.data = basis.flip(1)
        self.mel = nn.Parameter(torch.tensor(MEL, dtype=torch.float32))

    def forward(self, x):
        spectra = self.linear(x) * 3
        angles = torch.outer(torch.arange(FRAME) + 0.5, torch.arange(32.0)) * (torch.pi / FRAME)
        return (
            spectra,
            (self.basis * self.window) @ x.T,
            x @ angles.cos(),
            x @ self.basis[torch.arange(1, BINS, 2)].T,
            torch.einsum("tf,mf->mt", spectra.square(), self.mel),
            functional.conv1d(x.T[None], self.basis[:, :, None]),
            functional.conv1d(x.T[None, :64], self.basis.reshape(BINS, 4, 64).mT, stride=2),
            functional.conv_transpose1d(spectra.T[None], self.basis[:, None], stride=64),
        )


def test_however_the_product_is_written():
    torch.manual_seed(0)
    model, x = Spellings().eval(), torch.randn(9, FRAME)
    compiled = rnnexport.compile(model, (x,), quantize="int8")
    for got, want in zip(compiled(x), model(x), strict=True):
        torch.testing.assert_close(got, want, rtol=0, atol=2e-5 * want.abs().max().item())


def test_onnx_initializer():
    model = onnx.parser.parse_model(
        """<ir_version: 9, opset_import: ["": 18]>
        g (float[T, 129] power) => (float[T, 40] y) { y = Gemm<transB = 1>(power, bank) }"""
    )
    model.graph.initializer.append(onnx.numpy_helper.from_array(MEL.astype(np.float32), "bank"))
    power = np.logspace(3, -6, BINS, dtype=np.float32)[None]
    (got,) = rnnexport.compile(model, quantize="int8")(power)
    np.testing.assert_allclose(got, power @ MEL.T, rtol=1e-5)
