"""`compile` compares what it built with its source, and refuses a difference."""

import multiprocessing
import os
import re
import time

import numpy as np
import pytest
import torch
from torch import nn

import rnnexport
from rnnexport import _api
from rnnexport._verify import comparison, measure


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


class Function(nn.Module):
    def __init__(self, function, **attributes):
        super().__init__()
        self.function = function
        for name, value in attributes.items():
            setattr(self, name, value)

    def forward(self, *args):
        return self.function(self, *args)


@pytest.fixture
def miscompile(monkeypatch):
    """Compiles `source` as a faulty importer would: to the program of `wrong`."""

    def build(source, wrong, *args, **options):
        program = rnnexport.import_model(wrong, args)
        monkeypatch.setattr(_api, "find_program", lambda *_: program)
        return rnnexport.compile(source, args, **options)

    return build


def double(m, x):
    return 2 * x


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda m, x: 2.001 * x, r"at args_0\[5, 3\]: 'output' is .*, and not .*, at index"),
        (lambda m, x: x * (2 if len(x) != 1 else 3), r"at args_0\[1, \d\]: 'output'"),
        (lambda m, x: 2 * x if len(x) else x[:, :1], r"float32\[0, 3\], and not float32\[0, 1\]"),
        (lambda m, x: x * (2 if len(x) < 20 else 3), r"at args_0\[25, "),
        (lambda m, x: x.mul_(2).clone(), "argument 'args_0' is"),
        (lambda m, x: (2 * x, None), "is missing|is not there"),
        (lambda m, x: 2 * x + m.pending.pop(0), "on call 2 in a row"),
        (lambda m, x: 2 * x + os.urandom(1)[0] + os.urandom(1)[0] / 256, "'output'"),
    ],
    ids=["values", "one", "zero", "long", "argument", "nesting", "later_call", "unsteady"],
)
def test_a_difference_is_refused(miscompile, function, message):
    source = Function(function, pending=[0, 0, 1, 1])
    with pytest.raises(rnnexport.UnsupportedError, match=message):
        miscompile(source, Function(double), torch.randn(5, 3))
    assert source.pending == [0, 0, 1, 1]


def test_the_line_that_makes_the_output_is_named(miscompile):
    def two_outputs(m, x):
        first = 3 * x
        second = x + 1
        return first[:], second

    with pytest.raises(rnnexport.UnsupportedError, match="'output_0'") as caught:
        miscompile(Function(two_outputs), Function(lambda m, x: (x, x + 1)), torch.randn(4))
    assert "first = 3 * x" in str(caught.value)


def test_state_that_no_result_shows_is_compared(miscompile):
    def counter(step):
        return Function(lambda m, x: x + 0 * m.count.add_(step), count=nn.Buffer(torch.zeros(())))

    with pytest.raises(rnnexport.UnsupportedError, match="state 'count' is 2.0, and not 1.0"):
        miscompile(counter(1), counter(2), torch.randn(4))


@pytest.mark.parametrize("options", [{"target": "aarch64"}, {"quantize": "int8"}])
def test_the_float_program_stands_in_for_another(miscompile, options):
    with pytest.raises(rnnexport.UnsupportedError, match="differs"):
        miscompile(Function(lambda m, x: x + 1), Function(double), torch.randn(4), **options)


def test_it_can_be_turned_off(miscompile):
    compiled = miscompile(
        Function(lambda m, x: x + 1), Function(double), torch.ones(2), verify=False
    )
    assert compiled(torch.full((2,), 3.0)).tolist() == [6, 6]


class Shifted(nn.Module):
    def forward(self, args_0):
        return 2 * args_0 + 1


@pytest.mark.parametrize("kind", ["script", "exported", "script_file", "exported_file"])
def test_every_pytorch_source_is_compared(miscompile, tmp_path, kind):
    x, path = torch.randn(4), tmp_path / "model.pt2"
    if kind.startswith("script"):
        torch.jit.save(source := torch.jit.script(Shifted()), path)
    else:
        torch.export.save(source := torch.export.export(Shifted(), (x,)), path)
    with pytest.raises(rnnexport.UnsupportedError, match="differs"):
        miscompile(path if kind.endswith("file") else source, Function(double), x)


class Chaotic(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed, self.rnn = nn.Embedding(9, 8), nn.RNN(8, 32)
        nn.init.normal_(self.rnn.weight_hh_l0, std=1.0)

    def forward(self, tokens):
        y = self.rnn(self.embed(tokens))[0]
        return y, y.argmax(-1)


def test_an_ill_conditioned_model_is_not_taken_for_a_wrong_one():
    model, tokens = Chaotic(), torch.randint(9, (300, 2))
    got, want = rnnexport.compile(model, (tokens,))(tokens)[0], model(tokens)[0]
    assert (got - want).abs().max() > 0.1 > 1e-4 > (got - want)[:3].abs().max()


def test_what_pytorch_leaves_unspecified_is_no_difference():
    def unspecified(m, x, counts):
        out = torch.empty(2, *x.shape)
        out[0] = x
        return out, counts.topk(9).indices, counts.float().argsort(descending=True)

    x = torch.randn(300)
    compiled = rnnexport.compile(Function(unspecified), (x, torch.zeros(40, dtype=torch.long)))
    assert torch.equal(compiled(x, torch.arange(9))[0][0], x)


def test_lengths_follow_the_axis_that_they_measure(miscompile):
    def last(m, x, lengths):
        return x[lengths - 1, torch.arange(x.shape[1])]

    source = Function(lambda m, x, lengths: last(m, x, lengths) + (len(x) == 1))
    with pytest.raises(rnnexport.UnsupportedError, match=r"args_0\[1, "):
        miscompile(source, Function(last), torch.randn(7, 2), torch.tensor([7, 4]))


@pytest.mark.parametrize("end", [os.abort, lambda: all(iter(lambda: 1, 0))])
def test_a_source_that_crashes_or_hangs_at_another_size_is_survived(miscompile, monkeypatch, end):
    monkeypatch.setattr(comparison, "_LEAST_SECONDS", 0.2)
    source = Function(lambda m, x: end() if len(x) == 1 else x * (2 if len(x) else x[:, None]))
    with pytest.raises(rnnexport.UnsupportedError, match=r"at args_0\[0\]"):
        miscompile(source, Function(double), torch.randn(4))


def endless(args_0):
    while args_0.sum() < 1:
        args_0 = -args_0
    return args_0


def test_a_compiled_model_that_never_ends_is_refused(miscompile, monkeypatch):
    monkeypatch.setattr(comparison, "_LEAST_SECONDS_FOR_US", 0.2)
    with pytest.raises(rnnexport.UnsupportedError, match="does not end"):
        miscompile(Function(double), torch.jit.script(endless), torch.zeros(4))


def test_it_runs_on_copies_and_in_silence(capfd):
    def noisy(m, x):
        print("called")
        return m.total.add_(x.mul_(2).sum()).clone()

    model, x = Function(noisy, total=nn.Buffer(torch.zeros(()))).share_memory(), torch.ones(3)
    rnnexport.compile(model, (x,), verify=False)
    printed = capfd.readouterr().out
    rnnexport.compile(model, (x,))
    assert capfd.readouterr().out == printed
    assert (model.total, x.tolist()) == (0, [1, 1, 1])
    assert not multiprocessing.active_children()
    x.resize_(100)


def test_a_source_that_cannot_run_is_reported(miscompile):
    with pytest.warns(UserWarning, match="not compared.*division by zero"):
        miscompile(Function(lambda m, x: 1 / 0), Function(double), torch.randn(4))


def test_a_slow_source_is_tried_at_fewer_sizes(miscompile, monkeypatch, tmp_path):
    def slow(m, x):
        with (tmp_path / "calls").open("a") as log:
            log.write(f"{list(x.shape)}\n")
        time.sleep(0.05)
        return 2 * x

    monkeypatch.setattr(comparison, "_SECONDS_FOR_OTHER_SIZES", 0.1)
    miscompile(Function(slow), Function(double), torch.randn(4, 5))
    assert set(re.findall(r"\[.*", (tmp_path / "calls").read_text())) == {"[4, 5]"}


def test_what_counts_as_an_error():
    special = np.array([np.nan, np.inf, 1.0])
    assert measure.distance(special, special).scaled == 0
    for other in ([0, np.inf, 1], [np.nan, 0, 1], [np.nan, np.inf, np.nan], [1.0]):
        assert measure.distance(np.array(other), special)[:2] == (np.inf, np.inf)
    assert measure.distance(np.array([10**6 + 1]), np.array([10**6]))[:2] == (1, np.inf)


def test_a_nudge_is_one_ulp_and_spares_exact_values():
    x = np.array([0.0, -0.0, np.inf, np.nan, 1.0, -3e-5, 7e37, 2.5], np.float32)
    moved = measure.Nudge(1, 0, 1.0)(x)
    assert moved[:4].tobytes() == x[:4].tobytes()
    assert (abs(moved[4:].view(np.int32) - x[4:].view(np.int32)) == 1).all()
