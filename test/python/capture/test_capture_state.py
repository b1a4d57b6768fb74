"""State, in-place writes, and how inputs and outputs nest."""

import copy
import threading

import pytest
import torch
from export_checks import Wrap, assert_agrees, assert_same, compile_and_compare, sequences
from torch import nn

import rnnexport

pytestmark = pytest.mark.usefixtures("each_target")


class Memory(nn.Module):
    """Keeps state in every way that tracing can follow."""

    def __init__(self):
        super().__init__()
        self.lstm = nn.LSTM(3, 4)
        self.register_buffer("level", torch.zeros(4), persistent=False)
        self.register_buffer("steps", torch.tensor(0))
        self.hidden = (torch.zeros(1, 2, 4), torch.zeros(1, 2, 4))
        self.peak = torch.zeros(())
        self.last_input = None

    def forward(self, x):
        y, self.hidden = self.lstm(x, self.hidden)
        before, self.level = self.level, self.level + y.mean((0, 1))
        self.steps += x.shape[0]
        self.peak.clamp_(min=y.max())
        self.last_input = x
        return y * self.peak, before, self.steps.clone()


def test_state_in_a_submodule_and_the_source_is_untouched():
    model, calls = nn.Sequential(Memory()).eval(), sequences(3, (5, 2), (1, 2), (8, 2))
    model[0].lock = threading.Lock()
    attributes, buffers = dict(vars(model[0])), copy.deepcopy(dict(model.named_buffers()))
    random_state = torch.get_rng_state()
    compiled = rnnexport.compile(model, calls[0], dynamic_shapes=({0: "T"},))

    assert all(vars(model[0])[name] is value for name, value in attributes.items())
    assert_same(dict(model.named_buffers()), buffers)
    assert model[0].peak == 0
    assert torch.equal(torch.get_rng_state(), random_state)
    assert_agrees(compiled, model, *calls)
    assert set(compiled.state_dict()) == {
        "0.level",
        "0.steps",
        "0.peak",
        "0.hidden.0",
        "0.hidden.1",
    }


class Closing(nn.Module):
    def __init__(self):
        super().__init__()
        self.total = torch.zeros(2)
        self.add = lambda x: self.total.data.add_(x).clone()

    def forward(self, x):
        return self.add(x)


def test_state_reached_through_a_closure():
    model, x = Closing(), torch.ones(2)
    compiled = rnnexport.compile(model, (x,))
    assert not model.total.any()
    assert_agrees(compiled, model, (x,), (x,))


def test_assigning_to_data_is_refused():
    model = Wrap(lambda m, x: setattr(m.last, "data", x), last=nn.Buffer(torch.zeros(2)))
    with pytest.raises(rnnexport.UnsupportedError, match="copy_"):
        rnnexport.import_model(model, (torch.ones(2),))


def test_eager_control_flow_works_afterwards():
    def run(m, x):
        return torch.cond(x.sum() > 0, lambda: m.cell(x), lambda: -m.cell(x))

    model, x = Wrap(run, cell=nn.GRUCell(3, 2)), torch.ones(2, 3)
    rnnexport.import_model(model, (x,))
    assert_same(model(x), model.cell(x))


def scribble(m, x, out):
    y = x.clone()
    row, column, flat = y[0], y.transpose(0, 1)[1], y.view(-1)
    copied = y.t().reshape(-1)
    row.mul_(2)
    first, second = y.chunk(2, 1)
    second.sigmoid_()
    y.t()[2:] += 1
    (y[0, ::2] if m.functionalised else y.diagonal()).neg_()
    y[y > 1] = 0.5
    y.unsqueeze_(0)
    torch.add(column, 1, out=out[:, 0])
    out[:, 1:].zero_()
    x.float().add_(copied.sum())
    x.double().add_(1)
    return y, row, column, flat, first, copied


@pytest.mark.parametrize("functionalised", [False, True])
def test_writes_through_views(functionalised):
    calls = [(torch.randn(rows, 4), torch.randn(rows, 2)) for rows in (5, 5, 2, 9)]
    model = source = Wrap(scribble, functionalised=functionalised)
    if functionalised:
        calls = calls[:2]
        source = torch.export.export(model, calls[0]).run_decompositions({})
    assert_agrees(rnnexport.compile(source, calls[0]), model, *calls)


def test_tied_weights_are_stored_once_and_copied():
    model = nn.Sequential(nn.Linear(3, 3, bias=False), nn.Linear(3, 3, bias=False))
    model[1].weight = model[0].weight
    x = torch.randn(2, 3)
    want, program = model(x), rnnexport.import_model(model, (x,))
    nn.init.zeros_(model[0].weight)
    assert str(program).count("rnnexport.param ") == 1
    assert_same(rnnexport.compile(program)(x), want)


def test_overlapping_buffers_are_refused():
    whole = torch.zeros(4)
    model = Wrap(lambda m, x: m.a.add_(x) + m.b, a=nn.Buffer(whole[:3]), b=nn.Buffer(whole[1:]))
    with pytest.raises(rnnexport.UnsupportedError, match="shares memory"):
        rnnexport.import_model(model, (torch.ones(3),))


class Nested(nn.Module):
    def encode(self, pair, table, gain=2.0, *, mode="sum", mask=None):
        total = (pair[0] + pair[1] * table["w"]) * gain
        scalars = total.shape[0] // 2, total.max().item(), total.shape[0] > 2
        return {"total": [total, None], "scalars": scalars, "mode": mode}


def test_nesting_keywords_and_scalars():
    def arguments(size):
        return (torch.randn(size), torch.randn(size)), {"w": torch.randn(size)}

    model = Nested()
    compiled = rnnexport.compile(model, arguments(3), {"gain": 0.5}, method="encode")
    pair, table = arguments(2)
    got, want = compiled(pair, table=table, gain=0.5, mask=None), model.encode(pair, table, 0.5)
    assert got.pop("mode") == want.pop("mode")
    assert_same(got, want)
    assert list(map(type, got["scalars"])) == [int, float, bool]
    with pytest.raises(rnnexport.InputError, match="gain"):
        compiled(pair, table, 0.25)


def test_forward_hooks_and_no_grad():
    def run(m, x):
        with torch.no_grad():
            scale = x.abs().max()
        with torch.enable_grad():
            return x / scale / x.shape[0] ** 0.5

    model = Wrap(run)
    model.register_forward_hook(lambda module, args, result: result + 1)
    compile_and_compare(model, *sequences(2))


class Opaque:
    pass


@pytest.mark.parametrize(
    ("function", "extra", "place"),
    [(lambda m, x, _: x, Opaque(), "args_1"), (lambda m, x, _: [Opaque()], 1, "the result")],
)
def test_opaque_objects_are_refused_by_name(function, extra, place):
    with pytest.raises(rnnexport.UnsupportedError, match=f"{place}.* is a Opaque"):
        rnnexport.import_model(Wrap(function), (torch.ones(2), extra))


def test_compiles_under_inference_mode_and_another_default_dtype():
    model = Wrap(lambda m, x: m.gru(x + torch.ones(3))[0], gru=nn.GRU(3, 2).double())
    torch.set_default_dtype(torch.float64)
    try:
        with torch.inference_mode():
            compile_and_compare(model, *sequences(3))
    finally:
        torch.set_default_dtype(torch.float32)
