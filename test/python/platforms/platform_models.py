"""The models that every platform runs, the calls to make, and what this machine gives for them."""

import functools
import importlib.util
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import nn
from torch.utils._pytree import tree_leaves

import rnnexport

Outcome = list[np.ndarray] | str
"""A call's outputs in the order of the C interface, or the message of its failed check."""


class Call(NamedTuple):
    method: str
    """Or "flush"."""
    inputs: tuple[np.ndarray, ...] = ()
    """In the order of the C interface."""


@dataclass(frozen=True, eq=False)
class Case:
    """One stream of a model takes these calls in order. Nothing is made before it is needed."""

    name: str
    make: Callable[[], tuple[rnnexport.Program, list[Call]]]
    tolerance: float = 1e-5
    """For float32, relative to 1 + |expected|."""
    quantize: str | None = None
    constants: tuple[tuple[int, Any], ...] = ()
    """Arguments that are compiled in, which only Python passes, each with its position."""

    @functools.cached_property
    def _made(self) -> tuple[rnnexport.Program, list[Call]]:
        with torch.random.fork_rng(devices=[]), torch.no_grad():
            torch.manual_seed(0)
            return self.make()

    @property
    def calls(self) -> list[Call]:
        return self._made[1]

    @functools.cached_property
    def compiled(self) -> Callable[..., rnnexport.CompiledModel]:
        """Takes a target, and `threads`. It compiles once for each."""

        @functools.cache
        def for_target(target: str, threads: int | None = None) -> rnnexport.CompiledModel:
            options = {"target": target, "threads": threads, "quantize": self.quantize}
            return rnnexport.compile(self._made[0], **options)

        return for_target

    @functools.cached_property
    def expected(self) -> list[Outcome]:
        """The native result of each call."""
        model = self.compiled("cpu").clone()

        def outcome(call: Call) -> Outcome:
            arguments = list(call.inputs)
            for position, value in self.constants:
                arguments.insert(position, value)
            try:
                results = tree_leaves(model.methods[call.method](*arguments))
            except rnnexport.InputError as error:
                return error.message
            return [np.asarray(each) for each in results if each is not None]

        return [outcome(call) for call in self.calls]

    def check(self, outcomes: Sequence[Outcome]) -> None:
        """Compares those of another platform with the native ones."""
        for number, (got, expected) in enumerate(zip(outcomes, self.expected, strict=True)):
            place = f"{self.name}, call {number}"
            if isinstance(expected, str) or isinstance(got, str):
                assert type(got) is type(expected) and got == expected, (place, got, expected)
                continue
            for index, (ours, native) in enumerate(zip(got, expected, strict=True)):
                bound = {"float32": self.tolerance, "float64": 1e-13}.get(native.dtype.name, 0)
                np.testing.assert_allclose(
                    ours, native, bound, bound, err_msg=f"{place}, output {index}", strict=True
                )


def _random(*shape: int) -> np.ndarray:
    return torch.randn(shape).numpy()


def _silero() -> tuple[rnnexport.Program, list[Call]]:
    package = importlib.util.find_spec("silero_vad")
    assert package is not None and package.origin is not None
    times = np.arange(4 * 576).reshape(4, 1, 576) / 16000
    vowel = sum(np.sin(2 * np.pi * 140 * n * times * (1 + times)) / n for n in range(1, 12))
    frames = (0.2 * vowel + 0.01 * _random(4, 1, 576)).astype(np.float32)
    program = rnnexport.import_model(
        Path(package.origin).parent / "data" / "silero_vad_op18_ifless.onnx",
        kwargs={"input": frames[0], "sr": 16000, "state": np.zeros((2, 1, 128), np.float32)},
        dynamic_shapes=(None,) * 3,
        state={"state": "stateN"},
    )
    return program, [Call("forward", (frame,)) for frame in frames]


class _Denoiser(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.conv = nn.Conv1d(3, 10, 5, stride=2, padding=2)
        self.lstm = nn.LSTM(10, 13, batch_first=True)
        self.out = nn.Linear(13, 3)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.out(self.lstm(self.conv(x).relu().transpose(1, 2))[0])


def _streamed() -> tuple[rnnexport.Program, list[Call]]:
    program = rnnexport.import_model(
        _Denoiser().eval(), (torch.randn(1, 3, 20),), dynamic_shapes=({2: "T"},), stream="T"
    )
    first, second = ([Call("forward", (_random(1, 3, n),)) for n in chunks] for chunks in _CHUNKS)
    return program, [*first, Call("flush"), *second, Call("flush")]


_CHUNKS = (1, 0, 7, 2, 2, 13), (9,)


def _gru() -> tuple[rnnexport.Program, list[Call]]:
    example = (torch.randn(5, 1, 67),)
    program = rnnexport.import_model(nn.GRU(67, 72).eval(), example, dynamic_shapes=({0: "T"},))
    return program, [Call("forward", (_random(steps, 1, 67),)) for steps in (6, 1)]


class _Tally(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.words = nn.Embedding(11, 6)
        self.cell = nn.GRUCell(6, 7)
        self.register_buffer("hidden", torch.randn(2, 7))
        self.register_buffer("count", torch.tensor([3]))

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        self.count = self.count + 1
        self.hidden = self.cell(self.words(tokens), self.hidden)
        return self.hidden.sum(1)

    def report(self) -> tuple[torch.Tensor, torch.Tensor]:
        return self.hidden * 2, self.count * 5_000_000_000

    def fade(self, factor: torch.Tensor) -> None:
        self.hidden = self.hidden * factor


def _tally() -> tuple[rnnexport.Program, list[Call]]:
    tokens = rnnexport.Example((torch.tensor([1, 2]),), dynamic_shapes=(None,))
    factor = rnnexport.Example((torch.randn(7),), dynamic_shapes=(None,))
    program = rnnexport.import_model(
        _Tally().eval(), methods={"forward": tokens, "report": (), "fade": factor}
    )

    def add(*tokens: int) -> Call:
        return Call("forward", (np.array(tokens, np.int64),))

    # The second index would be in range if it were cut to 32 bits.
    failures = add(4, 11), Call("report"), add(2**32 + 1, 0)
    fade = Call("fade", (_random(7),))
    return program, [add(3, 10), add(0, 5), *failures, fade, add(7, 7), Call("report")]


_UNARY = (
    "acos acosh asin asinh atan atanh ceil cos cosh digamma erf erfc erfinv exp exp2 expm1 floor "
    "lgamma log log10 log1p log2 round rsqrt sigmoid sin sinh sqrt tan tanh trunc"
)
_BINARY = "atan2 copysign fmax fmin fmod hypot pow remainder"


def _every_function(x: torch.Tensor, y: torch.Tensor, n: torch.Tensor) -> tuple[torch.Tensor, ...]:
    def apply(x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
        unary = [getattr(torch, name)(x) for name in _UNARY.split()]
        return torch.stack(unary + [getattr(torch, name)(x, y) for name in _BINARY.split()])

    narrow = [x.half(), x.double().half(), x.bfloat16(), x.double().bfloat16()]
    integers = [n // 1_000_003, n % 77, n * n, (n.float() / 2).long(), (n.double() / 3).long()]
    return (
        apply(x, y),
        apply(x.double(), y.double()),
        torch.stack([each.float() for each in narrow]).double(),
        torch.stack(integers),
    )


def _math() -> tuple[rnnexport.Program, list[Call]]:
    special = np.array([0.0, -0.0, 1.0, -1.0, 2.5, np.inf, -np.inf, np.nan, 70.0], np.float32)
    calls = [
        Call("forward", (x, y, torch.randint(-(2**50), 2**50, (9,)).numpy()))
        for x, y in [
            (_random(9) / 2, _random(9)),
            (_random(9) * 6, _random(9) * 2),
            (special, np.roll(special, 2)),
        ]
    ]
    example = tuple(map(torch.from_numpy, calls[0].inputs))
    return rnnexport.import_model(_every_function, example, dynamic_shapes=(None,) * 3), calls


def _wide() -> tuple[rnnexport.Program, list[Call]]:
    layers = nn.Sequential(nn.Linear(5, 384), nn.Tanh(), nn.Linear(384, 384), nn.AvgPool1d(96))
    program = rnnexport.import_model(layers.eval(), (torch.randn(64, 5),), dynamic_shapes=(None,))
    return program, [Call("forward", (_random(64, 5),)) for _ in range(3)]


VAD = Case("vad", _silero, constants=((1, 16000),))
STREAMED = Case("streamed", _streamed)
# Processors round an int8 product's other operand to different numbers of bits.
INT8_GRU = Case("gru8", _gru, tolerance=2e-2, quantize="int8")
TALLY = Case("tally", _tally)
"""State, three methods, and a check that fails."""
MATH = Case("maths", _math)
CASES = (VAD, STREAMED, INT8_GRU, TALLY, MATH)

WIDE = Case("wide", _wide)
"""It has enough work for threads."""
