"""Prints the share of speech in each of many recordings, scored on Dask workers.

    rnnexport compile silero_vad.jit zeros:1,512 16000 --static -o vad.so --target x86-64-v3
    python score_on_dask.py vad.so recordings/*.wav

The model travels as a pickle, so the workers need rnnexport but neither PyTorch nor the library's
file. Choose a target that every worker's processor has.
"""

import argparse
import sys
from pathlib import Path

import numpy as np
import soundfile
import soxr
from distributed import Client, LocalCluster

import rnnexport

RATE, CHUNK, THRESHOLD = 16000, 512, 0.5


def share_of_speech(model: rnnexport.CompiledModel, recording: Path) -> float:
    samples, rate = soundfile.read(recording, dtype="float32", always_2d=True)
    audio = soxr.resample(samples.mean(axis=1), rate, RATE)
    chunks = np.pad(audio, (0, -len(audio) % CHUNK)).reshape(-1, 1, CHUNK)
    # A worker's tasks share the code and weights, but each recording needs its own state.
    stream = model.clone()
    return float(
        sum(stream(chunk, RATE).item() > THRESHOLD for chunk in chunks) / max(len(chunks), 1)
    )


def score(client: Client, model: rnnexport.CompiledModel, recordings: list[Path]) -> bool:
    """Returns whether every recording could be read."""
    shared = client.scatter(model, broadcast=True, hash=False)
    tasks = [client.submit(share_of_speech, shared, path.absolute()) for path in recordings]
    for path, task in zip(recordings, tasks, strict=True):
        if error := task.exception():
            print(f"{path}: {error}", file=sys.stderr)
        else:
            print(f"{task.result():.3f} {path}")
    return all(task.status == "finished" for task in tasks)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("library", type=Path)
    parser.add_argument("recordings", type=Path, nargs="+")
    parser.add_argument("--workers", type=int, default=2)
    options = parser.parse_args()
    try:
        model = rnnexport.load(options.library, threads=1)
    except rnnexport.Error as error:
        sys.exit(str(error))

    # For a real cluster, give Client the scheduler's address instead.
    cluster = LocalCluster(
        n_workers=options.workers,
        threads_per_worker=2,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
    )
    with cluster, Client(cluster) as client:
        sys.exit(0 if score(client, model, options.recordings) else 1)


if __name__ == "__main__":
    main()
