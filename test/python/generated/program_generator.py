"""Writes random PyTorch programs: recurrence inside nested control flow, with state.

Each has two spellings, plain Python and PyTorch's control-flow operators.
Every statement keeps the variables' shapes and bounds their size:
a and b are sequences [T, B, W], h and c are [B, W], and m is [W].
"""

import itertools
import random
import textwrap
from dataclasses import dataclass

VARIABLES = "a, b, h, c, m"
FLAGS = 4

_MODULE = """\
import torch
from torch import nn


def own(*tensors):
    return tuple(tensor.clone(memory_format=torch.contiguous_format) for tensor in tensors)


class Generated(nn.Module):
    def __init__(self):
        super().__init__()
        width = {width}
        self.lstm = nn.LSTM(width, width)
        self.gru = nn.GRU(width, width, bidirectional=True)
        self.rnn = nn.RNN(width, width, num_layers=2, batch_first=True)
        self.lstm_cell, self.gru_cell = nn.LSTMCell(width, width), nn.GRUCell(width, width)
        self.mix, self.merge = nn.Linear(width, width), nn.Linear(2 * width, width)
        self.register_buffer("memory", torch.randn(width))
        self.register_buffer("calls", torch.tensor(0))

    def forward(self, x, flags):
        a, b, h, c, m = x.tanh(), x.cos(), x[0].sin(), x[-1] * 0.5, self.memory.clone()
{body}
        self.memory.copy_(m)
        self.calls.add_(1)
        return a, b, h, c
"""
# {s} and {t} stand for sequences, and {u} and {v} for states, each pair in a random order.
_RECURRENCES = (
    "{s}, (p, q) = self.lstm({t}, ({u}[None], {v}[None]))\nh, c = p[0], q[0].tanh()",
    "y, p = self.gru({s}, torch.stack([h, c]))\n{t}, {u} = self.merge(y), p[1]",
    "{s} = self.rnn({t}.transpose(0, 1))[0].transpose(0, 1)",
    "{s} = {s} * 0.5 + self.lstm({t}.flip(0))[0].flip(0)",
    "{u}, q = self.lstm_cell({s}[-1], ({u}, {v}))\n{v} = q.tanh()",
    "{u} = self.gru_cell({v} + m, {u})",
)
_OTHERS = (
    "{s} = torch.tanh({s} * {t} + {u})",
    "{s} = self.mix({t}).sigmoid() - {s} * 0.5",
    "{s} = torch.cat([{t}[1:], {u}[None]])",
    "{s} = {s}.cumsum(0).softmax(2)",
    "{u} = ({s} * {t}.softmax(0)).sum(0)",
    "m = 0.5 * m + {u}.mean(0) * 0.5",
    "m = self.mix(m).tanh()\n{u} = {u} * m",
    "a, b = b, a",
    "h, c = c, h",
)
_CONDITIONS = (
    "flags[{flag}] > 1",
    "(self.calls + flags[{flag}]) % 2 == 0",
    "{u}[0, 0] > {s}[-1, 0, 1]",
    "m.sum() > 0.05",
)


@dataclass(frozen=True)
class Code:
    plain: str
    functional: str


@dataclass(frozen=True)
class Generated:
    width: int
    source: Code


def generate(seed, depth=3):
    writer = _Writer(random.Random(seed))
    width, body = writer.random.choice([3, 8, 21]), writer.block(depth)
    spellings = (body.plain, body.functional)
    return Generated(
        width, Code(*(_MODULE.format(width=width, body=_indent(text, 2)) for text in spellings))
    )


def _indent(text, levels=1):
    return textwrap.indent(text, "    " * levels)


def _function(name, body, counter=None):
    taken, advanced = (f"{counter}, ", f"{counter} + 1, ") if counter else ("", "")
    body = f"{body}\nreturn own({advanced}{VARIABLES})"
    return f"def {name}({taken}{VARIABLES}):\n{_indent(body)}\n"


class _Writer:
    def __init__(self, choices):
        self.random, self._numbers = choices, itertools.count()

    def block(self, depth):
        """Always has a recurrence inside that many branches and loops."""
        parts = [self._nest(depth) if depth else self._statement(_RECURRENCES)]
        parts += [self._statement(_OTHERS) for _ in range(self.random.randint(1, 2))]
        if self.random.random() < 0.3:
            parts.append(self._statement(_RECURRENCES))
        self.random.shuffle(parts)
        return Code("\n".join(p.plain for p in parts), "\n".join(p.functional for p in parts))

    def _fill(self, templates):
        (s, t), (u, v) = self.random.sample("ab", 2), self.random.sample("hc", 2)
        flag = self.random.randrange(FLAGS)
        return self.random.choice(templates).format(s=s, t=t, u=u, v=v, flag=flag)

    def _statement(self, templates):
        text = self._fill(templates)
        return Code(text, text)

    def _nest(self, depth):
        construct = self.random.choice([self._branch, self._repeat, self._walk_time])
        return construct(next(self._numbers), self.block(depth - 1))

    def _branch(self, number, then):
        test = self._fill(_CONDITIONS)
        otherwise = self._statement(self.random.choice([_RECURRENCES, _OTHERS]))
        return Code(
            f"if bool({test}):\n{_indent(then.plain)}\nelse:\n{_indent(otherwise.plain)}",
            _function(f"then{number}", then.functional)
            + _function(f"otherwise{number}", otherwise.functional)
            + f"{VARIABLES} = torch.cond(\n"
            + f"    {test}, then{number}, otherwise{number}, own({VARIABLES}))",
        )

    def _repeat(self, number, body):
        """Runs zero to three times, and may stop early on data."""
        i = f"i{number}"
        test = f"({i} < flags[{self.random.randrange(FLAGS)}])"
        if self.random.random() < 0.5:
            test += f" & (({i} == 0) | ({self._fill(_CONDITIONS)}))"
        return Code(
            f"{i} = torch.tensor(0)\nwhile bool({test}):\n{_indent(body.plain)}\n    {i} = {i} + 1",
            self._while_loop(number, test, body.functional),
        )

    def _walk_time(self, number, body):
        i = f"i{number}"
        step = self._fill(["{u} = self.gru_cell(FRAME, {u})", "{u} = ({v} + FRAME).tanh()"])
        plain = step.replace("FRAME", f"x[{i}]")
        functional = step.replace("FRAME", f"x.index_select(0, {i}[None])[0]")
        return Code(
            f"for {i} in range(x.size(0)):\n{_indent(plain)}\n{_indent(body.plain)}",
            self._while_loop(number, f"{i} < x.size(0)", f"{functional}\n{body.functional}"),
        )

    def _while_loop(self, number, test, body):
        carried = f"i{number}, {VARIABLES}"
        return (
            _function(f"body{number}", body, f"i{number}")
            + f"_, {VARIABLES} = torch.while_loop(\n"
            + f"    lambda {carried}: {test}, body{number}, own(torch.tensor(0), {VARIABLES}))"
        )
