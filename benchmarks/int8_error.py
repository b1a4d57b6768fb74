"""Compares Silero VAD in int8 with float32 on a recording, and prints a Markdown table."""

from __future__ import annotations

import argparse
import importlib.metadata
import tempfile
from pathlib import Path

import numpy as np
import soundfile
import torch

import rnnexport

RATE, CHUNK, THRESHOLD = 16000, 512, 0.5


def library_bytes(model: rnnexport.CompiledModel) -> int:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "vad.so"
        model.save(path)
        return path.stat().st_size


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recording", type=Path, help="one channel at 16 kHz")
    parser.add_argument("--target", default="cpu")
    options = parser.parse_args()
    audio, rate = soundfile.read(options.recording, dtype="float32")
    if rate != RATE or audio.ndim != 1 or len(audio) < CHUNK:
        parser.error("the recording must have one channel, at 16 kHz")
    chunks = torch.from_numpy(audio[: len(audio) // CHUNK * CHUNK]).reshape(-1, 1, CHUNK)

    package = importlib.metadata.distribution("silero-vad")
    file = str(package.locate_file("silero_vad/data/silero_vad.jit"))
    original = torch.jit.load(file)
    with torch.no_grad():
        wanted = np.array([original(chunk, RATE).item() for chunk in chunks])

    program = rnnexport.import_model(file, (chunks[0], RATE))
    print(
        f"| | Library | Mean error | 99th percentile | Largest "
        f"| Decisions changed, of {len(chunks)} |"
    )
    print("|---|---|---|---|---|---|")
    for quantize in (None, "int8"):
        model = rnnexport.compile(program, target=options.target, quantize=quantize)
        got = np.array([model(chunk, RATE).item() for chunk in chunks])
        errors = np.abs(got - wanted)
        changed = np.count_nonzero((got > THRESHOLD) != (wanted > THRESHOLD))
        print(
            f"| {quantize or 'float32'} | {library_bytes(model) / 1000:.0f} kB "
            f"| {errors.mean():.1e} | {np.quantile(errors, 0.99):.1e} | {errors.max():.1e} "
            f"| {changed} |"
        )


if __name__ == "__main__":
    torch.set_num_threads(1)
    main()
