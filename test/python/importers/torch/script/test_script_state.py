"""Attributes that last from one call to the next."""

import importlib.util
from pathlib import Path

import pytest
import torch
from script_checks import TIME_AND_BATCH, assert_same, check, frames, randn, scripted
from torch import Tensor, nn

import rnnexport

pytestmark = pytest.mark.usefixtures("each_target")

ONE_BATCH = ((4, 2), (1, 2), (9, 2), (3, 2), (6, 2))


class Meter(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("peak", torch.zeros(5))
        self.register_buffer("ring", torch.zeros(3, 5))
        self.frames, self.energy, self.loud, self.gain = 2**40, 0.0, False, 1.5

    def forward(self, x: Tensor):
        old_peak = self.peak
        for t in range(x.size(0)):
            self.ring[self.frames % 3] = x[t].mean(0)
            self.frames += 1
            if x[t].max() > 1.5:
                self.peak = torch.maximum(self.peak, x[t].amax(0))
                self.loud = not self.loud
            else:
                self.energy += float(x[t].square().sum()) * self.gain
        return old_peak, self.ring.sum(0), self.frames, self.energy, self.loud


def test_scalars_and_buffers_written_in_loops_and_branches():
    model = scripted(Meter)
    compiled = check(model, dynamic_shapes=(TIME_AND_BATCH,))
    state = compiled.state_dict()
    assert set(state) == {"peak", "ring", "frames", "energy", "loud"}
    assert int(state["frames"]) == model.frames
    compiled.reset()
    assert_same(compiled(*frames(3, 2)), scripted(Meter)(*frames(3, 2)))


def test_the_source_is_not_changed():
    model = scripted(Meter)
    graph = str(model.inlined_graph)
    rnnexport.import_model(model, frames(4, 2))
    assert (model.frames, model.ring.count_nonzero(), str(model.inlined_graph)) == (2**40, 0, graph)


class Streaming(nn.Module):
    state: tuple[Tensor, Tensor] | None
    recent: list[Tensor]

    def __init__(self):
        super().__init__()
        self.lstm = nn.LSTM(5, 8)
        self.state, self.recent, self.calls = None, [], 0
        self.tail = torch.zeros(0)
        self.register_buffer("level", torch.zeros(1, 8))

    def forward(self, x: Tensor):
        self.calls += 1
        if self.calls % 4 == 0:
            self.state = None
        joined = torch.cat([self.tail, x])
        self.tail = joined[-2:]
        y, self.state = self.lstm(joined, self.state)
        self.level = 0.5 * self.level + y[-1]
        self.recent.append(y[0])
        if len(self.recent) > 3:
            self.recent.pop(0)
        return y, self.level, torch.stack(self.recent)


def test_state_that_starts_empty_or_as_none():
    check(scripted(Streaming), sizes=ONE_BATCH)


class Untyped(nn.Module):
    def __init__(self):
        super().__init__()
        self.lstm, self.hidden, self.lengths = nn.LSTM(5, 4), None, []
        self.register_buffer("last", None)

    def forward(self, x):
        y, self.hidden = self.lstm(x, self.hidden)
        self.lengths.append(x.size(0))
        last = self.last
        self.last = y[-1]
        return (y if last is None else y - last) * sum(self.lengths)


def test_a_plain_module_need_not_declare_the_types_of_such_state():
    check(Untyped().eval(), sizes=ONE_BATCH)


class Accumulator:
    def __init__(self, width: int):
        self.total = torch.zeros(width)

    def add(self, x: Tensor):
        self.total = self.total + x


class SharedBuffers(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("first", torch.ones(5))
        self.register_buffer("second", self.first)
        self.previous = torch.zeros(5)

    @torch.jit.export
    def step(self, x: Tensor, scale: float = 2.0):
        accumulator = Accumulator(5)
        for frame in x:
            accumulator.add(frame.sum(0))
        self.first += accumulator.total * scale
        result = self.second + self.previous
        self.previous = self.first
        return result


def test_attributes_that_are_one_tensor_stay_so():
    check(scripted(SharedBuffers), method="step")


class Cached(nn.Module):
    cache: dict[str, Tensor]

    def __init__(self):
        super().__init__()
        self.cache = {}
        self.attention = nn.MultiheadAttention(5, 1, batch_first=True)

    def forward(self, x: Tensor):
        if "mean" in self.cache:
            x = x + self.cache["mean"]
        with torch.no_grad():
            self.cache["mean"] = self.attention(x, x, x)[0].mean([0, 1])
        return x


def test_a_dict_that_gains_a_key():
    check(scripted(Cached), sizes=ONE_BATCH)


class KeepsAView(nn.Module):
    def __init__(self):
        super().__init__()
        self.table = torch.zeros(2, 5)
        self.row = self.table[0]

    def forward(self, x: Tensor):
        y = x + self.row
        self.table += 1
        return y


def test_a_write_that_the_next_call_would_miss_is_refused():
    with pytest.raises(rnnexport.UnsupportedError, match=r"self\.table \+= 1"):
        rnnexport.compile(scripted(KeepsAView), frames(4, 2))


@pytest.fixture(scope="module")
def silero():
    package = importlib.util.find_spec("silero_vad")
    return Path(package.origin).parent / "data" / "silero_vad.jit"


def sound(batch, samples):
    time = torch.arange(samples) / 16000
    pitch = 120 + 40 * torch.arange(batch)[:, None] + 30 * torch.sin(9 * time)
    voice = sum(torch.sin(2 * torch.pi * k * pitch * time) / k for k in range(1, 12))
    return 0.2 * voice * torch.sin(14 * time).relu() + 0.01 * randn(batch, samples)


def test_silero_frame_by_frame_with_a_change_of_batch(silero):
    published = torch.jit.load(silero)
    compiled = rnnexport.compile(silero, (torch.zeros(1, 512), 16000))
    for batch in (1, 3, 1):
        for chunk in sound(batch, 512 * 8).split(512, 1):
            want = published(chunk, 16000)
            torch.testing.assert_close(compiled(chunk, 16000), want, atol=1e-4, rtol=0)
    with pytest.raises(rnnexport.InputError, match="512"):
        compiled(torch.zeros(1, 500), 16000)


def test_silero_on_a_whole_recording_at_8_khz(silero):
    published = torch.jit.load(silero)
    compiled = rnnexport.compile(silero, (torch.zeros(2, 1000), 8000), method="audio_forward")
    for audio in (sound(2, 3001), sound(1, 256)):
        want = published.audio_forward(audio, 8000)
        torch.testing.assert_close(compiled(audio, 8000), want, atol=1e-4, rtol=0)
    with pytest.raises(rnnexport.InputError, match="too short"):
        compiled(torch.zeros(1, 100), 8000)


def test_a_call_that_always_raises_is_a_compile_error(silero):
    with pytest.raises(rnnexport.CompileError, match=r"Supported sampling rates: \[8000, 16000\]"):
        rnnexport.compile(silero, (torch.zeros(1, 512), 11025))
