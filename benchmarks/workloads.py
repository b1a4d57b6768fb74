"""The models that the benchmark times, and the sizes at which it calls them."""

import importlib.util
import io
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import offline
import onnx
import streams
import torch
from counting import product_flops
from torch import Tensor, nn

Arrays = dict[str, np.ndarray]


@dataclass(frozen=True)
class Model:
    """One model in the forms that the engines take, with the inputs to time it on."""

    inputs: Arrays
    # The dynamic axes of each input. Our library is compiled for all their sizes.
    axes: tuple[dict[int, str] | None, ...]
    module: nn.Module | None = None
    onnx: bytes | None = None
    # Whether we compile the ONNX file rather than the module.
    from_onnx: bool = False
    # The same computation as a built-in layer, compiled by us, to compare with.
    builtin: nn.Module | None = None
    flops: int | None = None
    # Our option. Under "int8", each peer quantizes the model in its own way too.
    quantize: str | None = None
    # Whether the ONNX file is quantized already, so that every engine runs the same integers.
    is_int8_file: bool = False
    # A copy with caches. With one, we compile the module as a stream, and `inputs` is one frame.
    by_hand: nn.Module | None = None


@dataclass(frozen=True)
class Workload:
    name: str
    build: Callable[[], Model]


TIME_AND_BATCH = {0: "T", 1: "B"}


def to_onnx(module: nn.Module, inputs: Arrays) -> bytes:
    """The peers get static sizes, at which they are fastest."""
    file: Any = io.BytesIO()
    arguments = tuple(map(torch.from_numpy, inputs.values()))
    torch.onnx.export(module, arguments, file, dynamo=False, input_names=list(inputs))
    return bytes(file.getvalue())


def quantize_onnx(file: bytes, calibration: Arrays | None = None) -> bytes:
    """With 7-bit weights, which are as fast as 8-bit ones and cannot saturate on AVX2.

    The activations get fixed scales if there are inputs to calibrate them on.
    """
    from onnxruntime import quantization

    source = onnx.load_from_string(file)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "int8.onnx")
        if calibration is None:
            quantization.quantize_dynamic(source, path, reduce_range=True)
        else:
            reader = SimpleNamespace(get_next=partial(next, iter([calibration]), None))
            unsigned = quantization.QuantType.QUInt8
            quantization.quantize_static(
                source, path, reader, activation_type=unsigned, per_channel=True, reduce_range=True
            )
        return path.read_bytes()


def flops_of(module: nn.Module, inputs: Arrays) -> int:
    return product_flops(module, [torch.from_numpy(array) for array in inputs.values()])


def layer(
    kind: str,
    width: int,
    hidden: int,
    steps: int,
    batch: int = 1,
    layers: int = 1,
    bidirectional: bool = False,
) -> Workload:
    def build() -> Model:
        module = getattr(nn, kind)(width, hidden, layers, bidirectional=bidirectional).eval()
        inputs = {"x": torch.randn(steps, batch, width).numpy()}
        flops = flops_of(module, inputs)
        return Model(inputs, (TIME_AND_BATCH,), module, to_onnx(module, inputs), flops=flops)

    stack = f"{layers}x" * (layers > 1) + "Bi" * bidirectional
    return Workload(f"{stack}{kind} {width}→{hidden} T={steps} B={batch}", build)


def step_with_state(hidden: int, batch: int) -> Workload:
    def build() -> Model:
        module = nn.GRU(hidden, hidden).eval()
        inputs = {name: torch.randn(1, batch, hidden).numpy() for name in ("x", "h")}
        flops = flops_of(module, inputs)
        return Model(
            inputs, (TIME_AND_BATCH, {1: "B"}), module, to_onnx(module, inputs), flops=flops
        )

    return Workload(f"GRU {hidden}→{hidden} T=1 B={batch}, given state", build)


def quantized(workload: Workload, quantize: str) -> Workload:
    def build() -> Model:
        model = workload.build()
        # Integer products have another peak.
        return replace(model, quantize=quantize, flops=None if quantize == "int8" else model.flops)

    return Workload(f"{workload.name}, {quantize}", build)


def whole(name: str, make: Callable[[], nn.Module], shape: tuple[int, ...], axis: int) -> Workload:
    """We compile the module, for any length along `axis`."""

    def build() -> Model:
        module, inputs = make().eval(), {"x": torch.randn(shape).numpy()}
        flops = flops_of(module, inputs)
        return Model(inputs, ({axis: "T"},), module, to_onnx(module, inputs), flops=flops)

    return Workload(name, build)


def int8_file(workload: Workload, is_calibrated: bool = False) -> Workload:
    def build() -> Model:
        model = workload.build()
        assert model.onnx
        file = quantize_onnx(model.onnx, model.inputs if is_calibrated else None)
        return Model(model.inputs, (None,), onnx=file, from_onnx=True, is_int8_file=True)

    return Workload(f"{workload.name}, {'QDQ' if is_calibrated else 'dynamic'} int8 file", build)


def silero_vad() -> Model:
    package = importlib.util.find_spec("silero_vad")
    assert package and package.origin, "the silero-vad package is not installed"
    inputs = {
        "input": (0.1 * torch.randn(1, 576)).numpy(),
        "sr": np.array(16000),
        "state": np.zeros((2, 1, 128), np.float32),
    }
    # Of the published files, ONNX Runtime is fastest on this one, and OpenVINO reads no other.
    file = Path(package.origin).parent / "data" / "silero_vad_op18_ifless.onnx"
    return Model(inputs, (None, None, None), onnx=file.read_bytes(), from_onnx=True)


class Denoiser(nn.Module):
    """One frame through convolutions over frequency, and a GRU over time in each band."""

    def __init__(self) -> None:
        super().__init__()
        self.encoder = nn.Sequential(
            nn.Conv1d(3, 16, 5, stride=2, padding=2),
            nn.BatchNorm1d(16),
            nn.PReLU(),
            nn.Conv1d(16, 16, 3, stride=2, padding=1, groups=16),
            nn.Conv1d(16, 16, 1),
            nn.BatchNorm1d(16),
            nn.PReLU(),
        )
        self.across = nn.GRU(16, 8, batch_first=True, bidirectional=True)
        self.norm = nn.LayerNorm(16)
        self.along = nn.GRU(16, 16)
        self.decoder = nn.ConvTranspose1d(16, 2, 5, stride=4, padding=2)

    def forward(self, frame: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        bands = self.encoder(frame).transpose(1, 2)
        bands = bands + self.norm(self.across(bands)[0])
        smooth, state = self.along(bands, state)
        return self.decoder((bands + smooth).transpose(1, 2)).tanh(), state


class KeywordSpotter(nn.Module):
    """A few frames of features through a convolution and two GRU layers."""

    def __init__(self) -> None:
        super().__init__()
        self.conv = nn.Sequential(nn.Conv1d(40, 64, 3), nn.BatchNorm1d(64), nn.ReLU())
        self.gru = nn.GRU(64, 64, 2)
        self.head = nn.Sequential(nn.LayerNorm(64), nn.Linear(64, 12), nn.Softmax(-1))

    def forward(self, frame: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        hidden, state = self.gru(self.conv(frame).permute(2, 0, 1), state)
        return self.head(hidden[-1]), state


def streaming(kind: type[nn.Module], frame: tuple[int, ...], state: tuple[int, ...]) -> Model:
    module = kind().eval()
    inputs = {"frame": torch.randn(frame).numpy(), "state": torch.randn(state).numpy()}
    return Model(inputs, (None, None), module, to_onnx(module, inputs), from_onnx=True)


class LoopLstm(nn.Module):
    """An LSTM as people write one by hand."""

    def __init__(self, trained: Any) -> None:
        super().__init__()
        self.hidden: int = trained.hidden_size
        self.from_input = nn.Linear(trained.input_size, 4 * self.hidden)
        self.from_state = nn.Linear(self.hidden, 4 * self.hidden)
        self.from_input.weight, self.from_input.bias = trained.weight_ih_l0, trained.bias_ih_l0
        self.from_state.weight, self.from_state.bias = trained.weight_hh_l0, trained.bias_hh_l0

    def step(self, x: Tensor, h: Tensor, c: Tensor) -> tuple[Tensor, Tensor]:
        i, f, g, o = (self.from_input(x) + self.from_state(h)).chunk(4, 1)
        c = f.sigmoid() * c + i.sigmoid() * g.tanh()
        return o.sigmoid() * c.tanh(), c

    def forward(self, x: Tensor) -> Tensor:
        h, c = x.new_zeros(x.size(1), self.hidden), x.new_zeros(x.size(1), self.hidden)
        outputs = []
        for t in range(x.size(0)):
            h, c = self.step(x[t], h, c)
            outputs.append(h)
        return torch.stack(outputs)


class ScanLstm(LoopLstm):
    def forward(self, x: Tensor) -> Tensor:
        from torch._higher_order_ops.scan import scan

        def advance(state: Any, row: Tensor) -> Any:
            h, c = self.step(row, *state)
            return (h, c), h.clone()

        start = x.new_zeros(x.size(1), self.hidden), x.new_zeros(x.size(1), self.hidden)
        outputs: Tensor = scan(advance, start, x)[1]
        return outputs


def hand_written(kind: type[LoopLstm], width: int, hidden: int, batch: int) -> Workload:
    def build() -> Model:
        builtin = nn.LSTM(width, hidden).eval()
        inputs = {"x": torch.randn(100, batch, width).numpy()}
        flops = flops_of(builtin, inputs)
        return Model(inputs, (TIME_AND_BATCH,), kind(builtin).eval(), builtin=builtin, flops=flops)

    return Workload(f"{kind.__name__} {width}→{hidden} T=100 B={batch}", build)


class Function(nn.Module):
    def __init__(self, function: Callable[[Tensor], Tensor]) -> None:
        super().__init__()
        self.function = function

    def forward(self, x: Tensor) -> Tensor:
        return self.function(x)


def signal(
    name: str, function: Callable[[Tensor], Tensor], x: Callable[[], Tensor], axis: int = 0
) -> Workload:
    """Against PyTorch alone, for any size along `axis`."""
    return Workload(
        name, lambda: Model({"x": x().numpy()}, ({axis: "T"},), Function(function).eval())
    )


def real_transform(length: int, frames: int) -> Workload:
    return signal(f"rfft {length} T={frames}", torch.fft.rfft, partial(torch.randn, frames, length))


WINDOW = torch.hann_window(512)


def magnitudes(wave: Tensor) -> Tensor:
    return torch.stft(wave, 512, 128, window=WINDOW, return_complex=True).abs().mT


def there_and_back(wave: Tensor) -> Tensor:
    spectrum = torch.stft(wave, 512, 128, window=WINDOW, return_complex=True)
    return torch.istft(spectrum * spectrum.abs().tanh(), 512, 128, window=WINDOW)


def live(
    name: str,
    make: Callable[[], nn.Module],
    rewrite: Callable[[Any], nn.Module],
    frame: tuple[int, ...],
    axis: int,
) -> Workload:
    def build() -> Model:
        module, inputs = make().eval(), {"x": torch.randn(frame).numpy()}
        return Model(inputs, ({axis: "T"},), module, by_hand=rewrite(module).eval())

    return Workload(name, build)


TEXT_READER = whole("Text reader", offline.TextReader, (1, 1, 32, 256), 3)
SOUND_TAGGER = whole("Sound tagger", offline.SoundTagger, (1, 1, 500, 64), 2)
TRANSCRIBER = whole("Transcriber", offline.Transcriber, (100, 1, 80), 0)

SUITES = {
    "latency": [
        layer("LSTM", 1, 32, 2048),
        layer("LSTM", 128, 128, 1),
        layer("GRU", 64, 96, 100),
        layer("LSTM", 64, 64, 100),
        layer("LSTM", 100, 128, 50, bidirectional=True),
        layer("LSTM", 256, 256, 100),
        layer("GRU", 256, 256, 100),
        layer("LSTM", 1024, 1024, 50),
    ],
    "batch": [
        layer("GRU", 40, 64, 100, batch=4, layers=2),
        layer("LSTM", 256, 256, 100, batch=10),
        layer("GRU", 256, 256, 50, batch=32),
        layer("LSTM", 256, 256, 32, batch=16, layers=2, bidirectional=True),
        layer("LSTM", 512, 512, 25, batch=64),
    ],
    "sizes": [
        layer("LSTM", 8, 8, 200),
        layer("GRU", 13, 21, 200, batch=3),
        layer("RNN", 50, 75, 100, batch=2),
        layer("LSTM", 77, 129, 50, batch=7),
        layer("GRU", 80, 200, 50, batch=5, layers=3),
        layer("LSTM", 320, 320, 1, batch=8, layers=2),
        step_with_state(128, 1),
        step_with_state(512, 1),
        layer("LSTM", 640, 640, 20, batch=2),
        layer("GRU", 1024, 1024, 10, batch=4),
    ],
    "streaming": [
        Workload("Silero VAD", silero_vad),
        Workload("Denoiser", partial(streaming, Denoiser, (1, 3, 129), (1, 33, 16))),
        Workload("Keyword spotter", partial(streaming, KeywordSpotter, (1, 40, 4), (2, 1, 64))),
    ],
    "streams": [
        live(
            "Dilated stack and LSTM",
            streams.DilatedStack,
            streams.DilatedStackByHand,
            (1, 32, 1),
            2,
        ),
        live(
            "Encoder and decoder",
            streams.EncoderDecoder,
            streams.EncoderDecoderByHand,
            (1, 2, 1, 127),
            2,
        ),
        live("STFT mask", streams.SpectralMask, streams.SpectralMaskByHand, (1, 128), 1),
    ],
    "offline": [
        TEXT_READER,
        SOUND_TAGGER,
        whole("Codec encoder", offline.codec_encoder, (1, 1, 8000), 2),
        whole("Codec decoder", offline.codec_decoder, (1, 128, 25), 2),
        whole("Separable enhancer", offline.Enhancer, (1, 2, 125, 129), 2),
        whole("Learned filters", offline.LearnedFilters, (1, 1, 32000), 2),
        whole("Dilated stack", offline.dilated_stack, (1, 8, 2000), 2),
        int8_file(TRANSCRIBER),
        int8_file(TEXT_READER),
        int8_file(SOUND_TAGGER, is_calibrated=True),
    ],
    "spectra": [
        *(real_transform(512, frames) for frames in (1, 100, 1000)),
        *(real_transform(length, 100) for length in (320, 400, 480, 960, 4096, 1022)),
        signal("irfft 512 T=100", torch.fft.irfft, lambda: torch.fft.rfft(torch.randn(100, 512))),
        *(
            signal(f"rfft {n} T=8, dynamic length", torch.fft.rfft, partial(torch.randn, 8, n), 1)
            for n in (16384, 15838, 16000)
        ),
        signal("Magnitudes of an STFT, 5 s", magnitudes, partial(torch.randn, 80000)),
        signal("STFT, mask and inverse, 5 s", there_and_back, partial(torch.randn, 80000)),
    ],
    "cells": [
        hand_written(kind, *sizes)
        for kind in (LoopLstm, ScanLstm)
        for sizes in ((8, 32, 1), (128, 128, 1), (256, 256, 8))
    ],
    "int8": [
        quantized(layer(kind, hidden, hidden, steps, batch), "int8")
        for batch in (1, 16)
        for kind, hidden, steps in (("LSTM", 256, 100), ("GRU", 512, 50), ("LSTM", 1024, 25))
    ],
    "float16": [
        quantized(workload, "float16")
        for workload in (
            layer("LSTM", 256, 256, 100),
            layer("LSTM", 1024, 1024, 25),
            step_with_state(512, 1),
            layer("GRU", 512, 512, 50, batch=16),
        )
    ],
}
