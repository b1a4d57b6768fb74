"""Higher-order operators, in modules and read from exported programs."""

import importlib.util
import runpy
from pathlib import Path

import pytest
import torch
from export_checks import (
    TIME_BATCH,
    Wrap,
    assert_agrees,
    assert_same,
    compile_and_compare,
    sequences,
)
from torch import nn
from torch._higher_order_ops.map import map as map_rows
from torch._higher_order_ops.scan import scan

import rnnexport

pytestmark = pytest.mark.usefixtures("each_target")

ROWS = [(torch.randn(steps, 3),) for steps in (6, 1, 11)]


def everything(m, x):
    def step(h, row):
        h = m.cell(row[None], h)
        return h, torch.cond(row.sum() > 0, lambda: h * 2, lambda: -h)

    def halve(count, a, b):
        return count + 1, b * 0.5, a.clone()

    h, ys = scan(step, x.new_zeros(1, 4), x, reverse=True)
    count, a, b = torch.while_loop(lambda n, a, b: a.abs().max() > 0.1, halve, (0, h, h + 1))
    return ys, count, a, b, map_rows(lambda row, scale: row.cumsum(0) * scale, x, h.sum())


@pytest.mark.parametrize("exported", [False, True])
def test_nested_constructs(exported):
    model = source = Wrap(everything, cell=nn.GRUCell(3, 4))
    if exported:
        shapes = (({0: torch.export.Dim.DYNAMIC},),)
        source = torch.export.export(model.requires_grad_(False), ROWS[0], dynamic_shapes=shapes)
    assert_agrees(rnnexport.compile(source, ROWS[0]), model, *ROWS)


def test_branches_of_different_size_chosen_by_a_size():
    def branches(m, x):
        return x.shape[0] > 4, lambda: m.gru(x[:4] + x[4])[0], lambda: m.gru(x.repeat(2, 1, 1))[0]

    def reference(x):
        test, if_true, if_false = branches(model, x)
        return (if_true() if test else if_false()).flatten()

    model = Wrap(lambda m, x: torch.cond(*branches(m, x)).flatten(), gru=nn.GRU(3, 2))
    compile_and_compare(model, *sequences(3), dynamic_shapes=TIME_BATCH, reference=reference)


def test_regions_write_outer_tensors_and_buffers():
    def run(m, x, cond=torch.cond, loop=torch.while_loop):
        out = torch.zeros_like(x)

        def step(t):
            out[t] = x[t].float() + m.total
            cond(x[t].sum() > 0, lambda: m.total.add_(x[t]).sum(), lambda: x.float().sum())
            return (t + 1,)

        loop(lambda t: t < x.shape[0], step, (0,))
        return out + x

    def python_loop(test, step, carried):
        while test(*carried):
            carried = step(*carried)

    def reference(x):
        return run(model, x, lambda test, a, b: a() if test else b(), python_loop)

    model = Wrap(run, total=nn.Buffer(torch.ones(3)))
    compile_and_compare(model, *ROWS, reference=reference)


def load_simple_loop_for():
    """Its package imports transformers, which the one file does not need."""
    package = importlib.util.find_spec("onnx_diagnostic")
    if package is None:
        pytest.skip("onnx-diagnostic is not installed")
    path = Path(package.origin).parent / "export" / "cf_simple_loop_for.py"
    return runpy.run_path(str(path))["simple_loop_for"]


def suffixes(m, n, x, loop):
    def body(i, x):
        rest = m.mix(x[i.item() :])
        return rest, rest.sum(0)[:, None]

    rows, sums = loop(n, body, (x,), (0, -1))
    return rows, sums, rows.shape[0]


@pytest.mark.parametrize("route", ["module", "exported", "onnx_diagnostic"])
def test_concatenating_loop(route):
    loop = rnnexport.loop_for
    if route == "onnx_diagnostic":
        loop = load_simple_loop_for()
    model = Wrap(lambda m, n, x: suffixes(m, n, x, loop), mix=nn.Linear(3, 2))
    calls = [(torch.tensor(n), torch.randn(5, 3)) for n in (3, 1, 0, 5)]
    source = torch.export.export(model, calls[0]) if route == "exported" else model
    compiled = rnnexport.compile(source, calls[0])
    assert_agrees(compiled, lambda n, x: suffixes(model, n, x, rnnexport.loop_for), *calls)
    with pytest.raises(rnnexport.InputError, match="-1"):
        compiled(torch.tensor(-1), torch.randn(5, 3))


def test_loop_for_runs_eagerly():
    x = torch.arange(3.0)
    assert_same(rnnexport.loop_for(2, lambda i, x: x[: i + 1], (x,)), torch.tensor([0.0, 0.0, 1.0]))
    assert rnnexport.loop_for(0, lambda i: x[:, None], (), 1).shape == (3, 0)
    with pytest.raises(rnnexport.InputError, match="rank 1"):
        rnnexport.loop_for(2, lambda i: i)
    with pytest.raises(rnnexport.InputError, match="axis 1"):
        rnnexport.loop_for(2, lambda i: x, (), 1)


def test_outer_counter_is_read_afresh_on_each_trip():
    def run(m, x):
        position = m.start()
        first = x[position.item()]

        def step(total, _):
            total = total + x[position.item()]
            position.add_(1)
            return total, total.clone()

        return scan(step, first, x)[1]

    model = Wrap(run, start=lambda: torch.tensor(0))
    compile_and_compare(model, *ROWS, reference=lambda x: x[0] + x.cumsum(0))


def test_a_body_may_write_what_it_carries_and_what_lies_outside():
    def run(m, x):
        seen = []
        h, _ = scan(lambda h, row: (h.add_(row), seen.append(h * row) or row), x[0].clone(), x)
        return h, seen[-1]

    def reference(x):
        return x[0] + x.sum(0), (x[0] + x.sum(0)) * x[-1]

    compile_and_compare(Wrap(run), *ROWS, reference=reference)


def test_a_constant_that_passes_through_a_loop_is_not_folded():
    def run(m, x):
        def step(i, level):
            return i + 1, 0.5 * level + x[i.item()] * i.item()

        start = (torch.tensor(0), torch.zeros_like(x[0]))
        count, level = torch.while_loop(lambda i, _: i < x.size(0) - 1, step, start)
        pieces = rnnexport.loop_for(torch.tensor(2), lambda i, x: x[: i.item() + 1], (x,))
        return level, x[: count.item()], pieces

    compile_and_compare(Wrap(run), *sequences(3, (5, 2), (9, 3)))
