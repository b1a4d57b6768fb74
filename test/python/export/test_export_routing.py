"""Python control flow that tracing would get wrong goes through TorchScript, or is refused."""

import pytest
import torch
from export_checks import TIME_BATCH, Wrap, assert_agrees, compile_and_compare, sequences
from torch import nn

import rnnexport


class Cell(nn.Module):
    def __init__(self):
        super().__init__()
        self.mix = nn.Linear(3, 3)


class Loop(Cell):
    def forward(self, x):
        h = torch.zeros_like(x[0])
        for row in x:
            h = torch.tanh(self.mix(h) + row)
        return h

    def backwards(self, x):
        h = torch.zeros_like(x[0])
        for t in range(x.size(0)):
            h = self.mix(h) * x[-1 - t]
        return h


class LateSizeTest(Cell):
    """The product has already asked whether the length is 1, to choose its strides."""

    def forward(self, x):
        y = self.mix(x.transpose(0, 1))
        return y + 1 if x.shape[0] == 1 else y


class DataTest(Cell):
    def forward(self, x):
        y = self.mix(x)
        if bool(x.sum() > 0):
            y = y.relu()
        return y


class Counter(Cell):
    def __init__(self):
        super().__init__()
        self.calls = 0

    def forward(self, x):
        self.calls += 1
        return self.mix(x) * self.calls


class GrowingBuffer(Cell):
    def __init__(self):
        super().__init__()
        self.register_buffer("seen", torch.zeros(0, 3))

    def forward(self, x):
        self.seen = torch.cat([self.seen, x[:, 0]])
        return self.mix(self.seen)


@pytest.mark.parametrize(
    ("kind", "shapes"),
    [
        (Loop, None),
        (LateSizeTest, TIME_BATCH),
        (DataTest, TIME_BATCH),
        (Counter, None),
        (GrowingBuffer, TIME_BATCH),
    ],
)
def test_takes_the_script_route(kind, shapes):
    compile_and_compare(kind().eval(), *sequences(3), dynamic_shapes=shapes)


def test_any_method_can_take_it():
    model, calls = Loop().eval(), sequences(3, (1, 1), (4, 2))
    assert_agrees(rnnexport.compile(model, calls[0], method="backwards"), model.backwards, *calls)


def blend(old, new, rate):
    return old + rate * (new - old)


class Step(Cell):
    def forward(self, x, state):
        h, c = state
        c = blend(c, self.mix(h) + x, 0.25)
        return c.tanh(), c


class Unannotated(nn.Module):
    def __init__(self):
        super().__init__()
        self.step = Step()

    def forward(self, x, stride, state=None):
        if state is None:
            state = (torch.zeros_like(x[0]), torch.ones_like(x[0]))
        outputs = []
        for t in range(0, x.size(0), stride):
            state = self.step(x[t], state)
            outputs.append(state[0])
        return torch.stack(outputs), state


@pytest.mark.parametrize("with_state", [False, True])
def test_parameter_types_come_from_the_examples(with_state):
    calls = [(x, 2, *[(x[0] * 2, x[0] + 1)] * with_state) for (x,) in sequences(3)]
    compile_and_compare(Unannotated().eval(), *calls)


def unrolled(m, x):
    for t in range(x.shape[0]):
        x = x + x[t]
    return x


def size_test(m, x):
    return -x if x.shape[0] > 4 else x


def data_test(m, x):
    return -x if x.sum() > 0 else x


def remembers(m, x):
    m.history.append(x)
    return sum(m.history)


@pytest.mark.parametrize(
    ("function", "shapes", "advice"),
    [
        (unrolled, None, "scan"),
        (size_test, TIME_BATCH, "torch.cond"),
        (data_test, None, "torch.cond"),
        (remembers, None, "register_buffer"),
    ],
)
def test_neither_route_points_to_the_line(function, shapes, advice):
    with pytest.raises(rnnexport.UnsupportedError) as caught:
        rnnexport.import_model(Wrap(function, history=[]), sequences(3)[0], dynamic_shapes=shapes)
    assert f"test_export_routing.py:{function.__code__.co_firstlineno + 1}" in str(caught.value)
    assert advice in str(caught.value)


def test_size_test_is_guarded_when_no_axis_was_asked_for():
    with pytest.warns(UserWarning, match="example's path"):
        compiled = compile_and_compare(Wrap(size_test), *sequences(3, (6, 2), (9, 1)))
    with pytest.raises(rnnexport.InputError, match="> 4"):
        compiled(torch.randn(2, 1, 3))


def test_bounds_or_the_weights_can_settle_python_control_flow():
    def run(m, x):
        return size_test(m, sum(x[..., i : i + 1] for i in range(x.shape[2]))) + m.mix(x)

    model = Wrap(run, mix=nn.Linear(3, 3))
    auto = torch.export.Dim.AUTO
    shapes = ([torch.export.Dim("T", min=5), auto, auto],)
    compile_and_compare(model, *sequences(3, (6, 2), (5, 1)), dynamic_shapes=shapes)


class Backwards(Cell):
    def forward(self, x):
        h = torch.zeros_like(x[0])
        for t in reversed(range(x.size(0))):
            h = torch.tanh(self.mix(h) + x[t])
        for t in reversed(range(2, x.size(0) - 1)):
            h = 0.5 * h + t
        return h


def test_a_loop_over_a_reversed_range():
    compile_and_compare(Backwards(), *sequences(3))


class Phase(nn.Module):
    def __init__(self):
        super().__init__()
        self.phase = 0

    def forward(self, x):
        self.phase = (self.phase + x.size(0)) % 6
        return x * self.phase


def test_a_number_that_the_example_leaves_unchanged_is_still_state():
    compile_and_compare(Phase(), *sequences(3, (6, 3), (1, 1), (16, 2), (3, 2)))


@pytest.mark.parametrize("total", [torch.sum, lambda x: x.sum().item()])
def test_a_model_cannot_catch_the_error_that_stops_a_trace(total):
    def forgiving(self, x):
        try:
            return x if total(x) > 0 else -x
        except Exception:
            return x

    with pytest.raises(rnnexport.UnsupportedError, match="needs a tensor's value"):
        rnnexport.compile(Wrap(forgiving), (torch.ones(4, 3),))


def test_arithmetic_on_single_integers_wraps():
    def mix(self, a, b):
        return (a * 6364136223846793005 + 1442695040888963407) % 1000, a + b > a, (a + 9) // 2

    pairs = [(3, 4), (2**63 - 1, 5), (1 - 2**63, -7)]
    compile_and_compare(Wrap(mix), *[tuple(map(torch.tensor, pair)) for pair in pairs])


@pytest.mark.parametrize(
    "is_empty",
    [
        lambda x: not x.size(0) > 0,
        lambda x: not x.numel(),
        lambda x: 0 in x.shape,
        lambda x: (x.shape[0] + 3) // 4 < 1,
    ],
)
def test_a_test_for_an_empty_input_is_guarded(is_empty):
    model = Wrap(lambda m, x: x.new_ones(3) if is_empty(x) else x.mean(0))
    compiled = rnnexport.compile(model, (torch.randn(4, 3),), verify=False)
    assert_agrees(compiled, model, (torch.randn(1, 3),), (torch.randn(9, 3),))
    with pytest.raises(rnnexport.InputError, match=r"x?.shape\[0\] is 0"):
        compiled(torch.randn(0, 3))
