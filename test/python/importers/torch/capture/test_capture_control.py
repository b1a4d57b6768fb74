"""Python's loops and branches, on sizes and on data."""

import contextlib
import functools
import itertools
import math
import operator

import pytest
import torch
from capture_checks import Cases, agree, model_of, program_text
from export_checks import assert_agrees
from torch import nn

import rnnexport

case = Cases()


@case
def over_rows_and_ranges(m, x):
    h = torch.zeros_like(x[0])
    for row in x:
        h = m.cell(row, h)
    for t in reversed(range(1, len(x), 2)):
        h = m.mix(h) * x[t] + t
    for t in range(len(x) - 1, -1, -1):
        h = h.tanh() + x[t]
    return h


@case
def over_pieces(m, x):
    total = 0
    for k, (piece, row) in enumerate(zip(x.split(2), x.flip(0).unbind(), strict=False), start=1):
        total = 0.5 * total + piece.sum(0) * row / k
    for piece in reversed(x.chunk(len(x), 0)):
        total = total.tanh() + piece[0]
    return total


@case
def breaks_and_continues(m, x):
    h, taken = torch.zeros_like(x[0]), 0
    for row in x:
        if row.mean() < -0.3:
            continue
        h, taken = m.cell(row, h), taken + 1
        if taken == 3:
            break
    else:
        h = -h
    return h, taken


@case
def returns_from_nested_loops(m, x):
    for t in range(len(x)):
        for b in range(x.size(1)):
            if x[t, b, 0] > 0.8:
                return x[t, b], t, b
    return m.mix(x[0, 0]), -1, -1


@case
def whiles(m, x):
    h, steps, done = x.sum(0), 0, False
    while h.abs().max() > 0.1 and steps < 20:
        h, steps = h * 0.5, steps + 1
    while not done:
        h = h * 3 + 0.01
        done = bool(h.abs().sum() > 1)
    n = len(x)
    while True:
        n //= 2
        if not n:
            break
        h = h + n
    return h, steps


@case
def boolean_operators_give_their_operands(m, x):
    first = (x.sum() > 0 and len(x)) or 7
    second = len(x) - 1 or x.size(1) + 10
    return x * second if 1 < len(x) <= 5 or not x.mean() > 0 else -x, int(first)


@case
def first_set_inside(m, x):
    previous, level = None, 0
    for row in x:
        last = m.mix(row)
        level += 0.5
        if previous is not None:
            last = last - previous
        previous = row
    return last * level


@case
def comprehensions(m, x):
    rows = [m.mix(row) * t for t, row in enumerate(x) if t != 1]
    pairs = [a * b for a in x[:2] for b in x]
    means = {name: f(x) for name, f in (("low", torch.amin), ("high", torch.amax))}
    return torch.stack(rows), torch.cat(pairs), sum(row.sum() for row in x), means


@case
def reductions_in_python(m, x):
    firsts = x[:, 0, 0]
    return (
        any(value > 1 for value in firsts),
        all(row.max() > -0.5 for row in x),
        max(firsts),
        min(x, key=lambda row: row.sum()),
        functools.reduce(operator.mul, map(torch.cos, x)),
        next((t for t in range(len(x)) if firsts[t] > 0), -1),
        len(list(filter(lambda row: row.sum() > 0, x))),
        torch.stack(sorted(x[0, 0], reverse=True)),
    )


def frames(x, hop):
    start = 0
    while start < len(x):
        yield x[start : start + hop].mean(0)
        start += hop
    yield from x[:2]


@case
def generators(m, x):
    h = None
    for k, frame in enumerate(frames(x, 2)):
        h = m.cell(frame, h) + k
        if k == 3:
            break
    return h, torch.stack(list(frames(x, 3)))


@case
def endless_counter(m, x):
    h = x.mean(0).abs() + 0.1
    for step in itertools.count(1):
        h = h * 1.5 + step / 99
        if h.sum() > 10:
            break
    return h, step


@case
def what_one_arm_knows_stays_there(m, x):
    rest, pair = len(x) % 3, (None if len(x) == 1 else x[1], len(x))
    if len(x) == 1:
        if x.size(1) > 1:
            return rest, pair[0] is None, pair[1]
    elif x.sum() > 0:
        return rest + 1, pair[0] is None, pair[1]
    return rest + 2, pair[0] is None, pair[1]


@case
def closures(m, x):
    total = torch.zeros(3)

    def add(row, gain=2):
        nonlocal total
        if row.sum() > 0:
            total = total + gain * row.sum(0)

    for row in x:
        add(row)
    return total


@case
def matches(m, x):
    match x.shape, int(x[0, 0].argmax()):
        case (1, *_), _:
            return x
        case _, 0 | 1 as best if len(x) > 2:
            return x + best
        case _:
            return -x


@case
def handlers_and_managers(m, x):
    log = []
    with contextlib.suppress(KeyError):
        {}["absent"]
    try:
        assert len(x) > 2
        x = x[2:]
    except AssertionError:
        x = -x
    with torch.no_grad():
        try:
            for row in x:
                if row.sum() > 2:
                    return row
                x = x * 0.9
        except IndexError:
            x = x * 0
        finally:
            log.append(1)
    try:
        x = x.reshape(3, 3, 3, 3, -2)
    except RuntimeError:
        x = x + len(log)
    return x[0]


@case
def picks_a_layer_by_data(m, x):
    layers = nn.ModuleList([m.mix, nn.Tanh(), nn.Identity()])
    return torch.stack([layers[int(row[0].argmax())](row) for row in x])


@case
def alternates_layers(m, x):
    h, layers = x[0], [m.mix, torch.tanh]
    for t in range(len(x)):
        h = layers[t % 2](h + x[t])
    return h


@case
def double_buffers(m, x):
    front, back = torch.zeros_like(x[0]), torch.ones_like(x[0])
    for row in x:
        back.mul_(0.5).add_(front + row)
        front, back = back, front
    return front, back


@case
def writes_in_place(m, x):
    out, h = torch.empty_like(x), x.new_zeros(x.shape[1:])
    for t in range(len(x)):
        h += x[t]
        h %= -1.5
        out[t] = h
        out[t, :, 0] *= out[max(t - 1, 0), :, 1]
    return out


@case
def arithmetic_on_sizes(m, x):
    n = len(x)
    whole = int(4 * math.ceil(n / 4)), -n // 3, -n % 3, round(n / 2), divmod(n, 2), n.bit_length()
    return (
        whole,
        2 ** math.ceil(math.log2(n)),
        max(n / 3, 1.0),
        min(n, 2),
        x * math.sqrt(n) / float(n),
    )


@pytest.mark.parametrize("function", case)
def test_agrees_with_eager(function):
    agree(function)


def test_a_long_loop_of_fixed_count_stays_a_loop():
    def counted(m, x):
        for step in range(500):
            x = m.mix(x).tanh() + step / 500
        return x

    def conditional(m, x):
        step = 0
        while step < 500:
            x, step = m.mix(x).tanh(), step + 1
        return x

    for function in (counted, conditional):
        text = program_text(model_of(function), torch.randn(2, 3))
        assert text.count("rnnexport.loop_for") == 1
        assert text.count("math.tanh") == 1
        agree(function)


def test_a_long_loop_over_layers_is_unrolled():
    def run(m, x):
        for k in range(len(m.layers)):
            x = getattr(m, f"gain{k}") * m.layers[k](x)
        return x

    gains = {f"gain{k}": 1 + k / 10 for k in range(20)}
    agree(run, layers=nn.ModuleList(nn.Linear(3, 3) for _ in range(20)), **gains)


def test_errors_fail_the_call_with_their_messages():
    def run(m, x):
        assert len(x) != 2, f"got {len(x)} rows of {x.shape}"
        for t, row in enumerate(x):
            if row.max() > 100:
                raise ValueError("row %d is loud, at %.1f" % (t, row.max()))  # noqa: UP031
            last = row
        return last

    compiled = agree(run, [(3, 2), (1, 1)])
    loud = torch.zeros(4, 1, 3).index_fill(0, torch.tensor(2), 200)
    for x, message in [
        (torch.ones(2, 5, 3), r"AssertionError: got 2 rows of torch.Size\(\[2, 5, 3\]\)"),
        (loud, r"control.py:\d+: ValueError: row 2 is loud, at \?"),
        (torch.ones(0, 1, 3), "'last' is used before it is set"),
    ]:
        with pytest.raises(rnnexport.InputError, match=message):
            compiled(x)


def test_an_int_that_outgrows_64_bits_fails_the_call():
    def run(m, x):
        code = 1
        for _ in x:
            code = code * 1_000_003 + 7
        return code % 1000

    compiled = agree(run, [(2, 1), (3, 1)])
    with pytest.raises(rnnexport.InputError, match="64 bits"):
        compiled(torch.ones(4, 1, 3))


def catches_outside(m, x):
    try:
        if x.sum() > 0:
            raise ValueError
    except ValueError:
        return -x
    return x


def draws_in_a_loop(m, x):
    gains = itertools.cycle([1, 2])
    return torch.stack([row * next(gains) for row in x])


def writes_an_array_in_a_loop(m, x):
    counts = bytearray(1)
    for _ in x:
        counts[0] += 1
    return x * counts[0]


def names_by_data(m, x):
    return {"0.5": x}.get(f"{x.mean():.1f}", -x)


@pytest.mark.parametrize(
    ("function", "message", "line"),
    [
        (catches_outside, "code outside that condition catches it", 3),
        (draws_in_a_loop, "made before it", 2),
        (writes_an_array_in_a_loop, "made before it", 2),
        (names_by_data, "only be printed or raised", 1),
    ],
)
def test_what_cannot_be_followed_is_refused_at_its_line(function, message, line):
    example, shapes = (torch.randn(4, 2, 3),), ({0: "T"},)
    (obstacle,) = rnnexport.explain(model_of(function), example, dynamic_shapes=shapes).unsupported
    assert message in obstacle.reason
    assert obstacle.location == f"{__file__}:{function.__code__.co_firstlineno + line}"


def test_a_loop_that_must_be_unrolled_fixes_its_axis_and_says_so():
    model, x = model_of(draws_in_a_loop), torch.randn(4, 2, 3)
    line = draws_in_a_loop.__code__.co_firstlineno + 2
    with pytest.warns(UserWarning, match=f"control.py:{line}: .* fixed to 4.* axis 0 of 'args_0'"):
        compiled = rnnexport.compile(model, (x,))
    assert_agrees(compiled, model, (x,), (torch.randn(4, 5, 3),))


def test_an_obstacle_that_only_other_sizes_meet_refuses_those():
    model = model_of(lambda m, x: x if len(x) > 2 else torch.special.airy_ai(x))
    with pytest.warns(UserWarning, match="sizes that lead here are refused"):
        compiled = rnnexport.compile(model, (torch.ones(4),))
    assert_agrees(compiled, model, (torch.randn(3),))
    with pytest.raises(rnnexport.InputError, match="airy_ai"):
        compiled(torch.ones(2))
    assert rnnexport.explain(model, (torch.ones(4),), dynamic_shapes=({0: "T"},)).unsupported
