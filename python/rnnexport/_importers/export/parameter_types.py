"""Learns the types of a model's parameters from a run. TorchScript would take each for a tensor."""

from __future__ import annotations

import contextlib
from collections import defaultdict
from collections.abc import Iterable
from types import CodeType, FrameType

import torch

from rnnexport._importers.export import locations
from rnnexport._importers.export.surroundings import profiled

_NONE = "None"


class ParameterTypes:
    def __init__(self) -> None:
        self._seen: dict[CodeType, dict[str, set[str | None]]] = {}

    def recording(self) -> contextlib.AbstractContextManager[None]:
        return profiled(self._record)

    def _record(self, frame: FrameType, event: str, _: object) -> None:
        code = frame.f_code
        if event == "call" and locations.is_user_file(code.co_filename):
            seen, values = self._seen.setdefault(code, defaultdict(set)), frame.f_locals
            for name in code.co_varnames[: code.co_argcount]:
                seen[name].add(spell(values.get(name)))

    def of(self, code: CodeType) -> dict[str, str]:
        """The annotation for each parameter of a function that had one type, or that and None."""
        found = {name: _common(types) for name, types in self._seen.get(code, {}).items()}
        return {name: spelled for name, spelled in found.items() if spelled}


def _common(types: Iterable[str | None]) -> str | None:
    distinct = set(types)
    present = distinct - {_NONE}
    if None in present or len(present) > 1:
        return None
    if not present:
        return _NONE if distinct else None
    return f"Optional[{present.pop()}]" if _NONE in distinct else present.pop()


def spell(value: object) -> str | None:
    """The annotation for a value, if TorchScript has one."""
    if isinstance(value, torch.Tensor):
        return "Tensor"
    if isinstance(value, bool | int | float | str):
        return type(value).__name__
    if type(value) is tuple:
        parts = [spell(part) for part in value]
        return f"Tuple[{', '.join(map(str, parts))}]" if parts and all(parts) else None
    if isinstance(value, list | torch.Size):
        return (item := _common(map(spell, value))) and f"List[{item}]"
    if isinstance(value, dict) and all(isinstance(key, str) for key in value):
        return (item := _common(map(spell, value.values()))) and f"Dict[str, {item}]"
    return _NONE if value is None else None
