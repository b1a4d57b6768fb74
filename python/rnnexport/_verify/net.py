"""What `compile` does before it returns: refuses a model that differs from its PyTorch source."""

from __future__ import annotations

import contextlib
import warnings
from typing import Any

from rnnexport._errors import InputError, UnsupportedError
from rnnexport._importers.request import Request
from rnnexport._runtime import CompiledModel
from rnnexport._verify import blame, calls
from rnnexport._verify.comparison import Comparison, Finding
from rnnexport._verify.engines import ARGUMENT, STATE, Compiled
from rnnexport._verify.pytorch import PyTorch
from rnnexport._verify.search import find_examples

_HEADING = "the compiled model differs from PyTorch"


def require_agreement(model: CompiledModel, source: Any, request: Request) -> None:
    given = (request.args, request.kwargs) if request.has_examples else None
    examples = None
    # An exported program has no use for examples, so those given need not fit it.
    with contextlib.suppress(InputError):
        examples = given and calls.flatten(model, given)
    theirs = PyTorch(model, source, request.method, None if examples is None else given)
    compared, refusal = False, None
    with Comparison(Compiled(model, theirs.like), theirs) as comparison:
        trials = comparison.run(find_examples(model, theirs) if examples is None else examples)
        for position, trial in enumerate(trials):
            sizes = comparison.describe(trial.arrays)
            if position == 0:
                refusal = trial.refusal
            if trial.breakdown or (position == 0 and trial.is_our_refusal):
                raise UnsupportedError(f"{_HEADING} at {sizes}: {trial.breakdown or refusal}")
            for finding in trial.findings:
                if finding.verdict == "wrong":
                    sizes = comparison.describe(finding.stream[-1])
                    raise _refusal(finding, sizes, theirs)
            compared |= trial.refusal is None
    if not compared:
        warnings.warn(f"the model was not compared with its source: {refusal}", stacklevel=1)


def _refusal(finding: Finding, sizes: str, source: PyTorch) -> UnsupportedError:
    count = len(finding.stream)
    when = f" on call {count} in a row" * (count > 1)
    name = finding.name if finding.name.startswith((ARGUMENT, STATE)) else f"'{finding.name}'"
    message = f"{_HEADING} at {sizes}{when}: {name} {_contrast(finding)}"
    if line := blame.where_made(source, finding):
        return UnsupportedError(f"{message}. It comes from this line", line)
    return UnsupportedError(message)


def _contrast(finding: Finding) -> str:
    got, want, index = finding.got, finding.want, finding.distance.position
    if got is None or want is None:
        return "is missing" if got is None else "is not there in PyTorch"
    if (got.shape, got.dtype) != (want.shape, want.dtype):
        return f"is {got.dtype}{list(got.shape)}, and not {want.dtype}{list(want.shape)}"
    return f"is {got[index]!s}, and not {want[index]!s}" + f", at index {list(index)}" * bool(index)
