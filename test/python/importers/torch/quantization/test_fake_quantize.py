"""Fake quantization and models that were trained with it, against PyTorch."""

import copy

import pytest
import torch
from export_checks import assert_agrees
from rounding_checks import archived, assert_identical, assert_within_ties, exported, near_ties
from torch import Tensor, nn
from torch.ao import quantization as tq
from torch.ao.quantization._learnable_fake_quantize import _LearnableFakeQuantize

import rnnexport

pytestmark = pytest.mark.filterwarnings("ignore")

SCALE = 0.0371


class Forms(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("scales", SCALE * torch.tensor([1.0, 2.0, 0.5]))
        self.register_buffer("points", torch.tensor([125, 3, 60], dtype=torch.int32))

    def forward(self, x: Tensor, scale: Tensor, point: Tensor):
        scales, points = self.scales, self.points
        return (
            torch.fake_quantize_per_tensor_affine(x, 0.0371, 125, 0, 255),
            torch.fake_quantize_per_tensor_affine(x, 0.0371, -3, -8, 7),
            torch.fake_quantize_per_tensor_affine(x, 0.0371, 1, -32768, 32767),
            torch.fake_quantize_per_tensor_affine(x.double(), 0.0371, 125, 0, 255),
            torch.fake_quantize_per_tensor_affine(x.half(), 0.0371, 125, 0, 255),
            torch.fake_quantize_per_tensor_affine(x, scales[:1], points[:1], 0, 255),
            torch.fake_quantize_per_tensor_affine(x, scale, point, -128, 127),
            torch.fake_quantize_per_channel_affine(x, scales, points, 1, 0, 255),
            torch.fake_quantize_per_channel_affine(x, scales, points.float(), 1, 0, 255),
            torch.fake_quantize_per_channel_affine(x, scales, points + 0.25, 1, 0, 255),
            torch.fake_quantize_per_channel_affine(x, scales * scale, points + point, 1, 0, 255),
            torch._fake_quantize_learnable_per_tensor_affine(x, scale, point + 1.5, 0, 255),
            torch._fake_quantize_learnable_per_channel_affine(x, scales, points - 4.5, 1, 0, 255),
        )


@pytest.mark.parametrize(
    ("each_target", "form"),
    [("cpu", "module"), ("cuda", "script"), ("cpu", "export"), ("cpu", "core")],
    indirect=["each_target"],
)
def test_every_form_rounds_as_pytorch_does(each_target, form):
    model = Forms().eval()
    args = near_ties(700, 3, scale=SCALE), torch.tensor([SCALE]), torch.tensor([5]).int()
    source = {
        "module": lambda: model,
        "script": lambda: torch.jit.script(model),
        "export": lambda: torch.export.export(model, args),
        "core": lambda: torch.export.export(model, args).run_decompositions(),
    }[form]()
    compiled = rnnexport.compile(source, args, verify=False)
    args[0][0] = torch.nan
    assert_identical(compiled(*args), model(*args))


def fused(scheme, low, high, **options):
    is_per_channel = "ch_axis" in options
    return tq.FusedMovingAvgObsFakeQuantize(
        tq.MovingAveragePerChannelMinMaxObserver
        if is_per_channel
        else tq.MovingAverageMinMaxObserver,
        low,
        high,
        qscheme=scheme,
        dtype=torch.qint8 if low else torch.quint8,
        averaging_constant=0.3,
        **options,
    )


class Observers(nn.Module):
    def __init__(self, *others):
        super().__init__()
        self.fakes = nn.ModuleList(
            [
                fused(torch.per_tensor_affine, 0, 127),
                fused(torch.per_tensor_symmetric, -127, 127),
                fused(torch.per_channel_affine, 0, 255, ch_axis=0),
                fused(torch.per_channel_symmetric, -128, 127, ch_axis=0),
                fused(torch.per_channel_symmetric, 0, 255, ch_axis=0),
                *others,
            ]
        )
        with torch.no_grad():
            self(channels(9))

    def forward(self, x: Tensor):
        return [fake(x) for fake in self.fakes]


def channels(width):
    """Of both signs, of one, tiny and zero, which each choose their grid differently."""
    x = torch.randn(width, 12)
    x[:, :3] = x[:, :3].abs() * torch.tensor([1, -1, 1e-4])
    return (x * torch.tensor([1, 1, 1, 1e-4, 1e-3, 0, 30, 1, 2, 3, 4, 5])).t().contiguous()


def others():
    learnable = _LearnableFakeQuantize(tq.MovingAverageMinMaxObserver)
    return tq.default_fake_quant(), tq.default_fixed_qparams_range_0to1_fake_quant(), learnable


def in_form(model, form, folder):
    if form == "export":
        return exported(model, (channels(9),), folder)
    return archived(torch.jit.script(model), folder) if form == "script" else model


@pytest.mark.parametrize("form", ["module", "script", "export"])
def test_observers_that_are_off_leave_no_state(form, tmp_path):
    model = Observers(*{"module": others(), "script": others()[:2], "export": ()}[form])
    model.apply(tq.disable_observer).eval()
    compiled = rnnexport.compile(in_form(model, form, tmp_path), (channels(9),))
    x = channels(9)
    with torch.no_grad():
        assert_identical(compiled(x), model(x))
    # The learnable module clamps its scale in place.
    assert {each.name for each in compiled.signature.state} <= {"fakes.7.scale"}


@pytest.mark.parametrize(
    ("each_target", "form"),
    [("cpu", "module"), ("cuda", "script"), ("cpu", "export")],
    indirect=["each_target"],
)
def test_observers_that_are_on_are_state(each_target, form, tmp_path):
    model = Observers(*others()[:2] if form != "export" else ()).eval()
    compiled = rnnexport.compile(in_form(model, form, tmp_path), (channels(9),))
    assert_agrees(compiled, copy.deepcopy(model), *((k * channels(9),) for k in (1, 3, 0.5)))


def test_an_observer_that_has_seen_nothing_is_refused():
    fake = fused(torch.per_channel_affine, 0, 255, ch_axis=0).eval()
    with pytest.raises(rnnexport.UnsupportedError, match="call the model once"):
        rnnexport.import_model(fake, (channels(9),))


class Trained(nn.Module):
    def __init__(self):
        super().__init__()
        self.enter, self.leave = tq.QuantStub(), tq.DeQuantStub()
        self.front = nn.Sequential(nn.Conv1d(8, 32, 3, padding=1), nn.BatchNorm1d(32), nn.ReLU())
        self.rnn, self.head = nn.GRU(32, 32, batch_first=True), nn.Linear(32, 20)

    def forward(self, x: Tensor):
        y = self.front(self.enter(x)).transpose(1, 2)
        return self.leave(self.head(self.rnn(y)[0]))


@pytest.mark.parametrize(("form", "version"), [("module", 0), ("trace", 1), ("export", 1)])
def test_a_model_after_prepare_qat(form, version, tmp_path):
    model, x = Trained(), torch.randn(3, 8, 11)
    model.qconfig = tq.get_default_qat_qconfig("x86", version)
    model.rnn.qconfig = None
    model = tq.prepare_qat(tq.fuse_modules_qat(model, ["front.0", "front.1", "front.2"]))
    model(torch.randn(8, 8, 30))
    model.apply(tq.disable_observer).eval()
    source = {
        "module": lambda: model,
        "trace": lambda: torch.jit.trace(model, x),
        "export": lambda: exported(model, (x,), tmp_path),
    }[form]()
    compiled, x = rnnexport.compile(source, (x,)), torch.randn(3, 8, 11)
    assert_within_ties(compiled(x), model(x).detach(), model.head.activation_post_process.scale)
    assert not compiled.signature.state


def test_a_bad_scale_is_refused():
    def forward(x):
        return torch.fake_quantize_per_tensor_affine(x, -0.1, 0, 0, 255)

    with pytest.raises(rnnexport.Error, match="must be positive"):
        rnnexport.import_model(forward, (torch.ones(3),))
