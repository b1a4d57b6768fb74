"""What `compile` does before it returns: refuses a model that differs from its PyTorch source."""

from __future__ import annotations

import contextlib
import warnings
from typing import Any

from rnnexport._errors import InputError, UnsupportedError
from rnnexport._feedback.pairs import Feedback
from rnnexport._interface import Interface
from rnnexport._runtime import CompiledModel
from rnnexport._verify import blame, feeding
from rnnexport._verify.calls import Given
from rnnexport._verify.comparison import Finding
from rnnexport._verify.engines import ARGUMENT, STATE, Call, Compiled, Engine
from rnnexport._verify.pytorch import PyTorch
from rnnexport._verify.recordings import comparison_for
from rnnexport._verify.search import find_examples

_HEADING = "the compiled model differs from PyTorch"


def require_agreement(
    model: CompiledModel, source: Any, interface: Interface, feedback: Feedback | None
) -> None:
    entries = model._library.entries
    requests, likes, known = interface.by_entry(entries), dict[str, Given](), []
    for name, request in requests.items():
        # An exported program has no use for examples, so those given need not fit it.
        with contextlib.suppress(InputError):
            given = request.args, request.kwargs
            known.append(Call(name, feeding.flatten(entries[name], given, feedback)))
            likes |= {name: given} if request.has_examples else {}
    methods = {name: request.method for name, request in requests.items()}
    own = feedback.entries if feedback else entries
    theirs: Engine = PyTorch(own, model.signature.state, source, methods, likes)
    if feedback:
        theirs = feeding.FedBack(entries, theirs, feedback)
    with comparison_for(Compiled(model, theirs.likes), theirs) as comparison:
        for position, trial in enumerate(comparison.run(find_examples(model, theirs, known))):
            if trial.breakdown or (position == 0 and trial.is_our_refusal):
                sizes = comparison.describe(trial.call)
                raise UnsupportedError(f"{_HEADING} at {sizes}: {trial.breakdown or trial.refusal}")
            for finding in trial.findings:
                if finding.verdict == "wrong":
                    raise _refusal(finding, comparison.describe(finding.stream[-1]), theirs)
    for method, refusal in comparison.uncompared.items():
        what = f"the method '{method}'" if len(entries) > 1 else "the model"
        warnings.warn(f"{what} was not compared with its source: {refusal}", stacklevel=1)


def _refusal(finding: Finding, sizes: str, source: Engine) -> UnsupportedError:
    count = len(finding.stream)
    when = f" on call {count} in a row" * (count > 1)
    if count > 1 and len(source.entries) > 1:
        when = f" after calls of {', '.join(call.method for call in finding.stream[:-1])}"
    name = finding.name if finding.name.startswith((ARGUMENT, STATE)) else f"'{finding.name}'"
    message = f"{_HEADING} at {sizes}{when}: {name} {_contrast(finding)}"
    if line := blame.where_made(source, finding):
        return UnsupportedError(f"{message}. It comes from this line", line)
    return UnsupportedError(message)


def _contrast(finding: Finding) -> str:
    if finding.remark:
        return finding.remark
    got, want, index = finding.got, finding.want, finding.distance.position
    if got is None or want is None:
        return "is missing" if got is None else "is not there in PyTorch"
    if (got.shape, got.dtype) != (want.shape, want.dtype):
        return f"is {got.dtype}{list(got.shape)}, and not {want.dtype}{list(want.shape)}"
    return f"is {got[index]!s}, and not {want[index]!s}" + f", at index {list(index)}" * bool(index)
