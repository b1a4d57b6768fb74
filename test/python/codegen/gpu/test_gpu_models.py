"""Whole models on a GPU: cells, products, control flow, checks and state."""

import importlib.util
from pathlib import Path

import pytest
import torch
from gpu_checks import assert_same, compile_and_compare, sequences
from torch import nn

import rnnexport

pytestmark = pytest.mark.usefixtures("exact_memory")


def growth(cuda, counter, compiled, short, long):
    """How much more the counter rises in the long call than in the short one."""
    compiled(*long), compiled(*long)
    readings = [getattr(cuda, counter)]
    for args in (short, long):
        compiled(*args)
        readings.append(getattr(cuda, counter))
    return (readings[2] - readings[1]) - (readings[1] - readings[0])


class HandWrittenLSTM(nn.Module):
    def __init__(self):
        super().__init__()
        self.input, self.hidden = nn.Linear(5, 96), nn.Linear(24, 96)

    def forward(self, x):
        h, c, outputs = x.new_zeros(x.size(1), 24), x.new_zeros(x.size(1), 24), []
        for t in range(x.size(0)):
            i, f, g, o = (self.input(x[t]) + self.hidden(h)).chunk(4, 1)
            c = f.sigmoid() * c + i.sigmoid() * g.tanh()
            h = o.sigmoid() * c.tanh()
            outputs.append(h)
        return torch.stack(outputs)


class NormalizedCell(nn.Module):
    def __init__(self):
        super().__init__()
        self.gate, self.norm = nn.Linear(5 + 40, 40), nn.LayerNorm(40)
        self.mix = nn.Parameter(torch.randn(40, 40) / 6)

    def forward(self, x):
        h, outputs = x.new_zeros(x.size(1), 40), []
        for frame in x:
            h = self.norm(self.gate(torch.cat([frame, h @ self.mix], dim=1))).tanh()
            outputs.append(h)
        return torch.stack(outputs, dim=1)


class Attending(nn.Module):
    def __init__(self):
        super().__init__()
        self.cell = nn.GRUCell(5, 5)

    def forward(self, x):
        memory, h = x.transpose(0, 1), x[0]
        for _ in range(x.size(0)):
            weights = torch.bmm(memory, h.unsqueeze(2)).softmax(1)
            h = self.cell((weights * memory).sum(1), h)
        return h


class ScannedCell(nn.Module):
    def __init__(self):
        super().__init__()
        self.cell = nn.GRUCell(5, 16)

    def forward(self, x):
        def step(h, frame):
            h = self.cell(frame, h)
            return h, h.clone()

        return torch._higher_order_ops.scan(step, x.new_zeros(x.size(1), 16), x)


class Pondering(nn.Module):
    def __init__(self):
        super().__init__()
        self.cell = nn.GRUCell(5, 3)

    def forward(self, x):
        h = x.new_zeros(x.size(1), 3)
        for t in range(x.size(0)):
            for _ in range(t % 3):
                h = self.cell(x[t], h)
        return h


class Clockwork(nn.Module):
    def __init__(self):
        super().__init__()
        self.fast, self.slow = nn.Linear(5, 5), nn.Linear(5, 5)

    def forward(self, x):
        h, c = x.new_zeros(x.size(1), 5), x.new_zeros(x.size(1), 5)
        for t in range(x.size(0)):
            h = (x[t] + self.fast(h)).tanh()
            if t % 2 == 0:
                c = (h + self.slow(c)).tanh()
        return h, c


class Skipping(nn.Module):
    def __init__(self):
        super().__init__()
        self.cell = nn.GRUCell(5, 7)

    def forward(self, x):
        h = x.new_zeros(x.size(1), 7)
        for t in range(x.size(0)):
            if bool(x[t].sum() > 0):
                h = self.cell(x[t], h)
        return h


class AttendingOverTime(nn.Module):
    """The batch is the second axis of most of its ops."""

    def forward(self, x):
        h = x[0]
        for _ in range(x.size(0)):
            h = ((x * h).sum(2, keepdim=True).softmax(0) * x).sum(0).tanh()
        return h


CELLS = [HandWrittenLSTM, NormalizedCell, Attending, AttendingOverTime, ScannedCell]


@pytest.mark.parametrize("kind", [*CELLS, Pondering, Clockwork, Skipping])
def test_a_hand_written_cell_runs_in_one_launch(cuda, kind):
    compiled = compile_and_compare(kind().requires_grad_(False), *sequences(5))
    assert growth(cuda, "launches", compiled, *sequences(5, (2, 2), (9, 2))) == 0


class AcrossTheBatch(nn.Module):
    def __init__(self):
        super().__init__()
        self.cell = nn.RNNCell(5, 12)

    def forward(self, x):
        h = x.new_zeros(x.size(1), 12)
        for frame in x:
            h = self.cell(frame, h - h.mean(0))
        return h


def test_rows_that_depend_on_each_other_share_a_block_while_they_are_few(cuda):
    compiled = compile_and_compare(AcrossTheBatch(), *sequences(5, (6, 3), (1, 1), (3, 900)))
    assert growth(cuda, "launches", compiled, *sequences(5, (2, 4), (5, 4))) == 0
    assert growth(cuda, "launches", compiled, *sequences(5, (2, 900), (3, 900))) > 0


class TwoTables(nn.Module):
    """Each step changes two large tensors that all rows share."""

    def __init__(self):
        super().__init__()
        self.a, self.b = nn.Parameter(torch.randn(16384)), nn.Parameter(torch.randn(16384))

    def forward(self, x):
        h, a, b = x[0] * 0, self.a * 2, self.b * 3
        for t in range(x.size(0)):
            a, b = a.sin(), b.cos()
            h = (h + x[t] * a[:5] + b[:5]).tanh()
        return h


def test_what_all_rows_share_may_be_too_large_for_a_copy_in_each_block(cuda):
    cuda.configure(compute_capability=86)
    compile_and_compare(torch.jit.script(TwoTables()), *sequences(5, (2, 2)))


class Embedding(nn.Module):
    """Checks the indices of the whole batch on each trip."""

    def __init__(self, hidden):
        super().__init__()
        self.embed, self.cell = nn.Embedding(9, 6), nn.GRUCell(6, hidden)

    def forward(self, tokens):
        h = torch.zeros(tokens.size(1), self.cell.hidden_size)
        for t in range(tokens.size(0)):
            h = self.cell(self.embed(tokens[t]), h)
        return h


@pytest.mark.parametrize("hidden", [128, 160])
def test_an_embedding_in_the_loop_leaves_the_rows_apart(cuda, hidden):
    tokens = torch.randint(9, (4, 5))
    compiled = compile_and_compare(Embedding(hidden), (tokens,), (tokens[:2, :1],))
    assert growth(cuda, "launches", compiled, (tokens[:1],), (tokens,)) == 0
    tokens[2, 3] = 9
    with pytest.raises(rnnexport.InputError, match="index 9 is out of range"):
        compiled(tokens)


class ChosenRows(nn.Module):
    def __init__(self):
        super().__init__()
        self.gru = nn.GRU(5, 8)

    def forward(self, x, mask, count):
        return self.gru(x[:, mask])[0], self.gru(x[:, : int(count)])[0]


def test_a_batch_whose_size_comes_from_data():
    calls = [(torch.randn(4, 3, 5), torch.arange(3) != n, torch.tensor(n)) for n in (2, 3, 1)]
    compile_and_compare(ChosenRows(), *calls)


class Products(nn.Module):
    def __init__(self):
        super().__init__()
        self.linear = nn.Linear(21, 70)
        self.convolution = nn.Conv1d(21, 34, 3, stride=2, padding=1)
        self.grouped = nn.Conv1d(21, 99, 2, groups=3)

    def forward(self, x):
        channels = x.transpose(1, 2)
        scores = x @ channels
        return self.linear(x).relu(), self.convolution(channels), self.grouped(channels), scores


def test_products_agree_in_tiles_and_point_by_point(cuda):
    compile_and_compare(Products(), *sequences(21, (2, 5), (1, 2), (17, 131)))


class Recognizer(nn.Module):
    def __init__(self):
        super().__init__()
        self.features = nn.Sequential(
            nn.Conv2d(1, 6, 3, padding=1), nn.BatchNorm2d(6), nn.ReLU(), nn.MaxPool2d(2)
        )
        self.features[1].running_mean.normal_()
        self.lstm, self.classes = nn.LSTM(24, 20, bidirectional=True), nn.Linear(40, 11)

    def forward(self, image):
        columns = self.features(image).flatten(1, 2).permute(2, 0, 1)
        return self.classes(self.lstm(columns)[0]).log_softmax(2)


def test_a_text_recognizer():
    compile_and_compare(Recognizer(), (torch.randn(2, 1, 8, 14),), (torch.randn(3, 1, 8, 41),))


class Decoder(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed, self.cell = nn.Embedding(7, 8), nn.GRUCell(8, 16)
        self.project = nn.Linear(16, 7)

    def forward(self, h, stop):
        token = torch.zeros(1, dtype=torch.long)
        tokens: list[torch.Tensor] = [token]
        while len(tokens) < 12 and bool(token != stop):
            h = self.cell(self.embed(token), h)
            token = self.project(h * 8).argmax(dim=1)
            tokens.append(token)
        return torch.cat(tokens), h


def test_a_decoder_stops_where_the_data_says():
    model = Decoder()
    calls = [(torch.randn(1, 16), torch.tensor([stop])) for stop in range(7)]
    assert len({len(model(*args)[0]) for args in calls}) > 2
    compile_and_compare(model, *calls)


class Tagger(nn.Module):
    """Checks an index on each trip."""

    def __init__(self, hidden):
        super().__init__()
        self.embed, self.cell = nn.Embedding(9, 6), nn.GRUCell(6, hidden)
        self.register_buffer("h", torch.randn(1, hidden))

    def forward(self, tokens):
        h = self.h
        for t in range(tokens.size(0)):
            h = self.cell(self.embed.weight[int(tokens[t])].unsqueeze(0), h)
        self.h = h
        return h


@pytest.mark.parametrize("hidden", [16, 200, 900])
def test_a_check_in_a_loop_costs_no_wait_and_keeps_the_state(cuda, hidden, monkeypatch):
    monkeypatch.delenv("RNNEXPORT_CUDA_EXACT_MEMORY")
    model, tokens = Tagger(hidden), torch.tensor([3, 8, 0])
    compiled = compile_and_compare(model, (tokens,))
    with pytest.raises(rnnexport.InputError, match="index 1000000 is out of range"):
        compiled(torch.tensor([1, 1000000, 2]))
    assert_same(compiled(tokens), model(tokens))
    assert growth(cuda, "waits", compiled, (tokens[:1],), (tokens,)) == 0


class Scaled(nn.Module):
    """Rows that have blocks of their own, and one check that they all share."""

    def __init__(self, width):
        super().__init__()
        self.mix = nn.Linear(width, width)

    def forward(self, h, gains, choices):
        for t in range(choices.size(0)):
            h = (self.mix(h) * gains[int(choices[t])]).sin()
        return h


@pytest.mark.parametrize("width", [40, 400])
def test_a_check_that_many_blocks_fail_stops_the_call(width):
    x, gains, choices = torch.randn(3, width), torch.randn(3, width), torch.tensor([2, 0, -1])
    compiled = compile_and_compare(Scaled(width), (x, gains, choices), (x[:0], gains, choices))
    for rows in (x, x[:0]):
        with pytest.raises(rnnexport.InputError, match="index 7 is out of range"):
            compiled(rows, gains, torch.tensor([2, 7, 1]))


def test_more_numbers_than_a_kernel_has_parameters():
    terms = " + ".join(f"float(y[{i}])" for i in range(30))
    lines = "".join(f"    y = y.sin()\n    s += {terms}\n" for _ in range(20))
    total = torch.jit.CompilationUnit(f"def f(y):\n    s = 0.0\n{lines}    return y * s\n").f
    x = torch.randn(30)
    assert_same(rnnexport.compile(total, (x,), target="cuda")(x), total(x))


@pytest.mark.parametrize("hidden", [48, 256])
def test_int8_weights_stay_narrow(cuda, hidden):
    layer, x = nn.LSTM(64, hidden).eval(), torch.randn(5, 2, 64)
    compiled = rnnexport.compile(layer, (x,), target="cuda", quantize="int8")
    torch.testing.assert_close(compiled(x), layer(x), atol=1e-2, rtol=0)
    assert cuda.bytes_to_device < 1.5 * sum(each.numel() for each in layer.parameters())


def test_fifty_frames_of_silero_vad():
    path = Path(importlib.util.find_spec("silero_vad").origin).parent / "data" / "silero_vad.jit"
    published = torch.jit.load(path)
    compiled = rnnexport.compile(path, (torch.zeros(1, 512), 16000), target="cuda")
    time = torch.arange(50 * 512) / 16000
    pitch = 130 + 4 * torch.sin(9 * time)
    voice = sum(torch.sin(2 * torch.pi * k * pitch * time) / k for k in range(1, 12))
    audio = 0.2 * voice * torch.sin(9 * time).relu() + 0.01 * torch.randn(len(time))
    want = torch.cat([published(frame, 16000) for frame in audio[None].split(512, 1)])
    got = torch.cat([compiled(frame, 16000) for frame in audio[None].split(512, 1)])
    assert want.max() - want.min() > 0.1
    torch.testing.assert_close(got, want, atol=1e-4, rtol=0)
