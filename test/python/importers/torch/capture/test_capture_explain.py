"""What is refused, and how it is reported."""

import pytest
import torch
from export_checks import Wrap, compile_and_compare, sequences
from torch import nn

import rnnexport


def helper(x):
    return torch.special.bessel_y0(x)


def troubled(m, x):
    y = m.lstm(helper(x))[0]
    y = torch.cond(y.sum() > 0, lambda: torch.special.airy_ai(y), lambda: y.i0())
    spectrum = torch.fft.fft(y).acos().abs()
    return torch.while_loop(lambda v: v.sum() > 1, lambda v: (m.drop(v) * 0,), (spectrum,))


def test_every_obstacle_is_listed_with_its_line():
    model = Wrap(troubled, lstm=nn.LSTM(3, 2, 2, dropout=0.5), drop=nn.Dropout(0.5)).train()
    report = rnnexport.explain(model, sequences(3)[0])
    start = troubled.__code__.co_firstlineno
    expected = [
        ("bessel_y0", helper.__code__.co_firstlineno + 1),
        ("dropout", start + 1),
        ("airy_ai", start + 2),
        ("i0", start + 2),
        ("acos", start + 3),
        ("dropout", start + 4),
    ]
    assert len(report.unsupported) == len(expected), report
    for obstacle, (word, line) in zip(report.unsupported, expected, strict=True):
        assert word in obstacle.reason
        assert obstacle.location == f"{__file__}:{line}"
    assert "torch.special.bessel_y0(x)" in str(report)
    with pytest.raises(rnnexport.UnsupportedError, match=r"(?s)bessel_y0.*airy_ai"):
        rnnexport.compile(model, sequences(3)[0])


def test_report_is_empty_only_if_compiling_succeeds():
    model, example = nn.ReLU(), (torch.ones(2),)
    assert str(rnnexport.explain(model, example)) == "The model compiles."
    assert "pdp11" in str(rnnexport.explain(model, example, target="pdp11").unsupported[0])


def test_operators_outside_the_table_are_decomposed():
    def run(m, x):
        distance = nn.functional.pairwise_distance(x, x.flip(0))
        return distance, torch.xlogy(x, x.abs()), torch.hstack([x, x]), torch.heaviside(x, x)

    compile_and_compare(Wrap(run), *sequences(3))


@pytest.mark.parametrize("target", ["cuda:sm_75", "cuda:90", "rocm"])
def test_missing_back_ends_are_refused(target):
    with pytest.raises(rnnexport.CompileError, match=f"unknown target '{target}'"):
        rnnexport.compile(nn.ReLU(), (torch.ones(2),), target=target)


@pytest.mark.parametrize(
    ("source", "args", "error", "message"),
    [
        (nn.Linear(2, 2), (torch.ones(3),), rnnexport.CompileError, "fails on the example"),
        (nn.Linear(2, 2), (), rnnexport.InputError, "missing a required argument"),
        (nn.Linear(2, 2), torch.ones(2), rnnexport.InputError, r"write \(x,\)"),
        (nn.ReLU().state_dict(), (), rnnexport.UnsupportedError, "load the weights into it"),
        (
            nn.Flatten(0),
            (torch.ones(2).to(torch.float8_e5m2),),
            rnnexport.UnsupportedError,
            "float8",
        ),
        (nn.BatchNorm1d(2), (torch.ones(3, 2),), rnnexport.UnsupportedError, "eval"),
    ],
)
def test_mistakes_get_clear_errors(source, args, error, message):
    with pytest.raises(error, match=message):
        rnnexport.compile(source, args)


def test_a_fault_of_the_importer_is_an_obstacle_that_no_model_can_catch(monkeypatch):
    def run(m, x):
        try:
            return x.sum(0)
        except TypeError:
            return -x

    monkeypatch.setattr("rnnexport._builder.checks.axes", None)
    (obstacle, *_) = rnnexport.explain(Wrap(run), (torch.ones(2, 3),), verify=False).unsupported
    assert "fails when it is compiled: TypeError" in obstacle.reason
