"""The front end for modules and functions.

It interprets their Python source on real objects, with stand-ins for tensors and sizes. So all
that depends on neither means what it always does, and the rest becomes branches and loops.
"""

from __future__ import annotations

from typing import Any

from rnnexport._builder.program import Module
from rnnexport._importers.findings import Findings
from rnnexport._importers.request import Request
from rnnexport._importers.torch import stand_ins


def import_source(source: Any, request: Request, findings: Findings) -> Module | None:
    from rnnexport._importers.torch.capture import functions, quantized
    from rnnexport._importers.torch.capture.importer import Importer
    from rnnexport._importers.torch.capture.inputs import Call
    from rnnexport._importers.torch.capture.model_copy import copy_model
    from rnnexport._importers.torch.capture.probe import Probe
    from rnnexport._importers.torch.capture.surroundings import Surroundings

    model, method, function = functions.as_module(source, request.method)
    surroundings = Surroundings(model)
    model, stored = quantized.with_stand_ins(model, findings)
    if findings.obstacles:
        return None
    call = Call(function, request)
    with stand_ins.standing_for(stored), surroundings:
        probe = Probe(copy_model(model).cpu(), method, call, surroundings)
        probe.check()
        return Importer(copy_model(model).cpu(), method, call, probe, surroundings).run(findings)
