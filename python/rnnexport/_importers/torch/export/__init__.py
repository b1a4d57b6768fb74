"""The `torch.export` front end: exported programs and `.pt2` files."""

from __future__ import annotations

from pathlib import Path

from torch.export import ExportedProgram

from rnnexport._builder.program import Module
from rnnexport._importers.findings import Findings
from rnnexport._importers.request import Request
from rnnexport._importers.torch.export import entry, from_program


def import_source(
    source: ExportedProgram | Path, request: Request, findings: Findings
) -> Module | None:
    program = from_program.load(source) if isinstance(source, Path) else source
    return entry.build(from_program.describe(program, request, findings), findings)
