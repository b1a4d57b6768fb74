"""Habits of published models."""

import copy
import itertools
import logging
import random

import numpy as np
import pytest
import torch
from capture_checks import Cases, agree, compiled_at_every_size, model_of
from export_checks import assert_agrees
from torch import nn

import rnnexport

case = Cases()


@case
def draws_that_decide_nothing(m, x):
    h, teacher_forcing, layer_drop = x[0], 0.0, 0
    for row in x:
        given = row if random.random() < teacher_forcing else h
        chance = torch.rand([])
        if not (m.training and chance < 0.5) and np.random.uniform() > layer_drop:
            h = m.cell(given, h)
        if torch.rand(1).item() < 1 and (torch.rand(1) >= 0).all():
            h = h + row
    return h


@case
def lengths_pass_through_numpy(m, x):
    lengths = (x[:, :, 0] > -0.5).sum(0).clamp(min=1).cpu().numpy()
    lasts = [x[length - 1, b] for b, length in enumerate(lengths)]
    packed = nn.utils.rnn.pack_padded_sequence(x, lengths, enforce_sorted=False)
    padded = nn.utils.rnn.pad_packed_sequence(packed)[0]
    return torch.stack(lasts), lengths.tolist(), x[: lengths.max()], int(lengths[0]), padded


@case
def the_root_logger_quotes_tensors(m, x):
    logging.debug("input: " + str(x))
    return m.mix(x)


@case
def episodes_end_at_steps_that_data_picks(m, x):
    ends = (x[1:, 0, 0] > 0.3).nonzero().squeeze()
    ends = [ends.item() + 1] if ends.dim() == 0 else (ends + 1).numpy().tolist()
    bounds = [0, *ends, len(x)]
    return torch.cat([x[bounds[k] : bounds[k + 1]].cumsum(0) for k in range(len(bounds) - 1)])


@case
def a_split_into_any_number_of_pieces(m, x):
    lengths = (x[:, :, 0] > 0).sum(0)
    kept = x.transpose(0, 1)[x[:, :, 0].T > 0]
    return [piece.sum(0) for piece in kept.split(lengths.tolist())]


@case
def items_are_replaced_by_wider_ones(m, x):
    steps = list(x)
    for t in range(len(x)):
        steps[t] = torch.cat([steps[t], m.mix(steps[t])], 1)
    return torch.stack(steps)


@case
def a_list_of_none_is_filled_and_read(m, x):
    steps = [None] * len(x)
    for t in range(len(x)):
        steps[t] = m.mix(x[t])
        steps[t] = torch.cat([steps[t], x[t]], 1)
    return torch.stack(steps)


@case
def greedy_ctc_by_groups(m, x):
    labels = x[:, 0].argmax(1).tolist()
    runs = [(label, len(list(group))) for label, group in itertools.groupby(labels)]
    return [label for label, _ in itertools.groupby(labels) if label], runs


@case
def tokens_are_searched(m, x):
    tokens = x[:, 0].argmax(1).tolist()
    end, blanks = tokens.index(1) if 1 in tokens else len(tokens), tokens.count(0)
    if 2 in tokens:
        tokens.remove(2)
    return tokens[:end], blanks, x[: int(np.round(len(x) / 2))]


@case
def results_are_gathered_in_a_dict(m, x):
    results, layer = {}, m.mix if x.sum() > 0 else None
    results.update({"steps": [m.mix(row) for row in x]}, is_plain=id(layer) == id(None))
    return copy.copy(results)


@pytest.mark.parametrize("function", case)
def test_agrees_with_eager(function):
    agree(function)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda m, x: x if random.random() < 0.5 else -x, "draws random numbers from 'random'"),
        (lambda m, x: torch.from_numpy(x.numpy() * 2), "NumPy cannot work"),
        (lambda m, x: torch.from_numpy(np.tanh(x.numpy())), "NumPy cannot work"),
    ],
)
def test_what_matters_is_still_refused(function, message):
    with pytest.raises(rnnexport.UnsupportedError, match=f"idioms.py:.*{message}"):
        rnnexport.import_model(model_of(function), (torch.randn(5, 2, 3),))


def test_a_wrapper_around_a_bound_forward():
    layer = nn.GRU(3, 4).eval()
    layer.raw, original = layer._parameters.pop("weight_hh_l0"), layer.forward

    def forward(x):
        layer.weight_hh_l0 = nn.functional.dropout(layer.raw, 0.5, layer.training) * 1
        return original(x)

    layer.forward, calls = forward, [(torch.randn(t, 2, 3),) for t in (5, 9)]
    compiled = compiled_at_every_size(layer, calls[0])
    assert not hasattr(layer, "weight_hh_l0")
    assert_agrees(compiled, layer, *calls)
