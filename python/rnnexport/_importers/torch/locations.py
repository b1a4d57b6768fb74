"""Finds the line of the user's model behind a node, a guard or an exception."""

from __future__ import annotations

import itertools
import re
import sys
import traceback
from collections.abc import Callable, Iterable
from pathlib import Path

import torch

from rnnexport._errors import SourceLocation

_OUR_PACKAGE = Path(__file__).parents[2]
_LIBRARIES = (
    f"{Path(torch.__path__[0])}/",
    f"{_OUR_PACKAGE}/",
    f"{Path(traceback.__file__).parent}/contextlib.py",
    "<frozen",
    "<eval_with_key>",
    "torch/",
)
_FRAME = re.compile(r'File "(.+)", line (\d+)')


def is_user_file(file: str) -> bool:
    return bool(file) and not file.startswith(_LIBRARIES) and "/onnx_diagnostic/" not in file


def _innermost(frames: Iterable[tuple[str, int]]) -> SourceLocation | None:
    return next((SourceLocation(*frame) for frame in frames if is_user_file(frame[0])), None)


def current() -> SourceLocation | None:
    """The user's line that is running, or else the one that called us."""
    frames = traceback.walk_stack(sys._getframe())
    return _innermost((frame.f_code.co_filename, line) for frame, line in frames)


def within(caller: Callable[..., object]) -> SourceLocation | None:
    """The line that is running, if it is inside a call from that function of ours."""
    frames = traceback.walk_stack(sys._getframe())
    inner = itertools.takewhile(lambda pair: pair[0].f_code is not caller.__code__, frames)
    return _innermost((frame.f_code.co_filename, line) for frame, line in inner)


def is_in_a_layer() -> bool:
    """Whether one of PyTorch's own layers is running, since the user's line."""
    frames = (frame.f_code for frame, _ in traceback.walk_stack(sys._getframe()))
    inner = itertools.takewhile(lambda code: not is_user_file(code.co_filename), frames)
    return any(code.co_name == "forward" for code in inner)


def of_error(error: BaseException) -> SourceLocation | None:
    frames = reversed(list(traceback.walk_tb(error.__traceback__)))
    return _innermost((frame.f_code.co_filename, line) for frame, line in frames)


def of_node(node: torch.fx.Node) -> SourceLocation | None:
    if "_assert_scalar" in str(node.target) and (read := _data_read_by(node)):
        return of_node(read)
    frames = reversed(_FRAME.findall(node.meta.get("stack_trace") or ""))
    return _innermost((file, int(line)) for file, line in frames)


def line_of(node: torch.fx.Node) -> str:
    """The text of the user's line that the node comes from."""
    lines = (node.meta.get("stack_trace") or "").splitlines()
    frames = ((_FRAME.search(line), text) for line, text in itertools.pairwise(lines))
    return ([text for frame, text in frames if frame and is_user_file(frame[1])] or [""])[-1]


def layer_of(node: torch.fx.Node) -> str | None:
    """The name of the innermost module that the node comes from."""
    paths = [path for path, _ in (node.meta.get("nn_module_stack") or {}).values()]
    return paths[-1] if paths else None


def _data_read_by(node: torch.fx.Node) -> torch.fx.Node | None:
    """Export adds its checks with no line, so the one that gave the checked number stands in."""
    for operand in node.all_input_nodes:
        if "aten" not in str(operand.target):
            if found := _data_read_by(operand):
                return found
        elif "sym_size" not in str(operand.target):
            return operand
    return None
