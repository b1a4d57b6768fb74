"""Compiles the published Silero voice activity detector, and streams audio through it.

Prints where there is speech, and the error and speed beside PyTorch.
"""

from __future__ import annotations

import argparse
import importlib.metadata
import itertools
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import soundfile
import soxr
import torch
from numpy.typing import NDArray

import rnnexport

Samples = NDArray[np.float32]

RATE, CHUNK = 16000, 512
SPEECH_STARTS_ABOVE, SPEECH_ENDS_BELOW, PAUSE_CHUNKS = 0.5, 0.35, 6
TOLERANCE = 1e-4
TIMED_CHUNKS, TIMED_ROUNDS = 200, 5
# The first three resonances of five vowels, in hertz.
VOWELS = [
    (730, 1090, 2440),
    (270, 2290, 3010),
    (530, 1840, 2480),
    (570, 840, 2410),
    (300, 870, 2240),
]


def model_file() -> Path:
    """Importing the package would need torchaudio, which its model does not."""
    package = importlib.metadata.distribution("silero-vad")
    return Path(str(package.locate_file("silero_vad/data/silero_vad.jit")))


def read_audio(path: Path) -> Samples:
    """The recording as one channel at the model's rate."""
    try:
        with path.open("rb") as file:
            samples, rate = soundfile.read(file, dtype="float32", always_2d=True)
    except OSError as error:
        sys.exit(f"cannot read {path}: {error.strerror}")
    except soundfile.LibsndfileError as error:
        sys.exit(f"cannot read {path}: {error.error_string}")
    if len(samples) == 0 or not np.isfinite(samples).all():
        sys.exit(f"{path} holds no samples, or some that are not numbers")
    mono: Samples = samples.mean(axis=1)
    return mono if rate == RATE else np.asarray(soxr.resample(mono, rate, RATE))


def babble(seconds: float, random: np.random.Generator) -> NDArray[Any]:
    """Syllables of a voice that glides from vowel to vowel."""
    times = np.arange(int(seconds * RATE)) / RATE
    syllables = np.arange(0, seconds + 0.2, 0.2)

    def glide(targets: NDArray[Any]) -> NDArray[Any]:
        return np.asarray(np.interp(times, syllables, targets))

    pitch = glide(random.uniform(100, 150, len(syllables)))
    formants = [glide(track) for track in random.choice(VOWELS, len(syllables)).T]
    phase = 2 * np.pi * np.cumsum(pitch) / RATE
    voice = np.zeros_like(times)
    for harmonic in range(1, 36):
        frequency = harmonic * pitch
        response = np.prod(
            [f**2 / (f**2 - frequency**2 + 90j * frequency) for f in formants], axis=0
        )
        voice += (response * np.exp(1j * harmonic * phase)).real / harmonic
    loudness = 0.1 + np.cos(np.pi * times / 0.2) ** 2
    return np.asarray(0.4 * loudness * voice / np.abs(voice).max())


def make_audio() -> Samples:
    """Three phrases with a second of faint noise around each."""
    random = np.random.default_rng(0)
    pause = np.zeros(RATE)
    parts = [part for seconds in (2, 1, 3) for part in (pause, babble(seconds, random))]
    audio = np.concatenate([*parts, pause])
    return (audio + random.normal(0, 0.002, len(audio))).astype(np.float32)


def speech_segments(probabilities: NDArray[Any]) -> Iterator[tuple[float, float]]:
    """The start and end of each stretch of speech, in seconds."""
    start, last = None, 0
    for index, probability in enumerate([*probabilities, *[0] * PAUSE_CHUNKS]):
        if start is None and probability > SPEECH_STARTS_ABOVE:
            start = index
        if probability >= SPEECH_ENDS_BELOW:
            last = index
        elif start is not None and index - last >= PAUSE_CHUNKS:
            yield start * CHUNK / RATE, (last + 1) * CHUNK / RATE
            start = None


def stream(model: Callable[..., Any], chunks: Sequence[Any]) -> NDArray[Any]:
    return np.array([model(chunk, RATE).item() for chunk in chunks])


def seconds_per_chunk(model: Callable[..., Any], chunks: Sequence[Any]) -> float:
    start = time.perf_counter()
    for chunk in itertools.islice(itertools.cycle(chunks), TIMED_CHUNKS):
        model(chunk, RATE)
    return (time.perf_counter() - start) / TIMED_CHUNKS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recording", nargs="?", type=Path, help="default: synthetic speech")
    recording = parser.parse_args().recording
    audio = read_audio(recording) if recording else make_audio()
    padded = np.pad(audio, (0, -len(audio) % CHUNK))
    chunks = list(torch.from_numpy(padded).reshape(-1, 1, CHUNK))
    torch.set_num_threads(1)
    torch.set_grad_enabled(False)

    start = time.perf_counter()
    compiled = rnnexport.compile(model_file(), (chunks[0], RATE), threads=1)
    elapsed = time.perf_counter() - start
    print(f"Compiled {model_file().name} for {compiled.signature.target} in {elapsed:.1f} s")

    reference = torch.jit.load(model_file())
    probabilities = stream(compiled, chunks)
    error = np.abs(probabilities - stream(reference, chunks)).max()
    segments = list(speech_segments(probabilities))
    print(f"\nSpeech in {len(audio) / RATE:.1f} s of {recording or 'synthetic audio'}:")
    print("\n".join(f"  {begin:7.2f} s to {end:7.2f} s" for begin, end in segments) or "  none")
    print(f"\nLargest difference from PyTorch over {len(chunks)} chunks: {error:.1e}")

    rounds = [
        [seconds_per_chunk(model, chunks) for model in (reference, compiled)]
        for _ in range(TIMED_ROUNDS)
    ]
    theirs, ours = np.min(rounds, axis=0)
    print(f"\nTime per {1000 * CHUNK // RATE} ms chunk, on one thread:")
    print(f"  PyTorch   {theirs * 1e6:7.1f} us")
    print(f"  rnnexport {ours * 1e6:7.1f} us ({theirs / ours:.1f} times as fast)")
    if not error <= TOLERANCE:
        sys.exit(f"the difference is above {TOLERANCE}")


if __name__ == "__main__":
    main()
