"""Writes random modules in plain Python: control flow, containers, state and in-place operators.

Every statement keeps these variables as they are described, and bounds their values:
a, b and c are [B, 3] tensors; n and k are small ints; f is a float; ys is a list of [B, 3] tensors
that is never empty; ks is a list of ints; maybe is None or a [B, 3] tensor; table is a dict
of such tensors; pair holds an int and something like maybe.
Branches test integers from the input, so rounding cannot send two runs down different paths.
"""

import random
import textwrap

_MODULE = """\
import collections
import itertools
import types

import torch
from torch import nn


class Generated(nn.Module):
    def __init__(self):
        super().__init__()
        self.mix, self.cell = nn.Linear(3, 3), nn.GRUCell(3, 3)
        self.register_buffer("level", torch.randn(3))
        self.calls, self.last, self.line = 0, None, [torch.randn(3), torch.randn(3)]
        self.kept = types.SimpleNamespace(sums={{"all": torch.zeros(3)}})
        self.recent = collections.deque(maxlen=3)

    def helper(self, a, n, codes):
        for code in codes:
            if code == n:
                return a * 0.5, n + 1
            a = self.mix(a).tanh()
        return a, n

    def levels(self, x, a):
        for row in x:
            a = (a + row).tanh()
            yield a * 1

    def forward(self, x, codes):
        a, b, c = x[0].tanh(), x[-1].cos(), x.mean(0)
        n, k, f, maybe = 0, len(x) % 3, 0.5, None
        ys, ks, table = [a * 2], [], {{"h": b * 1}}
        pair = len(codes) % 4, None if x.size(1) == 1 else c * 1
{body}
        return {results}
"""
_RESULTS = "a, b, c, n, k, f, maybe, torch.stack(ys), ks, table['h'], pair"
# {u} and {v} stand for two of the tensors, and {i} and {j} for the two ints.
_TENSORS = (
    "{u} = self.cell({v}, {u}.tanh())",
    "{u} = torch.tanh(self.mix({v}) + {u} * f)",
    "{u} = {v} * 0.5 + x[{i} % len(x)] - {j} / 8",
    "{u}, {v} = {v}, {u}",
    "{u} = {v}.sin() if {test} else {u} * 0.9",
    "{u}, {i} = self.helper({v}.cos(), {i} % 4, codes)",
    "{u} = sum(row * 0.1 for row in x[{i} % 2 :]) + {v}.tanh()",
)
_IN_PLACE = (
    "{u} = {u}.clone()\n{u} *= 0.5\n{u} += {v}.tanh()",
    "{u} = {v} + 1\n{u}[:, {i} % 3] = f",
    "{u} = {u} * 1\nview = {u}.t()[1:]\nview.sigmoid_()",
    "{u} = {u}.clone()\nfor row in x:\n    {u}.mul_(0.5).add_(row)",
    "{u} = {u}.clone()\nif {test}:\n    {u}[0].zero_()",
    "{u}.tanh_()",
)
_NUMBERS = (
    "{i} = ({i} * 3 + {j} + 1) % 7",
    "{i} = int(codes[{j} % len(codes)])",
    "{i} = max({i} - 1, 0) or len(ys) % 5",
    "{i}, {j} = min({j}, 2), {i}",
    "{i} = len(x[{j} % 3 :: 2]) + (x.size(1) == 2)",
    "f = f * 0.5 + {i} / 16",
    "f = float({u}.mean().tanh())",
)
_CONTAINERS = (
    "ys.append({u} * 1)",
    "ys.insert(0, {u}.sin())",
    "ys = ys + [{u} - {v}]",
    "ys += [{u}.tanh(), {v} + 1]",
    "{u} = ys[-1] * 0.5",
    "{u} = ys[{i} % len(ys)].tanh()",
    "ys[{i} % len(ys)] = {u} * 0.5",
    "if len(ys) > 1:\n    {u} = ys.pop() * 1",
    "ys = ys[-3:]",
    "ys = [y * 0.5 for y in reversed(ys)]",
    "ks.append({i})",
    "ks = [each + 1 for each in ks if each != {i}]",
    "{i} = (ks[-1] if ks else len(ys)) % 5",
    "table['h'] = table['h'] * 0.5 + {u}.tanh()",
    "{u} = table.get('extra', table['h']) * 1",
    "table['extra'] = {u}.cos()",
    "{u} = sum(table.values()).tanh()",
    "pair, {i} = ({j}, maybe), pair[0]",
    "{u} = {u} * 0.5 if pair[1] is None else pair[1].sin()",
    "{i} = ks.count({j}) + ({i} in ks)",
    "maybe = {u} * 2 if {test} else None",
    "maybe = self.cell({u}, maybe)",
    "if maybe is not None:\n    {u} = maybe.tanh()",
)
_STATE = (
    "self.level = self.level * 0.5 + {u}.mean(0).tanh()",
    "self.level.mul_(0.9).add_({u}[0].tanh())",
    "{u} = {u} * 0.5 + self.level",
    "self.calls += 1\n{i} = self.calls % 4",
    "self.last = {u}[0].sin() if self.last is None else self.last * 0.5",
    "{u} = {u} * 1 if self.last is None else {u} * 0.5 + self.last",
    "self.line.append({u}[-1].tanh())\n{v} = {v} * 0.5 + self.line.pop(0)",
    "self.kept.sums['all'] = self.kept.sums['all'] * 0.5 + {u}.sum(0).tanh()",
    "{u} = {u} * 0.5 + self.kept.sums['all']",
    "self.recent.append({u}[0].cos())\n{v} = {v} * 0.5 + sum(self.recent) / 3",
    "if not hasattr(self, 'first'):\n    self.first = {u}[0] * 1\n{v} = {v} * 0.5 - self.first",
    "self.unread = {u}",
)
_TESTS = (
    "codes[{i} % len(codes)] > 1",
    "{i} % 2",
    "{i} < {j}",
    "len(x) == 1",
    "len(x) > 2",
    "len(x) == len(codes)",
    "x.size(1) == 1",
    "{i} == pair[0]",
    "x.size(1) > 1 and {i} != 2",
    "codes.sum() % 3 == 0 or len(ys) > 2",
    "maybe is None",
    "not ks",
)
_LOOPS = (
    "for row in x:\n    {u} = {u} * 0.5 + row",
    "for {i}, row in enumerate(x[:3]):\n    {u} = self.cell(row, {u})",
    "for {i} in range({j} % 3):\n    pass",
    "for {i} in reversed(range(len(x))):\n    pass",
    "for {i} in range(2):\n    pass",
    "for code, row in zip(codes, x):\n    {i} = int(code)",
    "for level, code in zip(self.levels(x, {v} * 1), codes):\n    {u} = level - code / 8",
    "for old, new in itertools.pairwise(x):\n    {u} = {u} * 0.5 + new - old",
    "for piece in x.split(2):\n    {u} = piece.mean(0) - {u} * 0.5",
    "left{depth} = {i} % 3\nwhile left{depth} > 0:\n    left{depth} -= 1",
)


def generate(seed, depth=2):
    """The source of a module `Generated`, which takes x [T, B, 3] and int codes [N] below 4."""
    body = _Writer(random.Random(seed)).block(depth, in_loop=False)
    return _MODULE.format(body=_indent(body, 2), results=_RESULTS)


def _indent(text, levels=1):
    return textwrap.indent(text, "    " * levels)


class _Writer:
    def __init__(self, choices):
        self.random = choices

    def block(self, depth, *, in_loop):
        kinds = (_TENSORS, _IN_PLACE, _NUMBERS, _CONTAINERS, _CONTAINERS, _STATE)
        parts = [self._fill(self.random.choice(kinds)) for _ in range(self.random.randint(1, 3))]
        if depth:
            parts.append(self._nest(depth, in_loop))
        if self.random.random() < 0.3:
            exits = ["break", "continue"] * 2 * in_loop + [f"return {_RESULTS}"]
            parts.append(f"if {self._fill(_TESTS)}:\n    {self.random.choice(exits)}")
        self.random.shuffle(parts)
        return "\n".join(parts)

    def _fill(self, templates, depth=0):
        (u, v), (i, j) = self.random.sample("abc", 2), self.random.sample("nk", 2)
        template = self.random.choice(templates)
        test = self._fill(_TESTS) if "{test}" in template else None
        return template.format(u=u, v=v, i=i, j=j, test=test, depth=depth)

    def _nest(self, depth, in_loop):
        is_loop = self.random.random() < 0.6
        head = self._fill(_LOOPS, depth) if is_loop else f"if {self._fill(_TESTS)}:"
        text = f"{head}\n{_indent(self.block(depth - 1, in_loop=in_loop or is_loop))}"
        if self.random.random() < (0.15 if is_loop else 0.5):
            text += f"\nelse:\n{_indent(self.block(0, in_loop=in_loop))}"
        return text
