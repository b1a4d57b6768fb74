"""Iterators, views and recursion, which hand values to Python's own code."""

import collections
import heapq
import itertools

import numpy as np
import pytest
import torch
from capture_checks import Cases, agree, model_of
from export_checks import assert_agrees
from torch import nn

import rnnexport

case = Cases()


@case
def the_items_of_a_dict_that_a_loop_fills(m, x):
    outputs = collections.defaultdict(list)
    for row in x[1:]:
        for key, value in {"plain": row, "mixed": m.mix(row)}.items():
            outputs[key].append(value)
    return {key: torch.stack(values) for key, values in outputs.items()}


@case
def a_dict_that_changes_while_it_is_walked(m, x):
    ends = collections.OrderedDict(first=x[0], last=x[-1])
    for key, value in ends.items():
        if value.sum() > 0:
            ends[key] = m.mix(value)
    return list(ends.values())


@case
def a_branch_appends_items_of_several_kinds(m, x):
    items = [x[0]]
    if x.sum() > 0:
        items += ["more", x[-1]]
    return len(items), [each for each in items if torch.is_tensor(each)]


@case
def a_library_function_changes_a_list(m, x):
    heap, last = [], None
    for row in x:
        last = row
    heapq.heappush(heap, (2, last))
    heapq.heappush(heap, (1, m.mix(last)))
    return heapq.heappop(heap)[1], len(heap)


@case
def pairs_sums_and_slices(m, x):
    change = sum((b - a for a, b in itertools.pairwise(x)), x[0])
    running = list(itertools.accumulate(x, m.cell))
    return change, torch.stack(running), torch.stack(list(itertools.islice(x, 0, None, 2)))


@case
def products_chains_and_repeats(m, x):
    y = x.clone()
    for t, b in itertools.product(range(len(x)), range(x.size(1))):
        y[t, b] += t * b
    twice = itertools.chain.from_iterable((row, -row) for row in x)
    scaled = (a * k for a, k in zip(x, itertools.repeat(2)))
    return y, torch.stack(list(itertools.chain(twice, scaled)))


@case
def the_first_item_is_taken_apart(m, x):
    rows = iter(x)
    h = next(rows)
    for row in rows:
        h = m.cell(row, h)
    return h


@case
def zip_draws_from_generators_trip_by_trip(m, x):
    h, drawn = x[0], 0

    def endless():
        nonlocal drawn
        while True:
            drawn += 1
            yield drawn * h

    for a, b in zip((r + h for r in x), (r * h for r in x), strict=True):
        h = (a - b).tanh()
    for a, b in zip(x, endless(), strict=False):
        h = (a + b).tanh()
    for a, b in zip(endless(), x, strict=False):
        h = (a * b).tanh()
    return h, drawn


class ProgressBar:
    def __init__(self, items):
        self.items, self.is_closed = items, False

    def __iter__(self):
        try:
            yield from self.items
        finally:
            self.is_closed = True


@case
def a_generator_cleans_up(m, x):
    bar = ProgressBar(range(len(x)))
    return torch.stack([m.mix(x[t]) for t in bar]), bar.is_closed


@case
def numpy_gives_positions(m, x):
    rows = [x[t] for t in np.arange(len(x))]
    return torch.stack(rows), x[x[:, :, 0].argmax(0), np.arange(x.size(1))]


@case
def other_ways_to_join(m, x):
    rows = [m.mix(row) for row in x]
    sums = [row.sum(1) for row in x]
    return torch.vstack(sums), torch.hstack(rows), torch.dstack(rows), torch.column_stack(sums)


@case
def sequences_of_any_number_are_padded(m, x):
    rows = [x[: b + 1, b] for b in range(x.size(1))]
    return nn.utils.rnn.pad_sequence(rows, padding_value=-1, padding_side="left")


@pytest.mark.parametrize("function", case)
def test_agrees_with_eager(function):
    agree(function)


def test_code_without_source_gets_real_tuples():
    namespace = {"torch": torch}
    exec("def forward(m, x): return torch.stack([m.mix(row) for row in x][::2])", namespace)
    model, example = model_of(namespace["forward"]), (torch.randn(5, 2, 3),)
    with pytest.warns(UserWarning, match="limits axis 0"):
        compiled = rnnexport.compile(model, example, verify=False)
    assert_agrees(compiled, model, example, (torch.randn(5, 4, 3),))


def test_recursion_over_a_size_fixes_it():
    def tree(m, x):
        half = len(x) // 2
        return m.cell(tree(m, x[:half]), tree(m, x[half:])) if half else x[0]

    model, example = model_of(tree), (torch.randn(5, 2, 3),)
    with pytest.warns(UserWarning, match="ends a recursion .* limits axis 0"):
        compiled = rnnexport.compile(model, example, verify=False)
    assert_agrees(compiled, model, example, (torch.randn(5, 4, 3),))


def test_recursion_over_data_is_refused():
    def shrink(m, x):
        return x if x.abs().max() < 1 else shrink(m, x / 2) + shrink(m, x / 3)

    with pytest.raises(rnnexport.UnsupportedError, match="calls itself for as long as"):
        rnnexport.import_model(model_of(shrink), (torch.randn(5, 2, 3),))
