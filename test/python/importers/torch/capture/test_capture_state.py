"""State, in-place writes, and how inputs and outputs nest."""

import copy
import dataclasses
import threading

import pytest
import torch
from export_checks import Wrap, assert_agrees, assert_same, compile_and_compare, sequences
from torch import nn

import rnnexport

pytestmark = pytest.mark.usefixtures("each_target")


class Memory(nn.Module):
    """Keeps state in every way that keeps its shape."""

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


def counts(m, x):
    m.kept = (m.kept + x.size(0)) % 6
    return x * m.kept


def grows(m, x):
    m.kept = torch.cat([m.kept, x[:, 0]])
    return m.kept.sum(0)


def remembers_all(m, x):
    m.kept.append(x.mean())
    return torch.stack(m.kept)


def in_slots(m, x):
    m.kept.level = m.kept.level * 0.5 + x.mean()
    return x + m.kept.level


class Slotted:
    __slots__ = ("level",)

    def __init__(self):
        self.level = 0


@pytest.mark.parametrize(
    ("function", "first"),
    [(counts, 0), (grows, torch.zeros(0, 3)), (remembers_all, []), (in_slots, Slotted())],
)
def test_state_that_is_no_tensor_of_one_shape(function, first):
    model = Wrap(function, kept=copy.deepcopy(first))
    compile_and_compare(model, *sequences(3, (6, 3), (1, 1), (16, 2), (3, 2)))


def test_one_layer_under_two_names_has_one_state():
    layer, calls = Memory(), sequences(3, (5, 2), (1, 2), (8, 2))
    model = Wrap(lambda m, x: m.first(x)[0] + m.second(-x)[0], first=layer, second=layer)
    assert all(
        name.startswith("first.") for name in compile_and_compare(model, *calls).state_dict()
    )


def test_an_attribute_that_no_call_reads_is_no_state():
    def run(m, x):
        for row in x:
            m.last = torch.distributions.Normal(row, 1)
        return x

    assert not compile_and_compare(Wrap(run), *sequences(3)).state_dict()


class MayStart(nn.Module):
    def __init__(self):
        super().__init__()
        self.lstm, self.first = nn.LSTM(3, 4), nn.Parameter(torch.randn(2, 1, 1, 4))

    def forward(self, x, state=None):
        if state is None:
            state = tuple(self.first.expand(-1, -1, x.size(1), -1))
        return self.lstm(x, state)


@pytest.mark.parametrize(
    "shapes", [None, ({0: "T", 1: "B"}, ({1: "B"}, {1: "B"})), ({0: "T"}, None)]
)
def test_a_state_argument_may_be_none(shapes, tmp_path):
    model, x, state = MayStart(), torch.randn(5, 2, 3), tuple(torch.randn(2, 1, 2, 4))
    rnnexport.compile(model, (x, state), dynamic_shapes=shapes).save(tmp_path / "model.so")
    compiled = rnnexport.load(tmp_path / "model.so")
    assert len(compiled.signature.inputs) == 3
    assert_agrees(compiled, model, (x, state), (x[:2], None), (x,))
    with pytest.raises(rnnexport.InputError, match="2.*3|3.*2"):
        compiled(x, tuple(torch.randn(2, 1, 3, 4)))


class Appending(nn.Module):
    def forward(self, x, past: torch.Tensor | None):
        return -x if past is None else torch.cat([past, x])


def test_an_empty_tensor_is_not_taken_for_none():
    x = torch.randn(2, 3)
    calls = [(x, past) for past in (x + 1, x[:0], None)]
    compile_and_compare(Appending(), *calls, dynamic_shapes=(None, {0: "T"}))


@dataclasses.dataclass
class Carry:
    h: torch.Tensor
    steps: torch.Tensor
    gain: float = 2.0


def test_dataclasses_go_in_and_out_and_are_updated():
    def run(m, x, carry):
        carry.steps = carry.steps + len(x)
        return Carry(carry.h * carry.gain + x.sum(0), carry.steps)

    def arguments(steps):
        return torch.randn(steps, 3), Carry(torch.randn(3), torch.tensor(1))

    compiled = rnnexport.compile(Wrap(run), arguments(4))
    x, carry = arguments(2)
    want, got = run(None, x, copy.deepcopy(carry)), compiled(x, carry)
    assert type(got) is Carry
    assert_same(vars(got), vars(want))
    assert carry.steps == 3
