"""Sequences and optionals in control flow, and at a model's boundary."""

import io

import numpy as np
import onnx
import pytest
import torch
from onnx_checks import assert_matches_runtime, floats, parse
from torch import Tensor, nn

import rnnexport

pytestmark = [pytest.mark.filterwarnings("ignore"), pytest.mark.usefixtures("each_target")]


class ReadsHistory(nn.Module):
    def forward(self, x):
        steps, recent = [x[0]], [x[0], x[0], x[0]]
        for t in range(1, x.size(0)):
            context = torch.stack(steps).mean(0)
            steps.append(torch.tanh(steps[-1] + steps[t // 2] * context + x[t] - recent[0]))
            del recent[0]
            recent.append(steps[t])
        return torch.stack(steps), torch.cat(recent, 1)


class StackOfStates(nn.Module):
    def forward(self, x):
        states = [torch.zeros_like(x[0]), torch.ones_like(x[0]), x[0]]
        uneven = [x[0], x[0, :, :1], x[0, :, :3]]
        for t in range(x.size(0)):
            below = x[t]
            for layer in range(len(states)):
                below = torch.tanh(states[layer] + below + uneven[layer].sum(1, keepdim=True))
                states[layer] = below
                uneven[layer] = uneven[layer] * 0.5
        return torch.stack(states), torch.cat(uneven, 1)


class Emits(nn.Module):
    def forward(self, x):
        kept, pieces = [x[0]], [x[0]]
        backward: list[Tensor] = []
        for t in range(x.size(0)):
            backward.insert(0, x[t] + kept[-1])
            for k in range(2):
                if bool(x[t, 0, k] > 0):
                    kept.append(x[t] * kept[len(kept) - 1])
                    pieces.append(pieces[0][:, : t + 1].sin())
        return torch.stack(kept), torch.cat(pieces, 1), torch.stack(backward)


class RewritesSteps(nn.Module):
    def forward(self, x):
        steps = list(x.unbind(0))
        for t in range(1, len(steps)):
            steps[t] = torch.tanh(steps[t] + steps[t - 1])
        return torch.stack(steps), [each * 2 for each in x.split(2)]


class OptionalState(nn.Module):
    def forward(self, x, h: Tensor | None):
        before = h
        for t in range(x.size(0)):
            before = h
            h = x[t] if h is None else torch.tanh(h + x[t])
        return h, before


def exported(module, *example, **axes):
    file, axes = io.BytesIO(), {"x": {0: "T", 1: "B"}, **axes}
    options = {"input_names": list(axes), "dynamic_axes": axes, "opset_version": 17}
    torch.onnx.export(torch.jit.script(module), example, file, dynamo=False, **options)
    return onnx.load_from_string(file.getvalue())


@pytest.mark.parametrize("module", [ReadsHistory, StackOfStates, Emits, RewritesSteps])
def test_scripted_lists(module):
    model = exported(module(), torch.randn(5, 2, 4))
    assert_matches_runtime(model, (floats(9, 3, 4),), (floats(1, 1, 4),), (floats(4, 2, 4),))


def test_scripted_optional_state():
    model = exported(OptionalState(), torch.randn(5, 2, 4), torch.randn(2, 4), h={0: "B"})
    compiled = rnnexport.compile(model)
    # ONNX Runtime holds the body to the example's batch size, which the exporter declares there.
    for steps, batch, has_state in ((9, 3, True), (7, 2, False), (1, 1, False), (0, 2, False)):
        call = torch.randn(steps, batch, 4), torch.randn(batch, 4) if has_state else None
        torch.testing.assert_close(compiled(*call), OptionalState()(*call))


def test_positions_that_only_a_call_knows():
    model = parse("""g (float[T,N] x, float[N] v, float[M] w, int64 i, int64[K] cuts)
            => (more, fewer, swapped, mixed, picked, pieces, count) {
        rows = SplitToSequence<keepdims=0>(x)
        first = SequenceAt(rows, i)
        negated = Neg(first)
        more = SequenceInsert(rows, v, i)
        fewer = SequenceErase(rows, i)
        swapped = SequenceInsert(fewer, negated, i)
        few = SequenceConstruct(v, w, first)
        less = SequenceErase(few, i)
        mixed = SequenceInsert(less, w, i)
        picked = SequenceAt(few, i)
        pieces = SplitToSequence<axis=1>(x, cuts)
        count = SequenceLength(pieces)
    }""")
    given = floats(4, 3), floats(3), floats(5)
    calls = [
        (*given, np.array(i), np.array([1, 2][:: i or 1] + [0] * (i == 0))) for i in (0, 1, -1)
    ]
    compiled = assert_matches_runtime(model, *calls, (*given, np.array(-2), np.array([3])))
    with pytest.raises(rnnexport.InputError, match="position -5 is outside a sequence of 4"):
        compiled(*given, np.array(-5), np.array([3]))
    with pytest.raises(rnnexport.InputError, match="which is split"):
        compiled(*given, np.array(0), np.array([1, 1]))


def test_uneven_pieces_of_any_length():
    model = parse(
        """g (float[2,T] x, int64 n) => (pieces, first, last, whole, rows) {
        pieces = SplitToSequence<axis=1>(x, three)
        first = SequenceAt(pieces, zero)
        halves = SplitToSequence<axis=-1>(x, n)
        last = SequenceAt(halves, minus)
        whole = ConcatFromSequence<axis=1>(halves)
        one = SplitToSequence<axis=1>(first, three)
        rows = ConcatFromSequence<axis=0, new_axis=1>(one)
    }""",
        three=3,
        zero=0,
        minus=-1,
    )
    assert_matches_runtime(model, *((floats(2, t), np.array(4)) for t in (1, 3, 7, 8)))


def test_branches_return_sequences_and_a_map_runs_over_them():
    model = parse(
        """g (float[T,3] x, float[3] v, bool c) => (chosen, maybe, scaled, heads) {
        chosen, maybe = If(c) <
            then_branch = t () => (seq(float[3]) a, optional(seq(float[3])) b) {
                a = SplitToSequence<keepdims=0>(x)
                b = Optional(a)
            },
            else_branch = e () => (seq(float[3]) p, optional(seq(float[3])) q) {
                p = SequenceConstruct(v, v)
                q = Optional<type = seq(float[3])>()
            }>
        scaled, heads = SequenceMap(chosen, v) <
            body = m (float[3] item, float[3] by) => (float[3] product, int64[1,?] positive) {
                product = Mul(item, by)
                above = Greater(item, zero)
                positive = NonZero(above)
            }>
    }""",
        zero=np.float32(0),
    )
    assert_matches_runtime(model, *((floats(5, 3), floats(3), np.array(c)) for c in (True, False)))


GROWING = """g (float[T,64] x) => (float[T,64] y) {
    rows = SplitToSequence<keepdims=0>(x)
    n = SequenceLength(rows)
    first = SequenceAt(rows, zero)
    start = SequenceConstruct(first)
    last = Loop(n, "", START) <body = g (int64 i, bool c, seq(float[64]) s)
                                  => (bool d, seq(float[64]) next) {
        d = Identity(c)
        old = SequenceAt(s, i)
        new = Neg(old)
        BODY
    }>
    y = ConcatFromSequence<axis=0, new_axis=1>(last)
}"""


@pytest.mark.parametrize(
    ("start", "body"),
    [
        ("start", "next = SequenceInsert(s, new)"),
        ("start", "next = SequenceInsert(s, new, zero)"),
        ("start", "end = Add(i, one)  next = SequenceInsert(s, new, end)"),
        ("rows", "rest = SequenceErase(s, i)  next = SequenceInsert(rest, new, i)"),
    ],
)
def test_a_trip_does_not_copy_the_sequence(start, body):
    model = parse(GROWING.replace("START", start).replace("BODY", body), zero=0, one=1)
    assert_matches_runtime(model, (floats(6, 64),))
    text = str(rnnexport.import_model(model))
    loop = text[text.index("rnnexport.loop_for") : text.index("rnnexport.continue")]
    assert loop.count("tensor.extract_slice") == 1
    assert loop.count("tensor.concat") + loop.count("tensor.insert_slice") == 1


def test_optional_inputs_may_be_left_out():
    model = parse(
        """g (optional(float[2,N]) a, float[N] x, optional(float) gain) => (y, same) {
        given = OptionalHasElement(a)
        h = If(given) <
            then_branch = t () => (float[2,N] p) { p = OptionalGetElement(a) },
            else_branch = e () => (float[1,N] q) { q = Unsqueeze(x, zero) }>
        by = OptionalGetElement(gain)
        y = Mul(h, by)
        same = Identity(a)
    }""",
        zero=[0],
    )
    x, gain = floats(3), np.array(0.5, np.float32)
    compiled = assert_matches_runtime(model, (floats(2, 3), x, gain), (None, x, gain))
    np.testing.assert_array_equal(compiled(x=x, gain=gain)[0], [x / 2])
    assert compiled(floats(2, 0), x, gain)[1].shape == (2, 0)
    for wrong in (floats(1, 3), floats(0, 3)):
        with pytest.raises(rnnexport.InputError, match="input 'a'.*size of axis 0: expected 2"):
            compiled(wrong, x, gain)
    with pytest.raises(rnnexport.Error, match="node 'by'.*the optional is empty"):
        rnnexport.import_model(model, (None, x, None))


def test_what_a_sequence_cannot_be():
    model = parse(
        """g (seq(float[N]) s, float x, int64 i) => (y) {
            t = SequenceInsert(s, x)
            y = SequenceAt(t, i)
        }"""
    )
    with pytest.raises(rnnexport.UnsupportedError, match="input 's'.*list of arrays"):
        rnnexport.import_model(model)
    with pytest.raises(rnnexport.UnsupportedError, match="node 'y'.*1 axes and float32 with 0"):
        rnnexport.import_model(model, ([floats(2)],))
