"""Loops and branches, in the ways that recurrent models are written by hand."""

from typing import NamedTuple

import pytest
import torch
from script_checks import TIME_AND_BATCH, check, frames, program_text, randn, scripted
from torch import Tensor, nn

import rnnexport

pytestmark = pytest.mark.usefixtures("each_target")


class HandWrittenCell(nn.Module):
    def __init__(self, width, hidden):
        super().__init__()
        self.from_input = nn.Parameter(torch.randn(4 * hidden, width) / 3)
        self.from_state = nn.Parameter(torch.randn(4 * hidden, hidden) / 3)
        self.bias = nn.Parameter(torch.randn(4 * hidden))
        self.norm = nn.LayerNorm(hidden)

    def forward(self, x: Tensor, state: tuple[Tensor, Tensor]) -> tuple[Tensor, Tensor]:
        h, c = state
        gates = torch.mm(x, self.from_input.t()) + self.bias + torch.mm(h, self.from_state.t())
        i, f, g, o = gates.chunk(4, 1)
        c = self.norm(f.sigmoid() * c + i.sigmoid() * g.tanh())
        return o.sigmoid() * c.tanh(), c


class HandWrittenLayer(nn.Module):
    def __init__(self, width, backward):
        super().__init__()
        self.cell, self.backward = HandWrittenCell(width, 8), backward

    def forward(self, x: Tensor, state: tuple[Tensor, Tensor]):
        steps = x.unbind(0)[::-1] if self.backward else x.unbind(0)
        outputs = torch.jit.annotate(list[Tensor], [])
        for t in range(len(steps)):
            state = self.cell(steps[t], state)
            outputs += [state[0]]
        if self.backward:
            outputs.reverse()
        return torch.stack(outputs), state


class HandWrittenStack(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.ModuleList([HandWrittenLayer(5, False), HandWrittenLayer(8, True)])

    def forward(self, x: Tensor, states: list[tuple[Tensor, Tensor]]):
        finals: list[tuple[Tensor, Tensor]] = []
        for k, layer in enumerate(self.layers):
            x, final = layer(x, states[k])
            finals.append(final)
        return x, finals


def with_states(steps, batch):
    return *frames(steps, batch), [(randn(batch, 8) + k, randn(batch, 8) - k) for k in (0, 1)]


def test_a_stack_of_hand_written_cells():
    check(scripted(HandWrittenStack), with_states)


def test_time_is_one_counted_loop_even_when_its_length_is_static():
    model = scripted(HandWrittenLayer, 5, False)
    x, (state, _) = with_states(3, 2)
    text = program_text(model, x, state, dynamic_shapes=(None, None))
    assert text.count("rnnexport.loop_for") == 1
    assert text.count("rnnx.matmul") == 2


def test_sizes_that_a_loop_requires_are_pinned_before_it():
    x, (state, _) = with_states(3, 2)
    compiled = rnnexport.explain(scripted(HandWrittenLayer, 5, False), (x, state))
    assert "axis 2 of 'x' is pinned to 5" in str(compiled)


class StartsFromNone(nn.Module):
    def __init__(self):
        super().__init__()
        self.cell = nn.LSTMCell(5, 8)
        self.start = nn.Parameter(torch.randn(1, 5))

    def forward(self, x: Tensor):
        state: tuple[Tensor, Tensor] | None = None
        loudest: Tensor | None = None
        level, total = self.start, torch.tensor(0.0)
        outputs = []
        for frame in x:
            state = self.cell(frame, state)
            level = 0.5 * level + frame
            total = total + frame
            if frame.sum() > 1.0:
                loudest = frame
            outputs.append(state[0])
        assert state is not None
        return torch.stack(outputs, 1), state[1], level, total, x[0] if loudest is None else loudest


def test_values_that_take_their_shape_on_the_first_trip():
    check(scripted(StartsFromNone))


class GreedyDecoder(nn.Module):
    """A transducer: each frame gives up to three tokens."""

    def __init__(self):
        super().__init__()
        self.embed, self.cell = nn.Embedding(4, 6), nn.GRUCell(6, 5)
        self.joint = nn.Linear(5, 4)

    def forward(self, x: Tensor):
        tokens: list[int] = [0]
        scores: list[float] = []
        h = torch.zeros(1, 5)
        for t in range(x.size(0)):
            emitted = 0
            while emitted < 3:
                after = self.cell(self.embed(torch.tensor([tokens[-1]])), h)
                score, token = self.joint(3 * (x[t, :1] + after)).log_softmax(1).max(1)
                if int(token) == 0:
                    break
                tokens.append(int(token))
                scores.append(float(score))
                h = after
                emitted += 1
        return torch.tensor(tokens[1:]), torch.tensor(scores), len(tokens), h


def test_a_greedy_decoder_with_nested_loops():
    check(scripted(GreedyDecoder))


class Found(NamedTuple):
    frame: Tensor
    position: int


@torch.jit.script
def search(x: Tensor, threshold: float) -> Found:
    skipped = 0
    for t, frame in enumerate(x):
        if frame[0, 0] < 0:
            skipped += 1
            continue
        if frame.sum() > threshold:
            return Found(frame * 2, t)
    return Found(torch.zeros_like(x[0]), -skipped)


def test_continue_and_early_return():
    compiled = check(search, lambda *size: (*frames(*size), 2.0))
    assert compiled(*frames(4, 2), 2.0)._fields == ("frame", "position")


@torch.jit.script
def while_loops(x: Tensor):
    t, total = 1, torch.zeros(5)
    while t < x.size(0):
        total = total + x[t].sum(0) * t
        t += 2
    y, halvings = x.abs() + 1, 0
    while True:
        y = y / 2
        halvings += 1
        if y.max() < 0.1:
            break
    back, k = x[-1], x.size(0) - 1
    while k >= 0 and back.sum() < 4:
        back = back * 0.5 + x[k]
        k -= 1
    for j in range(x.size(0) - 1, 0, -3):
        back = back - x[j]
    a, b = 0, 1
    for _ in range(x.size(0) * 4):
        a, b = b, a + b
    return total, t, y, halvings, back, k, a, -a // 7, -a % 7, a / 3


def test_while_loops_and_integers():
    check(while_loops)


@torch.jit.script
def counted_while(x: Tensor):
    t, h = 0, x[0]
    while t < x.size(0):
        h = torch.tanh(h + x[t])
        t += 1
    return h


def test_a_while_loop_over_a_counter_is_counted():
    text = program_text(counted_while, *frames(4, 2))
    assert "9223372036854775807" not in text


@torch.jit.script
def lists_of_unknown_length(x: Tensor):
    chunks, kept, history, contexts = [], [], [x[0]], []
    for start in range(0, x.size(0), 3):
        chunks.append(x[start : start + 3].transpose(0, 1) * start)
    for frame in x.unbind():
        if frame.sum() > 0:
            kept.append(frame)
            kept.append(-frame)
        history.append(torch.tanh(history[-1] + frame))
    for t in range(x.size(0)):
        contexts.append(x[t] if t == 0 else torch.stack(contexts).mean(0) + x[t])
    means = [piece.mean(0) for piece in x.split(4)]
    kept.append(x[0])
    return (
        torch.cat(chunks, 1),
        chunks[-1],
        torch.cat(kept, -1),
        torch.stack(history[1:], 2),
        contexts[len(contexts) // 2],
        torch.stack(means),
    )


def test_lists_of_unknown_length():
    check(lists_of_unknown_length)


@torch.jit.script
def triangle(x: Tensor):
    rows, backwards = [], []
    for t in range(x.size(0)):
        for s in range(t):
            rows.append(x[t] - x[s])
        backwards.insert(0, x[t])
    return torch.stack([x[0]] + rows), torch.stack(backwards)  # noqa: RUF005


def test_appending_in_nested_loops_and_inserting_in_front():
    check(triangle)


class LayersByNumber(nn.Module):
    def __init__(self):
        super().__init__()
        self.weights = [torch.randn(5, 6), torch.randn(6, 4), torch.randn(4, 7)]
        self.depth = 3

    def forward(self, x: Tensor):
        states = [torch.zeros(x.size(1), w.size(1)) for w in self.weights]
        named = {"sum": torch.zeros(7)}
        for t in range(x.size(0)):
            below = x[t]
            for layer in range(self.depth):
                states[layer] = torch.tanh(below @ self.weights[layer] + states[layer])
                below = states[layer]
            named["sum"] = named["sum"] + below.sum(0)
        return states, named


def test_a_short_loop_over_a_list_is_unrolled_within_the_time_loop():
    model = scripted(LayersByNumber)
    check(model)
    assert program_text(model, *frames(4, 2)).count("rnnexport.loop_for") == 1


@torch.jit.script
def masked(x: Tensor, mask: Tensor, h: Tensor):
    for t in range(x.size(0)):
        h = mask[t] * torch.tanh(x[t] + h) + (1 - mask[t]) * h
    return h


def test_an_axis_of_size_one_broadcasts():
    check(masked, lambda t, b: (randn(t, b, 5), (randn(t, b, 1) > 0).float(), randn(b, 5)))


@torch.jit.script
def checked(x: Tensor):
    assert x.size(0) != 2, "two {frames} are too few"
    for t in range(x.size(0)):
        if x[t].max() > 100:
            raise ValueError(f"frame {t} of {x.size(0)} is clipped")
    return x.size(1) // (x.size(0) - 3)


def test_raise_and_assert_fail_at_run_time_with_their_message():
    compiled = check(checked, sizes=((7, 3), (1, 5)), dynamic_shapes=(TIME_AND_BATCH,))
    (x,) = frames(6, 2)
    x[4, 1, 0] = 200
    with pytest.raises(rnnexport.InputError, match="ValueError: frame 4 of 6 is clipped"):
        compiled(x)
    with pytest.raises(rnnexport.InputError, match=r"two \{frames\} are too few"):
        compiled(x[:2])
    with pytest.raises(rnnexport.InputError, match="division by zero"):
        compiled(x[:3])


@torch.jit.script
def squeezes(x: Tensor):
    y = x.sum(2)
    if x.size(1) == 1:
        y = y[:, 0]
    return y * 2


def test_the_example_decides_a_rank_and_each_call_is_checked():
    compiled = check(squeezes, sizes=((4, 1), (9, 1)))
    with pytest.raises(rnnexport.InputError):
        compiled(*frames(4, 2))
    report = rnnexport.explain(squeezes, frames(4, 1), dynamic_shapes=(TIME_AND_BATCH,))
    assert "asked to be dynamic" in report.unsupported[0].reason


@torch.jit.script
def lists_that_change(x: Tensor):
    pairs: list[tuple[Tensor, int]] = []
    stack: list[Tensor] = []
    slots = [torch.zeros_like(x[0])] * x.size(0)
    live, survivors = x[0], []
    for t in range(x.size(0)):
        pairs.append((x[t] * 2, t * t))
        if x[t].sum() > 0 and len(stack) > 0:
            stack.append(stack.pop() + x[t])
        else:
            stack.append(x[t])
        slots[-1 - t] = x[t] + t
        live = live[live[:, 0] > 0.2 * t - 1]
        survivors.append(live)
    weighted = [frame * weight for frame, weight in pairs]
    return torch.stack(weighted), torch.stack(stack), torch.cat(slots), torch.cat(survivors)


def test_lists_of_tuples_and_lists_that_shrink_or_are_assigned():
    check(lists_that_change)


@torch.jit.script
def grows_and_counts(x: Tensor):
    grown, first, mode = torch.empty(0), torch.jit.annotate(int | None, None), "quiet"
    seed = x.size(0)
    for t in range(x.size(0)):
        grown = torch.cat([grown, x[t : t + 1]])
        seed = seed * 6364136223846793005 + 1442695040888963407
        if first is None and x[t].sum() > 2:
            first, mode = t, "loud"
    levels, y = [], x[0]
    for _ in range(3):
        y = y.repeat(2, 2)
        levels.append(y)
    return grown, -1 if first is None else first, mode == "loud", seed % 1000, seed < 0, levels[1]


def test_growing_tensors_optional_numbers_and_products_that_wrap():
    check(grows_and_counts)


@torch.jit.script
def steps_that_keep_their_axis(x: Tensor):
    h, outputs = x[0], []
    for a, b in zip(x.split(1), x.chunk(x.size(0))):  # noqa: B905
        h = torch.tanh(h + a.squeeze(0) * b.squeeze(0))
        outputs.append(h)
    for t in range(x.size(0)):
        h = h * 0.5 + x[t : t + 1].squeeze(0)
    return torch.cat(outputs, 1), h


def test_splitting_into_single_steps_gives_pieces_of_size_one():
    check(steps_that_keep_their_axis)


class PicksAxes(nn.Module):
    def forward(self, x: Tensor):
        for axis in range(x.dim()):
            if x.size(axis) == 1:
                continue
            x = x.cumsum(axis)
            if x.sum() > 9:
                break
        return x


def test_a_short_loop_with_exits_may_pick_axes():
    check(scripted(PicksAxes))
