"""The patterns of a `match` statement."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from rnnexport._builder import sizes
from rnnexport._builder.symbolic import Size
from rnnexport._importers.torch.capture import (
    attributes,
    builtins,
    expressions,
    flow,
    operators,
    sequences,
)
from rnnexport._importers.torch.capture.frames import Frame

_MATCH_THEMSELVES = (bool, bytes, dict, float, frozenset, int, list, set, str, tuple)


def match(frame: Frame, pattern: ast.pattern, subject: Any) -> Size:
    """Whether the subject fits. Call it within `flow.deciding`."""
    subject = flow.definite(subject)

    def each(pairs: Iterable[tuple[ast.pattern, Any]]) -> Size:
        return sizes.all_of(*(match(frame, *pair) for pair in pairs))

    match pattern:
        case ast.MatchValue(value):
            return operators.truth(
                operators.compare(ast.Eq(), subject, expressions.evaluate(frame, value))
            )
        case ast.MatchSingleton(value):
            return operators.truth(operators.compare(ast.Is(), subject, value))
        case ast.MatchOr(options):
            found: Size = 0
            for option in options:
                found = 1 if found == 1 else sizes.any_of(found, match(frame, option, subject))
            return found
        case ast.MatchAs() | ast.MatchStar():
            inner = getattr(pattern, "pattern", None)
            fits = 1 if inner is None else match(frame, inner, subject)
            if pattern.name and fits != 0:
                frame.store(pattern.name, subject)
            return fits
        case ast.MatchSequence(parts) if isinstance(subject, Sequence) and not isinstance(
            subject, str
        ):
            items = _spread(parts, sequences.spelled_out(subject))
            return each(zip(parts, items, strict=True)) if len(items) == len(parts) else 0
        case ast.MatchMapping(key_nodes, parts, rest) if isinstance(subject, Mapping):
            keys = [expressions.evaluate(frame, key) for key in key_nodes]
            if rest:
                frame.store(rest, {k: x for k, x in subject.items() if k not in keys})
            has_all = all(key in subject for key in keys)
            return each(zip(parts, map(subject.get, keys), strict=True)) if has_all else 0
        case ast.MatchClass():
            return _match_class(frame, pattern, subject)
    return 0


def _spread(parts: Sequence[ast.pattern], items: list[Any]) -> list[Any]:
    star = next((k for k, part in enumerate(parts) if isinstance(part, ast.MatchStar)), None)
    if star is None or len(items) < len(parts) - 1:
        return items
    end = len(items) - (len(parts) - 1 - star)
    return [*items[:star], items[star:end], *items[end:]]


def _match_class(frame: Frame, pattern: ast.MatchClass, subject: Any) -> Size:
    kind = expressions.evaluate(frame, pattern.cls)
    if not builtins.is_instance(subject, kind):
        return 0
    if kind in _MATCH_THEMSELVES and pattern.patterns:
        return match(frame, pattern.patterns[0], subject)
    names = [*getattr(kind, "__match_args__", ())[: len(pattern.patterns)], *pattern.kwd_attrs]
    pairs = zip([*pattern.patterns, *pattern.kwd_patterns], names, strict=True)
    try:
        return sizes.all_of(*(match(frame, part, attributes.get(subject, n)) for part, n in pairs))
    except AttributeError:
        return 0
