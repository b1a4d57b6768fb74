"""usage: check.py FOLDER. Runs the programs built there, and compares them with the equations."""

import itertools
import math
import operator
import random
import subprocess
import sys
from pathlib import Path

HIDDEN, GATE_LIMIT = 3, 1.5
random.seed(0)


def numbers(count):
    return [random.choice((-1, 1)) * random.randint(10, 200) / 128 for _ in range(count)]


def compress(x):
    return math.copysign(math.log1p(abs(x)), x)


def sigmoid(x):
    return 1 / (1 + math.exp(-x))


def reference(samples, w, r, b):
    h, c, outputs = [0.0] * HIDDEN, [0.0] * HIDDEN, []
    for x in map(compress, samples):
        sums = [
            weight * x + sum(u * v for u, v in zip(row, h, strict=True)) + bias
            for (weight,), row, bias in zip(w, r, b, strict=True)
        ]
        for unit in range(HIDDEN):
            i, f, g, o = (max(-GATE_LIMIT, min(GATE_LIMIT, s)) for s in sums[unit::HIDDEN])
            c[unit] = sigmoid(f) * c[unit] + sigmoid(i) * math.tanh(g)
            h[unit] = sigmoid(o) * math.tanh(c[unit])
        outputs += h
    return list(map(compress, outputs)) if len(samples) > 4 else outputs


def halve(samples):
    return [sum(samples[t : t + 3]) for t in range(0, len(samples) - 2, 2)]


def check_stream(host, sizes):
    """Each call gives all that the samples so far determine, and the flush gives the rest."""
    padded, words, wanted, given = [0, 0], [], [], 0
    for chunk in [*map(numbers, sizes), None]:
        padded += [0, 0] if chunk is None else chunk
        words += [] if chunk is None else [*map(str, chunk), "/"]
        known = halve(halve(padded))
        wanted += [*known[given:], math.inf]
        given = len(known)
    printed = subprocess.check_output([host, Path(__file__).with_name("stream.mlir"), *words])
    for got, want in zip(map(float, printed.split()), wanted, strict=True):
        assert math.isclose(got, want, abs_tol=1e-5), (sizes, got, want)


def stages_and_cell(samples):
    """What loops.mlir computes from a whole recording."""
    for decay in (0.6, -0.35):
        levels = itertools.accumulate(samples, lambda y, x, a=decay: a * y + x, initial=0.8)
        samples = halve(list(levels)[1:])
    w, b = [0.45, -0.7, 0.2], [0.12, -0.31, 0.57]
    r = [[0.3, -0.55, 0.15], [0.65, 0.1, -0.4], [-0.25, 0.5, 0.75]]
    h, outputs = [0.0] * HIDDEN, []
    for x in samples:
        h = [compress(w[i] * x + sum(map(operator.mul, r[i], h)) + b[i]) for i in range(HIDDEN)]
        outputs += h
    return outputs


def check_library(chunks, recordings):
    """One stream takes all the recordings, and no output comes later than it could."""
    words, wanted = [], []
    for sizes in recordings:
        samples = []
        for chunk in map(numbers, sizes):
            given = len(stages_and_cell(samples))
            samples += chunk
            words += [*map(str, chunk), "/"]
            wanted.append(stages_and_cell(samples)[given:])
        words.append(".")
        wanted.append([])
    lines = subprocess.check_output([chunks, *words]).splitlines()
    for line, steps in zip(lines, wanted, strict=True):
        for got, want in zip(map(float, line.split()), steps, strict=True):
            assert abs(got - want) < 1e-5, (got, want)


def main(folder):
    host = Path(folder) / "audio-host"
    check_library(Path(folder) / "chunks", [[50], [1] * 20, [4] * 9, [2], [5, 0, 3, 13, 1, 2, 8]])

    w, r = ([numbers(columns) for _ in range(4 * HIDDEN)] for columns in (1, HIDDEN))
    b = numbers(4 * HIDDEN)
    text = Path(__file__).with_name("program.mlir").read_text()
    for name, values in {"INPUT_WEIGHTS": w, "RECURRENT_WEIGHTS": r, "BIAS": b}.items():
        text = text.replace(name, str(values))
    program = Path(folder) / "program.mlir"
    program.write_text(text)
    for steps in (3, 11):
        samples = numbers(steps)
        printed = subprocess.check_output([host, program, *map(str, samples)]).split()
        for got, want in zip(map(float, printed), reference(samples, w, r, b), strict=True):
            assert abs(got - want) < 1e-5, (steps, got, want)

    for sizes in ([3], [1, 0, 3, 1, 9, 1, 1, 1, 6]):
        check_stream(host, sizes)
    refused = subprocess.run([host, program, "1", "/"], capture_output=True, text=True)
    assert refused.returncode == 1
    assert "'audio.compress' does not implement StreamableOpInterface" in refused.stderr


main(*sys.argv[1:])
