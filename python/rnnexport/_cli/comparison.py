"""Compares a compiled model with its source, at several sizes."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from rnnexport._cli import calls
from rnnexport._cli.frameworks import Compiled, Engine, gist
from rnnexport._cli.inputs import Array, random_array
from rnnexport._cli.progress import stage
from rnnexport._errors import Error, InputError
from rnnexport._runtime import Signature

Shapes = tuple[tuple[int, ...], ...]
Place = tuple[int, int]
"""An input and one of its axes."""

_CALLS_WITH_STATE = 3
_TOLERANCES = {"float16": 1e-2, "bfloat16": 5e-2}
_TOLERANCE = 1e-4


@dataclass
class Deviation:
    """The worst that was seen of one output."""

    error: float = 0.0
    sizes: str = ""
    passed: bool = True


@dataclass
class Comparison:
    ours: Compiled
    theirs: Engine
    tolerance: float | None
    deviations: dict[str, Deviation] = field(default_factory=dict)
    lines: list[str] = field(default_factory=list)
    compared: int = 0

    @property
    def passed(self) -> bool:
        return all(deviation.passed for deviation in self.deviations.values())

    def run(self, examples: Sequence[Array]) -> None:
        """Tries the examples themselves, which both sides must accept, then other sizes."""
        signature, random = self.ours.model.signature, np.random.default_rng(1)
        if refusal := self._try([examples] * self._calls):
            raise Error(f"cannot compare on {self._describe(examples)}: {refusal}")
        for shapes in _other_shapes(signature, examples):
            self._try(
                [
                    [_like(array, s, random) for array, s in zip(examples, shapes, strict=True)]
                    for _ in range(self._calls)
                ]
            )

    def __str__(self) -> str:
        width = max(map(len, self.deviations), default=0)
        worst = [
            f"  {name:{width}}  {deviation.error:8.1e}  {'ok' if deviation.passed else 'TOO LARGE'}"
            + f"  at {deviation.sizes}" * bool(deviation.sizes)
            for name, deviation in self.deviations.items()
        ]
        verdict = "agrees with" if self.passed else "DIFFERS from"
        sizes = f"{self.compared} size{'s' * (self.compared > 1)}"
        summary = f"The model {verdict} {self.theirs.name}, over {sizes}."
        return "\n".join([*self.lines, "Worst absolute error:", *worst, summary])

    @property
    def _calls(self) -> int:
        return _CALLS_WITH_STATE if self.ours.model.signature.state else 1

    def _describe(self, arrays: Sequence[Array]) -> str:
        specs = self.ours.model.signature.inputs
        pairs = zip(specs, arrays, strict=True)
        return " ".join(f"{spec.name}{list(array.shape)}" for spec, array in pairs) or "no inputs"

    def _stream(self, engine: Engine, stream: Sequence[Sequence[Array]]) -> list[dict[str, Array]]:
        engine.reset()
        bound = map(engine.bind, stream)
        return [calls.outputs(self.ours.model, call(), inputs) for call, inputs in bound]

    def _try(self, stream: Sequence[Sequence[Array]]) -> str | None:
        """Returns why the calls could not be compared, if so."""
        sizes, refusal = self._describe(stream[0]), None
        with stage(f"comparing {sizes}"):
            try:
                wanted = self._stream(self.theirs, stream)
            except Exception as error:
                refusal = f"{self.theirs.name} refuses it: {gist(error)}"
            else:
                try:
                    found = self._stream(self.ours, stream)
                except InputError as error:
                    refusal = f"the compiled model refuses it: {error.message}"
                else:
                    for got, want in zip(found, wanted, strict=True):
                        self._record(got, want, sizes)
        self.compared += refusal is None
        self.lines.append(
            f"compared {sizes}" if refusal is None else f"skipped  {sizes}: {refusal}"
        )
        return refusal

    def _record(self, got: dict[str, Array], want: dict[str, Array], sizes: str) -> None:
        for name in want:
            error, passed = measure(got[name], want[name], self.tolerance)
            deviation = self.deviations.setdefault(name, Deviation())
            deviation.passed &= passed
            if error > deviation.error:
                deviation.error, deviation.sizes = error, sizes


def measure(got: Array, want: Array, tolerance: float | None) -> tuple[float, bool]:
    """The largest absolute error, and whether all are allowed. A wrong shape or NaN is infinite."""
    if (got.shape, got.dtype) != (want.shape, want.dtype):
        return np.inf, False
    if tolerance is None:
        tolerance = _TOLERANCES.get(want.dtype.name, _TOLERANCE)
    ours, theirs = got.astype(np.float64), want.astype(np.float64)
    same = (got == want) | (np.isnan(ours) & np.isnan(theirs))
    with np.errstate(invalid="ignore"):
        errors = np.nan_to_num(np.where(same, 0, abs(ours - theirs)), nan=np.inf, posinf=np.inf)
        close = np.isfinite(errors) & (errors <= tolerance * (1 + abs(theirs)))
    allowed = same if want.dtype.kind in "biu" else same | close
    return float(errors.max(initial=0)), bool(allowed.all())


def _other_shapes(signature: Signature, examples: Sequence[Array]) -> Iterator[Shapes]:
    given = tuple(array.shape for array in examples)
    groups = _axes_that_vary_together(signature, given)
    seen = {given}
    for resize in (lambda size: 1, lambda size: size + 1, lambda size: 2 * size + 15):
        for group in groups:
            shapes = tuple(
                tuple(resize(size) if (i, axis) in group else size for axis, size in enumerate(s))
                for i, s in enumerate(given)
            )
            if shapes not in seen:
                seen.add(shapes)
                yield shapes


def _axes_that_vary_together(signature: Signature, shapes: Shapes) -> list[set[Place]]:
    """A model may tie axes without naming them, so those of one size are also tried as a group."""
    groups: dict[Hashable, set[Place]] = {}
    for i, spec in enumerate(signature.inputs):
        for axis, label in enumerate(spec.shape):
            if not isinstance(label, int):
                for key in (label or (i, axis), shapes[i][axis], None):
                    groups.setdefault(key, set()).add((i, axis))
    return list(groups.values())


def _like(example: Array, shape: tuple[int, ...], random: np.random.Generator) -> Array:
    """Draws from the example's own elements, which keeps indices and ranges valid."""
    if example.dtype.kind not in "biu" and not example.any() and shape:
        return random_array(shape, example.dtype, random)
    if shape == example.shape:
        return example
    return random.choice(example.ravel(), shape) if example.size else np.zeros(shape, example.dtype)
