"""Measures how fast this machine can multiply and add."""

from __future__ import annotations

import functools
import time

import numpy as np

from rnnexport._compiler import compile_mlir
from rnnexport._runtime import CompiledModel

# Enough sums to hide the latency, and few enough for 16 registers.
_SUMS = 12
# A trip is long enough that counting it costs nothing.
_STEPS_PER_TRIP, _TRIPS = 16, 4000
_WIDTHS = (4, 8, 16)


def _loop(lanes: int) -> str:
    """It leaves its total in `%total{lanes}`."""
    vector, sums = f"vector<{lanes}xf32>", range(_SUMS)
    types = ", ".join([vector] * _SUMS)
    steps = "\n".join(
        f"%s{step + 1}_{n} = vector.fma %factor, %factor, %s{step}_{n} : {vector}"
        for step in range(_STEPS_PER_TRIP)
        for n in sums
    )
    starts = "\n".join(f"%start{n} = arith.constant dense<{n}.0> : {vector}" for n in sums)
    totals = "\n".join(
        f"%t{n + 1} = vector.reduction <add>, %sums#{n}, %t{n} : {vector} into f32" for n in sums
    )
    return f"""
      %lanes{lanes} = arith.constant {lanes}.0 : f32
      %chosen{lanes} = arith.cmpf oeq, %t0, %lanes{lanes} : f32
      %total{lanes} = scf.if %chosen{lanes} -> f32 {{
        %factor = vector.broadcast %other : f32 to {vector}
        {starts}
        %sums:{_SUMS} = scf.for %i = %zero to %trips step %one
            iter_args({", ".join(f"%s0_{n} = %start{n}" for n in sums)}) -> ({types}) {{
          {steps}
          scf.yield {", ".join(f"%s{_STEPS_PER_TRIP}_{n}" for n in sums)} : {types}
        }}
        {totals}
        scf.yield %t{_SUMS} : f32
      }} else {{
        scf.yield %t0 : f32
      }}"""


def _program() -> str:
    totals = ", ".join(f"%total{lanes}" for lanes in _WIDTHS)
    result = f"tensor<{len(_WIDTHS)}xf32>"
    # The input contract takes vectors only from a module that vouches for itself.
    return f"""
    module attributes {{rnnexport.checked}} {{ func.func @peak(%x: tensor<2xf32>) -> {result} {{
      %zero = arith.constant 0 : index
      %one = arith.constant 1 : index
      %trips = arith.constant {_TRIPS} : index
      %t0 = tensor.extract %x[%zero] : tensor<2xf32>
      %other = tensor.extract %x[%one] : tensor<2xf32>
      {"".join(map(_loop, _WIDTHS))}
      %result = tensor.from_elements {totals} : {result}
      return %result : {result}
    }} }}"""


@functools.cache
def _compiled(target: str) -> CompiledModel:
    return compile_mlir(_program(), {}, target=target, threads=1)


def peak_flops(target: str = "cpu", rounds: int = 200) -> float:
    """The float32 operations a second that one core does with the target's vectors.

    A multiply-add counts as two. Whatever disturbs a round slows it, so this is the best of many
    short ones, over the widths that vectors have.
    """
    model, best = _compiled(target), 0.0
    for lanes in _WIDTHS:
        x = np.array([lanes, 0.5], np.float32)
        for _ in range(rounds):
            start = time.perf_counter()
            model(x)
            seconds = time.perf_counter() - start
            best = max(best, 2 * lanes * _SUMS * _STEPS_PER_TRIP * _TRIPS / seconds)
    return best
