"""What `rnnexport verify` prints of a comparison."""

from __future__ import annotations

from dataclasses import dataclass

from rnnexport._cli.progress import stage
from rnnexport._errors import Error
from rnnexport._verify.comparison import Comparison, Trial
from rnnexport._verify.engines import STATE, Stream

_VERDICTS = {"ok": "ok", "ill-conditioned": "ill-conditioned", "wrong": "TOO LARGE"}
"""From the best to the worst."""


@dataclass(order=True, frozen=True)
class _Deviation:
    severity: int = 0
    error: float = 0.0
    sizes: str = ""
    remark: str = ""


def report(comparison: Comparison, examples: Stream, source: str) -> bool:
    """Prints each size as it is tried, then the worst of each output. True if all agree."""
    worst: dict[str, _Deviation] = {}
    tried: dict[str, Trial] = {}
    is_several = len(examples) > 1
    trials = comparison.run(examples)
    while True:
        with stage("comparing"):
            if (trial := next(trials, None)) is None:
                break
        sizes = comparison.describe(trial.call)
        if not tried and trial.refusal:
            raise Error(f"cannot compare on {sizes}: {trial.refusal}")
        if sizes not in tried or trial.breakdown:
            tried[sizes] = trial
            print(_line(trial, sizes))
        for finding in trial.findings:
            error = finding.distance.absolute
            at = comparison.describe(finding.stream[-1]) if error else ""
            deviation = _Deviation(
                list(_VERDICTS).index(finding.verdict), error, at, finding.remark or ""
            )
            is_state = finding.name.startswith(STATE)
            name = f"{finding.stream[-1].method}: " * (is_several and not is_state) + finding.name
            worst[name] = max(worst.get(name, deviation), deviation)
    print("Worst absolute error:")
    width, verdicts = max(map(len, worst), default=0), list(_VERDICTS.values())
    for name, each in worst.items():
        where = f"  at {each.sizes}" * bool(each.sizes) + f": {each.remark}" * bool(each.remark)
        print(f"  {name:{width}}  {each.error:8.1e}  {verdicts[each.severity]}{where}")
    for method, refusal in comparison.uncompared.items():
        print(f"skipped  {method}: {refusal}")
    is_wrong = any(each.severity == len(verdicts) - 1 for each in worst.values())
    passed = not is_wrong and not any(trial.breakdown for trial in tried.values())
    compared = (trial.call for trial in tried.values() if trial.refusal is None)
    count = len({(call.method, *(x.shape for x in call.arrays)) for call in compared})
    verdict = "agrees with" if passed else "DIFFERS from"
    print(f"The model {verdict} {source}, over {count} size{'s' * (count > 1)}.")
    return passed


def _line(trial: Trial, sizes: str) -> str:
    if trial.breakdown:
        return f"FAILED   {sizes}: the compiled model breaks down: {trial.breakdown}"
    return f"skipped  {sizes}: {trial.refusal}" if trial.refusal else f"compared {sizes}"
