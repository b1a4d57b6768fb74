"""usage: check.py AUDIO_HOST FOLDER. Runs both programs, and compares them with the equations."""

import math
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


def main(host, folder):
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
