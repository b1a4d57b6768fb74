"""Files, traced and frozen modules, and what is refused."""

import zipfile

import pytest
import torch
from script_checks import check, frames, randn, scripted
from torch import Tensor, nn
from torch.nn.utils import rnn

import rnnexport


class Tagger(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv = nn.Sequential(
            nn.Conv1d(5, 6, 3, padding=1), nn.BatchNorm1d(6), nn.ReLU(inplace=True), nn.Dropout()
        )
        self.gru = nn.GRU(6, 4, 2, batch_first=True, bidirectional=True)
        self.head = nn.Linear(8, 3)

    def forward(self, x: Tensor):
        y, h = self.gru(self.conv(x.permute(1, 2, 0)).transpose(1, 2))
        flat = y.contiguous().view(y.size(0) * y.size(1), -1)
        return self.head(flat).log_softmax(-1), h


@pytest.mark.filterwarnings("ignore::torch.jit.TracerWarning")
def test_a_traced_module_keeps_its_sizes_dynamic():
    check(torch.jit.trace(Tagger().eval(), frames(4, 2)))


def test_a_frozen_module():
    check(torch.jit.freeze(scripted(Tagger)))


class Packed(nn.Module):
    def __init__(self):
        super().__init__()
        self.lstm, self.gru = nn.LSTM(5, 4, bidirectional=True), nn.GRU(8, 3)

    def forward(self, x: Tensor, lengths: Tensor):
        first, (_, c) = self.lstm(rnn.pack_padded_sequence(x, lengths, enforce_sorted=False))
        changed = rnn.PackedSequence(
            first.data.relu(), first.batch_sizes, first.sorted_indices, first.unsorted_indices
        )
        second, h = self.gru(changed)
        y, given = rnn.pad_packed_sequence(second, batch_first=True, padding_value=-1.0)
        return y, given, h, c, rnn.pad_packed_sequence(first, total_length=x.size(0))[0]


def test_packed_sequences():
    def inputs(steps, batch):
        return randn(steps, batch, 5), torch.arange(batch) * 5 % steps + 1

    check(scripted(Packed), inputs)


class Awkward(nn.Module):
    @torch.jit.ignore
    def in_python(self, x: Tensor) -> Tensor:
        return x

    def forward(self, x: Tensor):
        y, parts = torch.linalg.eigvalsh(x[0]), []
        for t in range(x.size(0)):
            if y.sum() > 0:
                parts.append(torch.i0(x[t]))
        return self.in_python(torch.stack(parts))


def test_every_obstacle_is_listed_with_its_line():
    obstacles = rnnexport.explain(scripted(Awkward), frames(4, 5)).unsupported
    assert len(obstacles) == 3
    for obstacle, word in zip(obstacles, ("eigvalsh", "i0", "in_python"), strict=True):
        assert word in obstacle.source_line
        assert obstacle.location.startswith(f"{__file__}:")


@pytest.fixture
def saved(tmp_path):
    path = tmp_path / "model.pt"
    torch.jit.save(scripted(Tagger), path)
    return path


def rewritten(path, change):
    target = path.with_name("changed.pt")
    with zipfile.ZipFile(path) as old, zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED) as new:
        for name in old.namelist():
            new.writestr(name, change(name, old.read(name)))
    return target


def test_a_file_opens_where_pytorch_has_no_public_loader(saved, monkeypatch):
    monkeypatch.delattr(torch.jit, "load")
    assert not rnnexport.explain(saved, frames(4, 2)).unsupported


def test_a_truncated_file(saved):
    saved.write_bytes(saved.read_bytes()[:-300])
    with pytest.raises(rnnexport.LoadError, match="model.pt is a truncated"):
        rnnexport.compile(saved, frames(4, 2))


def test_a_damaged_weight(saved):
    weights = torch.jit.load(saved).head.weight.detach().numpy().tobytes()
    saved.write_bytes(saved.read_bytes().replace(weights, weights[::-1]))
    with pytest.raises(rnnexport.LoadError, match="model.pt is damaged"):
        rnnexport.compile(saved, frames(4, 2))


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        (b"class (", "cannot load"),
        (b"x = " + b"(" * 300 + b"1" + b")" * 300, "nests code"),
        (b"\n" * (17 << 20), "MiB of code"),
    ],
    ids=["syntax", "nesting", "size"],
)
def test_code_that_is_damaged_or_past_a_limit(saved, code, cause):
    path = rewritten(saved, lambda name, data: code if name.endswith(".py") else data)
    with pytest.raises(rnnexport.LoadError, match=cause) as caught:
        rnnexport.compile(path, frames(4, 2))
    assert "changed.pt" in str(caught.value)


def test_branches_nested_past_the_limit():
    lines = [f"{'  ' * k}if x.size(0) > {k}:" for k in range(1, 71)]
    unit = torch.jit.CompilationUnit(
        "\n".join(["def f(x):", *lines, " " * 142 + "x = -x", "  return x\n"])
    )
    with pytest.raises(rnnexport.UnsupportedError, match="nest over 64 deep"):
        rnnexport.compile(unit.f, frames(4, 2))


@pytest.mark.parametrize(
    ("args", "options", "message"),
    [
        ((), {}, "give an example for 'x'"),
        ((3,), {}, "does not fit the declared type"),
        (frames(4, 2), {"method": "run"}, "no scripted method 'run'"),
    ],
)
def test_a_request_that_does_not_fit(saved, args, options, message):
    with pytest.raises(rnnexport.InputError, match=message):
        rnnexport.compile(saved, args, **options)


def test_sums_wrap_around():
    @torch.jit.script
    def sums(a: Tensor, b: Tensor):
        p, q = int(a), int(b)
        low, high = 1, 1
        for _ in range(97 + q % 4):
            low, high = high, low + high
        return (p + 9) // 2, p + q > p, (p - q) % 7, max(p + 1, p), high % 1000, high < 0

    pairs = [(3, 4), (2**63 - 1, 5), (1 - 2**63, -7), (1 - 2**63, 7)]
    check(sums, lambda *pair: tuple(map(torch.tensor, pair)), pairs)


class Noisy(nn.Module):
    def __init__(self):
        super().__init__()
        self.drop = nn.Sequential(nn.Dropout())

    def forward(self, x: Tensor):
        y = self.drop(x)
        if y.sum() > 0:
            y = nn.functional.multilabel_margin_loss(y, y)
        return y


def test_an_obstacle_in_pytorchs_code_is_reported_at_the_call():
    dropout, loss = rnnexport.explain(torch.jit.script(Noisy()), frames(4, 2)).unsupported
    assert dropout.location.startswith(__file__)
    assert dropout.source_line == "y = self.drop(x)"
    assert loss.source_line == "y = nn.functional.multilabel_margin_loss(y, y)"
