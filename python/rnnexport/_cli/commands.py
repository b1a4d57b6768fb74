"""The commands. Each returns whether it succeeded."""

from __future__ import annotations

import io
import timeit
import zipfile
from argparse import Namespace
from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np

from rnnexport import _compiler
from rnnexport._cli import verification
from rnnexport._cli.inputs import UsageError
from rnnexport._cli.job import Job
from rnnexport._cli.progress import stage
from rnnexport._errors import Error
from rnnexport._files import replace_files
from rnnexport._verify import calls, chunks
from rnnexport._verify.calls import Array
from rnnexport._verify.engines import Call, Compiled, Engine, gist
from rnnexport._verify.recordings import comparison_for

_QUANTIZED_TOLERANCE = 5e-2
_ROUNDS, _SECONDS_PER_ROUND, _WARM_UP_CALLS = 7, 0.05, 3


def compile_model(options: Namespace) -> bool:
    job = Job(options)
    suffixes = _compiler.suffixes_of(options.target)
    paths = options.output or [Path(job.path.stem + next(iter(suffixes)))]
    for path in paths:
        if path.suffix not in suffixes:
            expected = " or ".join(suffixes)
            raise UsageError(f"{path} must end in {expected} for the target {options.target}")
    _check_destinations(job, paths)
    _compiler.check_outputs(paths, options.target)
    model = job.compile()
    for path in paths:
        with stage(f"writing {path}"):
            model.save(path)
        *files, last = path, *map(path.with_suffix, suffixes[path.suffix])
        print(f"wrote {', '.join(map(str, files))} and {last}")
    print(*model._outline(), sep="\n")
    if footprint := model.signature.footprint:
        print(footprint)
    return True


def import_model(options: Namespace) -> bool:
    job = Job(options)
    if options.output is None:
        print(job.import_model(), end="")
    else:
        _check_destinations(job, [options.output])
        job.import_model().save(options.output)
    return True


def explain(options: Namespace) -> bool:
    report = Job(options).explain()
    print(report)
    return not report.unsupported


def profile(options: Namespace) -> bool:
    print(Job(options).profile())
    return True


def run(options: Namespace) -> bool:
    job = Job(options, will_call=True)
    _check_destinations(job, filter(None, [options.output]))
    model = job.compile()
    engine, given = Compiled(model), job.given_call(model)
    if length := job.chunk_length(engine.entries[given.method]):
        given = given._replace(cut=chunks.Cut((length,)))
    call, inputs, _ = engine.bind(given)
    with stage("running"):
        outputs = calls.outputs(engine.entries[given.method], call(), inputs)
    if options.output is not None:
        _write_arrays(outputs, options.output)
    for name, array in outputs.items():
        print(f"{name}: {array.dtype}{list(array.shape)}")
        if options.output is None:
            print(array)
    return True


def verify(options: Namespace) -> bool:
    job = Job(options, will_call=True)
    if not job.has_framework:
        raise UsageError(
            f"{job.path} has no framework to compare with; "
            "give the model that it came from, and a compiled library with --library"
        )
    model = job.load(options.library) if options.library else job.compile()
    tolerance = options.tolerance
    if tolerance is None and options.quantize:
        tolerance = _QUANTIZED_TOLERANCE
    framework = job.framework(model)
    with comparison_for(Compiled(model, framework.likes), framework, tolerance) as comparison:
        return verification.report(comparison, job.calls(model, framework), framework.name)


def bench(options: Namespace) -> bool:
    job = Job(options, will_call=True)
    model = job.compile()
    framework = job.framework(model) if job.has_framework else None
    call = job.main_call(model, framework)
    entry, own = model._library.entries[call.method], call
    if length := job.chunk_length(entry):
        own = Call(call.method, chunks.under_way(model, entry, call.arrays, length))
    for spec, array in zip(entry.signature.inputs, own.arrays, strict=True):
        print(f"{spec.name}: {array.dtype}{list(array.shape)}")
    ours = _time(Compiled(model), own)
    if framework is not None:
        framework.prepare(is_forked=False)
        try:
            theirs = _time(framework, call)
        except Exception as error:
            raise Error(f"{framework.name} refuses these inputs: {gist(error)}") from error
        if length:
            total = chunks.length_of(entry, call.arrays)
            print(f"{framework.name} takes {total} steps in a call, and rnnexport {length}")
            theirs *= length / total
        print(f"rnnexport is {theirs / ours:.2f} times as fast" + ", step for step" * bool(length))
    return True


def _time(engine: Engine, call: Call) -> float:
    """Prints the median time of a call, and returns it."""
    with stage(f"timing {engine.name}"):
        timer = timeit.Timer(engine.to_time(call))
        number = int(_SECONDS_PER_ROUND / min(timer.repeat(_WARM_UP_CALLS, 1))) + 1
        times = np.array(timer.repeat(_ROUNDS, number)) / number * 1e6
    median = float(np.median(times))
    print(f"{engine.name:13}{median:11.1f} us per call ({times.min():.1f} to {times.max():.1f})")
    return median


def _check_destinations(job: Job, paths: Iterable[Path]) -> None:
    """Before the long work rather than after it."""
    for path in paths:
        if not path.parent.is_dir():
            raise Error(f"cannot write {path}: there is no folder {path.parent}")
        if path.exists() and path.samefile(job.path):
            raise UsageError(f"{path} is the model itself; name another file with -o")


def _write_arrays(arrays: Mapping[str, Array], path: Path) -> None:
    # NumPy's files cannot name bfloat16, and float32 holds it exactly.
    arrays = {n: a.astype(np.float32) if a.dtype.kind == "V" else a for n, a in arrays.items()}
    contents = io.BytesIO()
    if path.suffix == ".npz":
        # numpy.savez would take an output called "file" for its own parameter.
        with zipfile.ZipFile(contents, "w") as archive:
            for name, array in arrays.items():
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    np.save(member, array)
    elif len(arrays) == 1:
        np.save(contents, next(iter(arrays.values())))
    else:
        raise UsageError(f"the model has {len(arrays)} outputs, so {path} must be a .npz")
    replace_files({path: contents.getvalue()})
