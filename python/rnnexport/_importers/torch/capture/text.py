"""Strings that quote run-time values."""

from __future__ import annotations

import re
import string
from collections.abc import Iterable, Iterator
from typing import Any

import torch

from rnnexport._builder.symbolic import Sym
from rnnexport._importers.torch.abstract.values import Text
from rnnexport._importers.torch.capture import numbers
from rnnexport._importers.torch.capture.proxies import UNKNOWN_TEXT, Message, Range, Unusable

Part = str | Sym
_CONVERSIONS = {"s": str, "r": repr, "a": ascii}
_PERCENT_FIELD = re.compile(r"(%[-+ #.\d]*[a-zA-Z%])")
_LONGEST_ERROR = 500


def is_unknown(value: Any) -> bool:
    """Whether only a call can tell how a value prints."""
    if isinstance(value, list | tuple | dict):
        return any(map(is_unknown, value.values() if isinstance(value, dict) else value))
    return isinstance(value, numbers.Symbolic | torch.Tensor | Unusable | Message | Range)


def joined(parts: Iterable[Any]) -> str | Message:
    flat: list[Any] = [
        each for x in parts for each in (x.text.parts if isinstance(x, Message) else [x])
    ]
    return Message(Text(tuple(flat))) if any(map(_is_open, flat)) else "".join(flat)


def _is_open(part: Part) -> bool:
    return isinstance(part, Sym) or type(part) is _Unknown


class _Unknown(str):
    __slots__ = ()


def formatted(value: Any, conversion: str | None = None, spec: str = "") -> str | Message:
    if not is_unknown(value):
        return format(_CONVERSIONS[conversion](value) if conversion else value, spec)
    return joined(_parts(value) if spec in ("", "d") else [_Unknown(UNKNOWN_TEXT)])


def _parts(value: Any) -> Iterator[Any]:
    if isinstance(value, numbers.Int):
        size = numbers.size(value)
        yield size if isinstance(size, Sym) else str(size)
    elif type(value) in (list, tuple, torch.Size):
        ends: dict[Any, Any] = {list: "[]", tuple: ("(", ",)" if len(value) == 1 else ")")}
        first, last = ends.get(type(value), ("torch.Size([", "])"))
        items = [each for item in value for each in (", ", formatted(item, "r"))]
        yield from (first, *items[1:], last)
    else:
        yield value if isinstance(value, Message) else _Unknown(UNKNOWN_TEXT)


def with_braces(template: str, /, *args: Any, **kwargs: Any) -> str | Message:
    """`str.format`."""
    formatter, parts, position = string.Formatter(), list[Any](), 0
    for literal, name, spec, conversion in formatter.parse(template):
        parts.append(literal)
        if name is not None:
            if not name[:1].isalnum() and name[:1] != "_":
                name, position = f"{position}{name}", position + 1
            parts.append(
                formatted(formatter.get_field(name, args, kwargs)[0], conversion, spec or "")
            )
    return joined(parts)


def with_percents(template: str, values: Any) -> str | Message:
    if isinstance(values, dict):
        return joined([template, _Unknown(UNKNOWN_TEXT)])
    remaining = iter(values if isinstance(values, tuple) else [values])

    def field(code: str) -> str | Message:
        value = () if code == "%%" else (next(remaining),)
        if not is_unknown(value):
            return code % value
        return formatted(next(iter(value)), None, "" if code in ("%d", "%i", "%s", "%r") else code)

    pieces = enumerate(_PERCENT_FIELD.split(template))
    return joined(field(piece) if position % 2 else piece for position, piece in pieces)


def parts_of_error(error: BaseException) -> list[Part]:
    if not is_unknown(error.args):
        return [str(error)[:_LONGEST_ERROR]]
    message = formatted(error.args[0] if len(error.args) == 1 else error.args)
    return list(message.text.parts) if isinstance(message, Message) else [message]
