"""All that depends on neither sizes nor data means what it does in Python."""

import contextlib
import dataclasses
import enum
import functools
import importlib.util
import linecache
import types

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from capture_checks import SIZES, Cases, agree, compiled_at_every_size, model_of
from export_checks import assert_agrees, assert_same
from torch import nn
from torch.nn.utils import parametrizations, prune
from torch.utils.checkpoint import checkpoint

import rnnexport

case = Cases()
CALLS = [(torch.randn(*size, 3),) for size in SIZES]


def smoothed(x):
    level = 0
    for row in x:
        level = 0.5 * level + row
    return level


class Mode(enum.Enum):
    PLAIN = 1


@contextlib.contextmanager
def doubled(settings):
    settings.gain *= 2
    yield
    settings.gain /= 2


@dataclasses.dataclass(frozen=True, slots=True)
class Scaled:
    x: torch.Tensor
    gain: float = 2.0

    @property
    def level(self):
        return smoothed(self.x) * self.gain

    def __add__(self, other):
        return Scaled(self.x + other, self.gain)

    def __len__(self):
        return len(self.x)

    def __getitem__(self, key):
        return self.x[key]


class Spike(torch.autograd.Function):
    @staticmethod
    def forward(context, x, threshold):
        context.save_for_backward(x)
        return (smoothed(x) > threshold).to(x)


@case
def objects_with_methods(m, x):
    scaled = Scaled(x) + 1
    return scaled.level, len(scaled), scaled[-1], dataclasses.replace(scaled, gain=3).level


@case
def wrappers(m, x):
    settings = types.SimpleNamespace(gain=1.0, mode=Mode.PLAIN)
    with doubled(settings):
        y = torch.no_grad()(smoothed)(x) * settings.gain
    z = functools.partial(checkpoint, smoothed, use_reentrant=False)(x)
    return y, z * settings.gain, Spike.apply(x, 0.1) if settings.mode is Mode.PLAIN else None


@case
def local_definitions(m, x):
    from torch import tanh as squash

    class Local:
        __gain = 3

        def run(self, /, *rows, bias=0.5, **others):
            return smoothed(torch.stack(rows)) * self.__gain + bias + len(others)

    first, second = (lambda v: v + 1), (lambda v: squash(v))
    return Local().run(first(x), second(x), unused=(y := 2)) * y


@case
def numpy_on_sizes(m, x):
    n = x.shape[0]
    return (
        x.view(int(np.prod(x.shape[:2])), -1) / np.sqrt(n),
        int(np.ceil(n / 2)),
        x + np.float32(2),
    )


@case
def subscripts(m, x):
    y, last = x.clone(), torch.tensor(-1)
    y[..., [0, 2]] = y[..., [2, 0]]
    y[y > 1] = 0
    y[0, :, None] = torch.ones(1, 1, 1, 1, 3)
    y[torch.arange(len(y)), 0, 1] += 2
    return y, x[last], x[None, :, 0, [1, 1]], x[True], x[range(len(x)), 0], x[:, last:, ::2], x[[0]]


@case
def old_spellings(m, x):
    h = torch.autograd.Variable(x.data.new(len(x), 2).zero_()).type(torch.DoubleTensor)
    sizes = torch.LongTensor([len(x), x.size(1)])
    return h, sizes, torch.add(x, 2, x), x.sum(axis=0, keepdims=True), x.max(1).values, x.T.mT


@case
def distributions(m, x):
    normal = torch.distributions.Independent(torch.distributions.Normal(x, x.abs() + 1), 1)
    choice = torch.distributions.Categorical(logits=m.mix(x))
    return normal.log_prob(x * 2), normal.mode, choice.entropy(), choice.log_prob(choice.mode)


@case
def windows_as_long_as_the_input(m, x):
    y = x.permute(1, 2, 0)
    return F.max_pool1d(y, y.size(2)), F.avg_pool1d(y, len(x) // 2 + 1, 1), y.unfold(2, len(x), 1)


@pytest.mark.filterwarnings("ignore::UserWarning:test_capture_python")
@pytest.mark.parametrize("function", case)
def test_agrees_with_eager(function):
    agree(function)


class Base(nn.Module):
    def __init__(self):
        super().__init__()
        self.mix = nn.Linear(3, 3)

    def forward(self, x):
        return self.mix(smoothed(x))


class Derived(Base):
    def __call__(self, x):
        return super().__call__(x) + 1

    def forward(self, x):
        return super().forward(x) * self.gain

    @functools.cached_property
    def gain(self):
        return self.mix.bias.exp()


def test_inheritance_and_hooks():
    model = nn.Sequential(Derived())
    model[0].register_forward_pre_hook(lambda _, args: torch.stack([row * 2 for row in args[0]]))
    model.register_forward_hook(lambda _, args, result: result + smoothed(args[0]))
    assert_agrees(compiled_at_every_size(model, CALLS[0]), model, *CALLS)


@pytest.mark.parametrize(
    "change",
    [
        parametrizations.weight_norm,
        parametrizations.spectral_norm,
        parametrizations.orthogonal,
        functools.partial(parametrizations.orthogonal, orthogonal_map="cayley"),
        functools.partial(prune.l1_unstructured, amount=0.5),
        nn.utils.spectral_norm,
    ],
)
def test_a_computed_weight_is_evaluated_once(change):
    def run(m, x):
        h = None
        for row in x:
            h = m.rnn(row, h) * -torch.exp(m.rate).cumprod(0) + torch.fft.fft(m.rate).abs()
        return h

    model = model_of(run, rnn=nn.RNNCell(3, 12), rate=nn.Parameter(torch.randn(12) / 9))
    change(model.rnn, "weight_hh")
    program = rnnexport.import_model(model.eval(), CALLS[0])
    assert str(program).count("tensor<12x12xf32> = ") == 1
    assert "math.exp" not in str(program)
    compiled = rnnexport.compile(program)
    assert not compiled.signature.state
    assert_agrees(compiled, model, *CALLS)


class Remembering(nn.Module):
    def __init__(self):
        super().__init__()
        self.level = torch.zeros(3)

    def forward(self, x, gain=1):
        self.level = self.level + smoothed(x).mean(0) * gain
        return self.level

    def twice(self, x):
        return self(x) + self(x)


class Pipeline:
    def __init__(self):
        self.layer = Remembering()

    def run(self, x):
        return self.layer(x)


def closing_over(layer):
    return lambda x: layer(x).relu()


@pytest.mark.parametrize(
    "make",
    [
        lambda: smoothed,
        lambda: Remembering().twice,
        lambda: Remembering().forward,
        lambda: Pipeline().run,
        lambda: closing_over(Remembering()),
        lambda: functools.partial(Remembering(), gain=2),
    ],
)
def test_functions_and_methods_are_sources(make):
    source = make()
    assert_agrees(rnnexport.compile(source, CALLS[0]), source, *CALLS)


TEXT = """\
import torch

class Model(torch.nn.Module):
    def __init__(self, inner):
        super().__init__()
        self.inner, self.h = inner, None

    def forward(self, x):
        y = x.view(x.size(0) * x.shape[1], -1).sum(0) * isinstance(x.size(0), int)
        self.h = y if self.h is None else self.h + y
        if x.shape[0] == 1:
            y = -y
        return self.inner(x) + self.h + y

    def by_data(self, x):
        return x if x.sum() > 0 else torch.neg(x)
"""


def defined(file):
    namespace = {}
    exec(compile(TEXT, file, "exec"), namespace)
    return namespace["Model"](Base())


def test_code_with_no_source_runs_as_it_is():
    model = defined("<no source>")
    assert_agrees(compiled_at_every_size(model, CALLS[0]), model, *CALLS)
    with pytest.raises(rnnexport.UnsupportedError, match="<no source>:16: .* has no source"):
        rnnexport.import_model(model, CALLS[0], method="by_data")


def test_a_notebook_cell(monkeypatch):
    import ast

    name, namespace = "/cells/1234.py", {}
    monkeypatch.setitem(linecache.cache, name, (len(TEXT), None, TEXT.splitlines(True), name))
    for statement in ast.parse(TEXT).body:
        exec(compile(ast.Module([statement], []), name, "exec"), namespace)
    model = namespace["Model"](Base())
    assert_agrees(rnnexport.compile(model.by_data, CALLS[0]), model.by_data, *CALLS)


def test_a_file_that_has_changed_since_its_import_is_not_believed(tmp_path):
    (path := tmp_path / "edited.py").write_text(TEXT)
    spec = importlib.util.spec_from_file_location("edited", path)
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    path.write_text(TEXT.replace("self.h + y", "self.h - y"))
    model = module.Model(Base())
    assert_agrees(compiled_at_every_size(model, CALLS[0]), model, *CALLS)


def test_prints_and_logs_are_left_out(capsys):
    def run(m, x):
        for t, row in enumerate(x):
            print(f"step {t}: {row.sum():.2f}", row)
        return x + 1

    compiled = rnnexport.compile(model_of(run), CALLS[0])
    capsys.readouterr()
    assert_same(compiled(*CALLS[2]), CALLS[2][0] + 1)
    assert not capsys.readouterr().out
