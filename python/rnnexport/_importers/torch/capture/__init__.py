"""The front end for modules and functions.

It interprets their Python source on real objects, with stand-ins for tensors and sizes. So all
that depends on neither means what it always does, and the rest becomes branches and loops.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from rnnexport._builder.program import Module
from rnnexport._importers.findings import Findings
from rnnexport._importers.request import Request
from rnnexport._importers.torch import stand_ins


def import_methods(source: Any, requests: Sequence[Request], findings: Findings) -> Module | None:
    from rnnexport._importers.torch.capture import functions, probe, quantized
    from rnnexport._importers.torch.capture.importer import Importer
    from rnnexport._importers.torch.capture.inputs import Call
    from rnnexport._importers.torch.capture.model_copy import copy_model
    from rnnexport._importers.torch.capture.surroundings import Surroundings

    found = [functions.as_module(source, request.method) for request in requests]
    surroundings = Surroundings(found[0][0])
    model, stored = quantized.with_stand_ins(found[0][0], findings)
    if findings.obstacles:
        return None
    pairs = zip(found, requests, strict=True)
    calls = [Call(method, function, request) for (_, method, function), request in pairs]
    with stand_ins.standing_for(stored), surroundings:
        probes = probe.check_all(copy_model(model).cpu(), calls, surroundings)
        return Importer(copy_model(model).cpu(), probes, surroundings).run(findings)
