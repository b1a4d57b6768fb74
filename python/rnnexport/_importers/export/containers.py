"""Follows what a call does to the lists and dicts among its arguments."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from rnnexport._structure import Node, Plain, Update


class Containers:
    def __init__(self, arguments: Mapping[str, Any]) -> None:
        self._before = [
            (name, path, container, container.copy())
            for name, value in arguments.items()
            for path, container in _containers(value, ())
        ]

    def updates(self, describe: Callable[[str, Any], Node]) -> tuple[Update, ...]:
        found = (
            Update.between(name, path, old, new, functools.partial(describe, name))
            for name, path, new, old in self._before
        )
        return tuple(filter(None, found))


def _containers(value: Any, path: tuple[Plain, ...]) -> Iterator[tuple[tuple[Plain, ...], Any]]:
    if isinstance(value, dict | list):
        yield path, value
    if isinstance(value, dict | list | tuple):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _containers(item, (*path, key))
