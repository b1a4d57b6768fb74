"""Lists and other containers whose length or contents only a call can tell."""

import collections
import dataclasses
import pickle
import types
from typing import NamedTuple

import pytest
import torch
from capture_checks import Cases, agree, model_of, program_text
from export_checks import assert_same

import rnnexport
from rnnexport._tools import run_tool

case = Cases()


class Step(NamedTuple):
    h: torch.Tensor
    count: int


@dataclasses.dataclass
class Carry:
    h: torch.Tensor
    peak: float = 0.0


@case
def reads_back(m, x):
    ys = [x[0], x[-1]]
    for t, row in enumerate(x):
        ys.append(m.mix(ys[-2]) * 0.5 + ys[-1].tanh() + ys[t // 2] * row)
    return torch.stack(ys)


@case
def prepends(m, x):
    inserted, added, queue = [x[0]], [], collections.deque()
    for row in x:
        inserted.insert(0, m.cell(row, inserted[0]))
        added = [row * 2] + added  # noqa: RUF005
        queue.appendleft(row)
    return torch.stack(inserted), torch.cat(added, 1), torch.stack(list(queue))


@case
def slices_and_pops(m, x):
    stack, means = [], []
    for row in x:
        stack.append(row)
        if len(stack) > 1 and row.sum() < 0:
            stack[-1] = stack.pop() + stack[-1]
        means += [torch.stack(stack[-3:]).mean(0)]
    del means[1:2]
    first, *others = stack
    return torch.stack(means[::-1]), first, len(others)


@case
def fills_a_list_of_set_length(m, x):
    ys = [x[0] * 0] * len(x)
    for t in reversed(range(len(x))):
        ys[t] = m.mix(x[t])
    for t, y in enumerate(ys):
        ys[t] = y * t
    return torch.stack(ys)


@case
def fills_a_list_of_nones(m, x):
    states, sparse = [None] * len(x), []
    for t in range(len(x)):
        states[t] = m.cell(x[t], states[t - 1][0] if t else None), t
        sparse.append(x[t] if x[t].sum() > 0 else None)
    return torch.stack([h for h, _ in states]), sparse


@case
def sliding_window(m, x):
    recent, sums = collections.deque(maxlen=3), []
    for row in x:
        recent.append(row)
        sums.append(sum(recent))
    return torch.stack(sums)


@case
def records(m, x):
    steps, logs, step = [], [], Step(x[0], 0)
    for row in x:
        step = step._replace(h=m.cell(row, step.h), count=step.count + 1)
        steps.append(step)
        logs.append({"pair": [row, step.h[:, :2]], "extra": None})
    hs, counts = zip(*steps, strict=True)
    return torch.stack(hs), counts, steps[-1].h, [log["pair"][1] for log in logs], logs


@case
def objects_in_a_loop(m, x):
    carry, kept = Carry(x[0]), {"sum": 0}
    for row in x:
        carry = Carry(m.cell(row, carry.h), max(carry.peak, float(row.max())))
        carry.h = carry.h * 2
        kept["sum"] = kept["sum"] + carry.h
        kept.setdefault("first", row)
    return carry.h, carry.peak, kept


class Cache:
    def __init__(self):
        self.layers = [types.SimpleNamespace(keys=torch.tensor([])) for _ in range(2)]


@case
def cache_made_on_the_first_trip(m, x):
    cache, means = None, []
    for row in x:
        cache = cache or Cache()
        for layer in cache.layers:
            layer.keys = torch.cat([layer.keys, row[None]])
            row = m.mix(layer.keys).mean(0)
        means.append(row)
    return torch.stack(means)


@case
def appends_at_one_size_only(m, x):
    rows, more = [x[0]], []
    if x.size(1) == 1:
        rows.append(m.mix(x[-1]))
        more.append(x[0])
    if x.size(1) > 2:
        more.append(x[-1])
    return torch.stack(rows), torch.cat(rows, 1), torch.stack(more) if more else None


@case
def tells_objects_apart(m, x):
    first = h = x[0]
    for row in x:
        h = row + (1 if h is first else 2) if row.sum() > 0 else h
    return h


@case
def returns_lists(m, x):
    paths = [[int(k) for k in row.argmax(1) if k] for row in x]
    pieces = [x[:t, 0] for t in range(len(x))]
    return paths, pieces, x[:, :, 0].tolist(), list(x), x.unbind(1), [list(row) for row in x]


@case
def collapses_repeats(m, x):
    tokens = []
    for token in x[:, 0].argmax(1).tolist():
        if token and token not in tokens[-1:]:
            tokens.append(token)
    return tokens, torch.tensor(tokens, dtype=torch.long), tokens == [1], 2 in tokens


@case
def returns_either(m, x):
    return (None if x.sum() > 0 else x), (len(x) if x.mean() > 0.1 else (x, 1.5))


@case
def writes_a_list_that_a_branch_chose(m, x):
    left, right = [x[0]], [x[-1]]
    (left if x.sum() > 0 else right)[0] = m.mix(x[0])
    return left, right


@case
def writes_a_tensor_that_a_branch_chose(m, x):
    left, right = x[0].clone(), x[-1].clone()
    (left if x.sum() > 0 else right).zero_()
    return left, right


@case
def list_of_lists_by_layer(m, x):
    outputs, states = [[] for _ in range(2)], [None, None]
    for row in x:
        for layer in range(2):
            row = states[layer] = m.cell(row, states[layer])
            outputs[layer].append(row)
    return [torch.stack(each) for each in outputs]


@pytest.mark.parametrize("function", case)
def test_agrees_with_eager(function):
    agree(function)


@pytest.mark.parametrize("function", [reads_back, prepends])
def test_a_list_grows_in_place(function):
    text = program_text(model_of(function), torch.randn(4, 2, 3))
    lowered = run_tool(
        "rnnexport-opt", ["--convert-rnnexport-to-scf"], stdin=text.encode()
    ).decode()
    assert "tensor.concat" not in lowered[lowered.index("scf.for") : lowered.rindex("scf.yield")]


def test_results_of_run_time_length_survive_saving(tmp_path, each_target):
    def run(m, x):
        return [Step(row, int(row.argmax())) for row in x], [Carry(row) for row in x]

    model, x = model_of(run), torch.randn(6, 2, 3)
    rnnexport.compile(model, (x[:3],)).save(tmp_path / "lists.so")
    steps, carries = pickle.loads(pickle.dumps(rnnexport.load(tmp_path / "lists.so")(x.numpy())))
    assert [step.count for step in steps] == [int(row.argmax()) for row in x]
    assert {type(carry) for carry in carries} == {Carry}
    assert_same(torch.stack([torch.tensor(carry.h) for carry in carries]), x)


def test_a_write_to_an_item_that_is_kept_as_a_copy_is_refused():
    def run(m, x):
        paths = [[0] * t for t in range(len(x))]
        paths[-1].append(1)
        return paths

    with pytest.raises(rnnexport.UnsupportedError, match="copy"):
        rnnexport.import_model(model_of(run), (torch.ones(3),), dynamic_shapes=({0: "T"},))
