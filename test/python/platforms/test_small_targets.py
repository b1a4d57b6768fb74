"""Where WebAssembly and Cortex-M differ most: indices, 16-bit floats, NaN and subnormal numbers."""

import json
import math

import numpy as np
import pytest
import torch
from firmware import check_in_firmware
from node_driver import check_under_node, prepare_for_node
from platform_driver import output_of
from platform_models import STREAMED, Call, Case
from torch import nn
from torch._higher_order_ops.scan import scan
from torch.nn import functional

import rnnexport


def _case(name, make, shapes=None, **options):
    """`make` gives a model, and the arguments of each call."""

    def imported():
        model, calls = make()
        axes = shapes or (None,) * len(calls[0])
        program = rnnexport.import_model(model, calls[0], dynamic_shapes=axes)
        return program, [Call("forward", tuple(x.numpy() for x in call)) for call in calls]

    return Case(name, imported, **options)


def _joined(*tensors, dtype=torch.float32):
    """The drivers take few outputs."""
    return torch.cat([each.to(dtype).flatten() for each in tensors])


def _far_indices():
    def model(x, number):
        k, length = number.item(), len(x)
        total = x[0] * 0
        for i in range(k, k + 3):
            total = total + i % 7
        for i in range(0, length * 2**31, 2**31):
            total = total + x[i >> 31]
        counts = torch.arange(length)
        sizes = torch.tensor([length * 2**31 + k, length**7 // 7, (length << 35) >> 3])
        picks = x[k % length], x[(k >> 32) % length], x[counts * 2654435761 * k % length]
        return (
            _joined(x[:k], x[k:], x[-k:], x[:: 2**32 + 1], x.roll(k), total, *picks),
            _joined(sizes, torch.arange(k, k + 3), counts * 2**31 + k, dtype=torch.int64),
            x.narrow(0, k // 2**41 * 2**32, 1),
        )

    # The last call fails, though the low bits of its position are in range.
    numbers = 2, 2**31 - 2, 2**31, 2**32 + 1, 2**40 + 2, 2**41
    return model, [(torch.randn(50 - 9 * i), torch.tensor(k)) for i, k in enumerate(numbers)]


class _AfterALayer(nn.Module):
    """What follows a product may flush subnormal numbers, and so takes Helium's vectors."""

    def __init__(self):
        super().__init__()
        self.layer = nn.Linear(8, 8)

    def forward(self, x, y, pcm, row):
        one = self.layer(row)[0] * 0 + 1
        x, y = x * one, y * one
        # The reciprocal shows which zero was taken.
        choices = 1 / torch.where(x <= y, x, y), 1 / torch.where(x >= y, x, y)
        extremes = [
            result
            for z in (x, x.double(), x.half())
            for result in (z.amax(0), z.amin(1), z.clamp(-77.5, 255), torch.copysign(y, z))
        ]
        integers = x.clamp(0, 255).to(torch.uint8), pcm.half()
        return _joined(*choices, *integers), _joined(*extremes), torch.rand_like(x)


def _special_numbers():
    numbers = torch.tensor([0.0, -0.0, 1.5, -300, 300, 0.25, -2, 7, math.inf, -math.inf, math.nan])
    x, y = numbers[torch.randint(11, (2, 8, 12))]
    x[0], y[0] = numbers[:2].repeat(6), numbers[:2].repeat_interleave(6)
    # The sign of a NaN is not kept, and so must not be copied.
    y[x.isnan()] = math.nan
    return _AfterALayer(), [(x, y, torch.randint(-70000, 70000, (12,)), torch.randn(8))]


class _Halves(nn.Module):
    def __init__(self, dtype):
        super().__init__()
        self.conv = nn.Conv1d(3, 9, 3, padding=2, dtype=dtype)
        # Sums of these are exact, in any order.
        for weights in self.conv.parameters():
            weights.data = torch.randint_like(weights, -4, 5)

    def forward(self, x, wide):
        dtype = self.conv.weight.dtype
        x, near = x.to(dtype), wide.float().to(dtype)
        moved = self.conv(x), x.mT.contiguous(), functional.pad(x, (x.shape[1], 1)), x.amax(1)
        rounded = wide.to(dtype), near, near.sign(), near * 3, (near > 0).to(dtype)
        return _joined(*moved), _joined(*rounded)


def _halves(dtype):
    limits = torch.finfo(dtype)
    ties = 1 + limits.eps * torch.tensor([0.5, 1.5, 0.5 + 2**-20, 0.3], dtype=torch.float64)
    scales = [1, -1, 0, limits.tiny, limits.tiny / 8, -limits.tiny * limits.eps / 2, limits.max]
    wide = torch.outer(torch.tensor(scales, dtype=torch.float64), ties).flatten()
    return _Halves(dtype), [(torch.randint(-4, 5, (3, n)).float(), wide) for n in (21, 4)]


class _Tiny(nn.Module):
    def __init__(self):
        super().__init__()
        self.short, self.long = nn.Linear(8, 8, bias=False), nn.Linear(2100, 9, bias=False)
        self.conv = nn.Conv1d(8, 9, 3, bias=False)
        for weights in self.parameters():
            weights.data.uniform_(0.5, 1)

    def forward(self, x, scores):
        rows = x[:160].view(20, 8)
        p = self.short(rows)
        logs = [each.log() for each in (p, self.long(x), self.conv(rows.T), x.sum(), scores.exp())]
        return _joined(*logs, p / p, p.sign(), p > 0, rows * 2 * 1e30 * 1e9)


def _tiny_numbers():
    return _Tiny(), [(torch.rand(2100) * 1e-39, torch.linspace(-94, -86, 13))]


CASES = (
    _case("indices", _far_indices, ({0: "T"}, None)),
    _case("special", _special_numbers),
    _case("float16", lambda: _halves(torch.float16), ({1: "T"}, None), tolerance=0),
    _case("bfloat16", lambda: _halves(torch.bfloat16), ({1: "T"}, None), tolerance=0),
    _case("tiny", _tiny_numbers),
)


@pytest.mark.parametrize("target", ["cortex-m4", "cortex-m55"])
def test_in_firmware(target, tmp_path):
    check_in_firmware(CASES, target, tmp_path)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_under_node(case, tmp_path):
    check_under_node(case, prepare_for_node(tmp_path))


def run_script(model, folder, script, given=None):
    """What a function's body returns, which sees a `stream` of the model, and `given`."""
    model.save(prepare_for_node(folder) / "model.wasm")
    (folder / "script.js").write_text(f"""
        import {{ load }} from "./model.js";
        const model = await load("model.wasm"), stream = model.createStream();
        const given = {json.dumps(given)};
        console.log(JSON.stringify((() => {{ {script} }})()));""")
    return json.loads(output_of("node", "script.js", cwd=folder))


@pytest.mark.parametrize("start", [2**31 - 8, 2**32 - 8, 2**40 + 1])
def test_a_position_does_not_wrap(start, tmp_path):
    chunks = [torch.randn(1, 3, n).numpy() for n in (1, 2, 2, 7, 0, 13)]
    native = STREAMED.compiled("cpu").clone()
    native.load_state_dict(native.state_dict() | {"rnnexport.stream.position": np.array(start)})
    expected = [native(chunk) for chunk in chunks]
    script = """
        const [start, chunks] = given, state = stream.getState(), key = "rnnexport.stream.position";
        state[key].data[0] = BigInt(start);
        stream.setState(state);
        const listed = (outputs) => [...Object.values(outputs)[0].data];
        const outputs = chunks.map((numbers) => listed(stream.run({
          x: { data: Float32Array.from(numbers), shape: [1, 3, numbers.length / 3] } })));
        return [Number(stream.getState()[key].data[0]), ...outputs, listed(stream.flush())];"""
    given = start, [chunk.ravel().tolist() for chunk in chunks]
    position, *outputs = run_script(STREAMED.compiled("wasm32"), tmp_path, script, given)
    assert position == start + 25
    for got, want in zip(outputs, [*expected, native.flush()], strict=True):
        np.testing.assert_allclose(got, want.ravel(), 1e-5, 1e-5)


def test_a_size_past_the_limits_fails_only_its_call(tmp_path):
    def model(n):
        rows, columns, repeats, padding, trips = (n[i].item() for i in range(5))
        row, total = n.float(), torch.zeros(())
        for _ in range(trips):
            total = total.cos()
        grown = torch.ones(rows, columns), row.repeat(repeats), functional.pad(row, (padding, 0))
        return total, *grown

    # In 32 bits, most of these would wrap to small sizes.
    far = 2**32 + 1
    sizes = [[2**16, 2**16, 1, 1, 1], [far, far, 1, 1, 1], [2**14, 2**14, 1, 1, 1]]
    sizes += [[far if i == j else 1 for j in range(5)] for i in range(5)]
    sizes += [[1, 1, 2**32 // 5 + 1, 1, 1], [1, 1, 1, 2**31 - 2, 1], [2, 3, 4, 5, 6]]
    example = (torch.tensor(sizes[-1]),)
    compiled = rnnexport.compile(model, example, dynamic_shapes=(None,), target="wasm32")
    script = """
        return given.map((n) => {
          try {
            const outputs = stream.run({ n: { data: BigInt64Array.from(n, BigInt), shape: [5] } });
            return Object.values(outputs).map(({ shape }) => shape);
          } catch (error) {
            return error.status ?? String(error);
          }
        });"""
    *failures, shapes = run_script(compiled, tmp_path, script, sizes)
    assert set(map(str, failures)) <= {"OUT_OF_MEMORY", "CHECK_FAILED"}, failures
    assert shapes == [[], [2, 3], [20], [10]]


class _Fading(nn.Module):
    def __init__(self):
        super().__init__()
        self.elman, self.lstm = nn.RNN(4, 19, bias=False), nn.LSTM(4, 19, bias=False)
        for name in ("elman_h", "lstm_h", "lstm_c"):
            self.register_buffer(name, torch.rand(1, 19) + 0.5)
        self.register_buffer("level", torch.ones(19))

    def forward(self, x):
        def step(level, row):
            return 0.75 * level + row[0], row.clone()

        self.level = scan(step, self.level, x)[0]
        _, self.elman_h = self.elman(x, self.elman_h)
        _, (self.lstm_h, self.lstm_c) = self.lstm(x, (self.lstm_h, self.lstm_c))


def test_a_fading_state_reaches_zero(tmp_path):
    """WebAssembly has no mode that flushes, and a subnormal state would be slow for ever."""
    torch.manual_seed(0)
    example, shapes = (torch.randn(5, 4),), ({0: "T"},)
    compiled = rnnexport.compile(_Fading().eval(), example, dynamic_shapes=shapes, target="wasm32")
    script = """
        return given.map(([steps, level]) => {
          stream.reset();
          stream.run({ x: { data: new Float32Array(4 * steps).fill(level), shape: [steps, 4] } });
          return Object.values(stream.getState()).map(({ data }) => [...data]);
        });"""
    early, *late = run_script(compiled, tmp_path, script, [(20, 0), (900, 0), (900, 1e-40)])
    assert np.shape(early) == (4, 19)
    assert np.all(early)
    np.testing.assert_array_equal(late, 0)
