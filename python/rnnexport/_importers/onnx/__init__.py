"""The ONNX front end. It does not need torch."""

from __future__ import annotations

from pathlib import Path

import onnx

from rnnexport._builder import context, program
from rnnexport._builder.checks import Failure
from rnnexport._builder.program import Module
from rnnexport._errors import InputError, UnsupportedError
from rnnexport._importers import axes
from rnnexport._importers.findings import Findings
from rnnexport._importers.onnx import files, operators
from rnnexport._importers.onnx.graph import Frame, LostError
from rnnexport._importers.onnx.inputs import Inputs
from rnnexport._importers.onnx.node import CONTRIBUTED, OPERATORS
from rnnexport._importers.onnx.outputs import Outputs
from rnnexport._importers.request import Request

__all__ = ["import_source", "input_names", "operators", "supported_operators"]


def supported_operators() -> list[str]:
    return sorted({*OPERATORS, *(name for _, name in CONTRIBUTED)})


def input_names(path: Path) -> set[str]:
    return {value.name for value in files.ModelFile(path).proto.graph.input}


def import_source(
    source: onnx.ModelProto | Path, request: Request, findings: Findings
) -> Module | None:
    if request.method != "forward":
        raise InputError(f"an ONNX model has no methods, so it has no {request.method!r}")
    file = files.ModelFile(source)
    with context.Builder(), findings.collecting(UnsupportedError):
        try:
            return _build(file, request, findings)
        except LostError:
            pass
        except Failure as failure:
            if not findings.obstacles:
                raise
            findings.refuse_at(failure.location, failure.message)
        except RecursionError:
            raise file.too_large("nested graphs and calls", files.MAX_NESTING) from None
    return None


def _build(file: files.ModelFile, request: Request, findings: Findings) -> Module | None:
    graph = file.proto.graph
    frame = Frame.outermost(file, findings)
    inputs = Inputs(file, request, findings)
    outputs = Outputs([declared.name for declared in graph.output], findings)
    nodes = outputs.add(frame.run_graph(graph, inputs.values, outputs.align))
    axes.report_pins(findings, inputs.axes)
    if findings.obstacles:
        return None
    return program.finish(outputs.tensors, structure=inputs.structure(nodes).to_json())
