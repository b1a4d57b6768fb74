"""Statically quantized models and quantized tensors, against PyTorch."""

import pytest
import torch
import torch.nn.functional as F
from export_checks import Wrap, assert_same
from rounding_checks import archived, assert_identical, assert_within_ties, library_size, near_ties
from torch import Tensor, nn
from torch.ao import quantization as tq
from torch.ao.nn import quantized as nnq
from torch.ao.quantization import quantize_fx

import rnnexport

pytestmark = pytest.mark.filterwarnings("ignore")

ops = torch.ops.quantized


class Values(nn.Module):
    def __init__(self, dtype, zero_point):
        super().__init__()
        self.dtype, self.zero_point = dtype, zero_point
        self.register_buffer("held", torch.quantize_per_tensor(torch.randn(64), 0.02, 9, dtype))

    def forward(self, x: Tensor):
        q = torch.quantize_per_tensor(x, 0.0371, self.zero_point, self.dtype)
        other = torch.quantize_per_tensor(x.flip(2), 0.05, 70, self.dtype)
        changed = q.clone()
        changed[:, 1:].relu_()
        results = [
            q,
            changed,
            q.sigmoid(),
            torch.tanh(q),
            F.hardtanh(q, -0.5, 2.0),
            F.hardsigmoid(q),
            F.leaky_relu(q, 0.1),
            ops.hardswish(q, 0.02, 30),
            ops.add_scalar(q, 13.0),
            ops.mul_scalar(q, -1.3),
            ops.add(q, other, 0.02, 63),
            ops.add_relu(q, other, 0.1, 11),
            ops.mul(q, other, 0.07, 33),
            ops.mul(q, self.held, 0.07, 33),
            ops.cat([q, other], 1, 0.043, 50),
            torch.cat([q, other], 2),
            torch.stack(q.unbind(0)[::-1]),
            torch.stack([other, q]),
            q.chunk(4, 2)[1].transpose(0, 1).reshape(-1),
            q[-1, :, None, 3:9:2],
            q.max(1)[0],
            F.pad(q, (1, 2), value=0.3),
            F.max_pool1d(q, 3, 2),
            F.avg_pool1d(q, 2),
            F.adaptive_avg_pool1d(q, 4),
            F.interpolate(q.unsqueeze(0), scale_factor=2.0),
        ]
        facts = q.is_quantized, q.size(0), len(q), q.dim(), q.q_zero_point(), q.dtype == self.dtype
        return [(each.int_repr(), each.dequantize()) for each in results], facts, q > 0.2


@pytest.mark.parametrize(
    ("each_target", "scripted", "dtype", "zero_point"),
    [
        ("cpu", False, torch.quint8, 125),
        ("cuda", True, torch.qint8, -3),
    ],
    indirect=["each_target"],
)
def test_quantized_tensors_are_values(each_target, scripted, dtype, zero_point):
    model = Values(dtype, zero_point).eval()
    source = torch.jit.script(model) if scripted else model
    example, shapes = (near_ties(3, 4, 64, scale=0.0371),), ({0: "T"},)
    compiled = rnnexport.compile(source, example, dynamic_shapes=shapes, verify=False)
    for steps in (1, 9):
        x = near_ties(steps, 4, 64, scale=0.0371)
        assert_identical(compiled(x), model(x))


def test_scales_per_channel_and_wide_levels():
    def forward(_, x):
        grid = 0.0371 * torch.tensor([1.0, 2.0, 0.5]), torch.tensor([125, 3, 60])
        channels = torch.quantize_per_channel(x, *grid, 1, torch.quint8)
        wide = torch.quantize_per_tensor(x, 0.0371, 125, torch.qint32)
        return channels.dequantize(), channels.int_repr(), wide.t().dequantize()

    x = near_ties(500, 3, scale=0.0371)
    assert_identical(rnnexport.compile(Wrap(forward), (x,))(x), forward(None, x))


def converted(model, calibration, qconfig=tq.default_qconfig):
    model.eval().qconfig = qconfig
    model = tq.prepare(model)
    model(*calibration)
    return tq.convert(model)


class Recurrent(nn.Module):
    def __init__(self, width=5, hidden=16, **options):
        super().__init__()
        self.enter, self.leave = tq.QuantStub(), tq.DeQuantStub()
        self.rnn = nn.LSTM(width, hidden, **options)

    def forward(self, x: Tensor):
        y, (h, c) = self.rnn(self.enter(x))
        return self.leave(y), self.leave(h), self.leave(c)


@pytest.mark.parametrize(
    ("each_target", "scripted", "options"),
    [
        ("cpu", False, {"num_layers": 2, "batch_first": True}),
        ("cpu", True, {"bidirectional": True}),
        ("cuda", False, {}),
    ],
    indirect=["each_target"],
)
def test_an_lstm_keeps_its_loop(each_target, scripted, options, tmp_path):
    qconfig = tq.default_per_channel_qconfig if scripted else tq.default_qconfig
    model = converted(Recurrent(**options), (1.5 * torch.randn(20, 20, 5),), qconfig)
    source = archived(torch.jit.script(model), tmp_path) if scripted else model
    compiled = rnnexport.compile(
        source, (torch.randn(5, 2, 5),), dynamic_shapes=({0: "T", 1: "B"},)
    )
    for size in ((1, 1), (2, 3), (13, 4)):
        x = torch.randn(*size, 5)
        for got, want in zip(compiled(x), model(x), strict=True):
            assert_within_ties(got, want, 0.03)


def test_weights_stay_bytes(tmp_path):
    x = torch.randn(4, 2, 256)
    model = converted(Recurrent(256, 256), (x,))
    assert (
        library_size(rnnexport.compile(model, (x,), verify=False), tmp_path) < 8 * 256**2 + 200_000
    )


class Network(nn.Module):
    def __init__(self):
        super().__init__()
        self.enter, self.leave = tq.QuantStub(), tq.DeQuantStub()
        self.image = nn.Sequential(nn.Conv2d(1, 16, 3, padding=1), nn.BatchNorm2d(16), nn.ReLU())
        self.pool, self.norm = nn.MaxPool2d((4, 1)), nn.BatchNorm2d(16)
        self.grouped = nn.Conv1d(32, 32, 3, padding=2, dilation=2, groups=4)
        self.skip = nnq.FloatFunctional()
        self.head = nn.Sequential(
            nn.Linear(32, 24), nn.ReLU(), nn.Dropout(), nn.LayerNorm(24), nn.ELU()
        )

    def forward(self, x: Tensor):
        y = self.norm(self.pool(self.image(self.enter(x).unsqueeze(1)))).flatten(1, 2)
        y = self.skip.add_relu(y, self.grouped(y))
        return self.leave(self.head(y.permute(0, 2, 1)))


@pytest.mark.parametrize(
    ("each_target", "form"),
    [("cuda", "eager"), ("cpu", "fx"), ("cpu", "frozen"), ("cpu", "qnnpack")],
    indirect=["each_target"],
)
def test_convolutions_and_linear_layers(each_target, form, tmp_path, monkeypatch):
    engine = "qnnpack" if form == "qnnpack" else torch.backends.quantized.engine
    monkeypatch.setattr(torch.backends.quantized, "engine", engine)
    model, x = Network().eval(), 1.2 * torch.randn(8, 8, 20)
    if form in ("fx", "frozen"):
        model = quantize_fx.prepare_fx(model, tq.get_default_qconfig_mapping(engine), (x,))
        model(x)
        model = quantize_fx.convert_fx(model)
    else:
        fused = [["image.0", "image.1", "image.2"], ["head.0", "head.1"]]
        model = converted(tq.fuse_modules(model, fused), (x,), tq.get_default_qconfig(engine))
    source = model
    if form == "frozen":
        source = archived(torch.jit.freeze(torch.jit.script(model).eval()), tmp_path)
    compiled = rnnexport.compile(
        source, (torch.randn(2, 8, 7),), dynamic_shapes=({0: "B", 2: "T"},)
    )
    x = torch.randn(3, 8, 12)
    assert_within_ties(compiled(x), model(x), 0.1)


def test_other_layers():
    layers = [nn.ConvTranspose1d(4, 6, 4, 2, 1, 1), nn.GroupNorm(2, 6), nn.ReLU6()]
    layers += [nn.InstanceNorm1d(6, affine=True), nn.LeakyReLU(0.2)]
    x = torch.randn(3, 4, 9)
    model = converted(nn.Sequential(tq.QuantStub(), *layers, tq.DeQuantStub()), (x,))
    model.insert(len(model) - 1, nnq.Softmax(1, 1 / 256, 0))
    assert_within_ties(rnnexport.compile(model, (x,))(x), model(x), 0.01)


def test_embeddings_and_fused_dynamic_layers():
    model = nn.Sequential(nn.Embedding(30, 8), nn.Linear(8, 5), nn.ReLU()).eval()
    qconfigs = {"0": tq.float_qparams_weight_only_qconfig, "1": tq.default_dynamic_qconfig}
    model = tq.quantize_dynamic(tq.fuse_modules(model, ["1", "2"]), qconfigs)
    words = torch.randint(30, (7, 3))
    assert_within_ties(rnnexport.compile(model, (words,))(words), model(words), 0.01)


def test_weights_that_the_model_reads_itself():
    def forward(self, x):
        weights = self.layer.weight().dequantize()
        return F.linear(x, weights, self.layer.bias()) + self.narrow.dequantize()

    layer = converted(nn.Sequential(nn.Linear(4, 6)), (x := torch.randn(3, 4),))[0]
    narrow = torch.quantize_per_tensor(torch.rand(6), 0.1, 2, torch.quint4x2)
    model = Wrap(forward, layer=layer, narrow=narrow)
    assert_same(rnnexport.compile(model, (x,))(x), model(x))


def test_a_quantized_tensor_may_be_state():
    def forward(self, x):
        q = torch.quantize_per_tensor(x, 0.05, 60, torch.quint8)
        self.total = q if self.total is None else ops.add(self.total, q, 0.0713, 64)
        return self.total.dequantize()

    model = Wrap(forward, total=None)
    compiled = rnnexport.compile(model, (torch.randn(64),), dynamic_shapes=(None,))
    for x in torch.randn(4, 64):
        assert_identical(compiled(x), model(x))


def rounded(x: Tensor):
    return torch.quantize_per_tensor(x, 0.1, 3, torch.quint8)


def as_result(x: Tensor):
    return rounded(x)


def with_a_scale_from_data(x: Tensor):
    return torch.quantize_per_tensor(x, float(x.abs().max()), 3, torch.quint8).dequantize()


def filled_in_place(x: Tensor):
    return rounded(x).fill_(1.0).dequantize()


def with_dropout(x: Tensor):
    return ops.dropout(rounded(x), 0.1, 3, 0.5, False).dequantize()


@pytest.mark.parametrize("scripted", [False, True])
@pytest.mark.parametrize(
    ("function", "message"),
    [
        (as_result, "cannot be a result; return its dequantize"),
        (with_a_scale_from_data, "must be known when compiling"),
        (filled_in_place, "aten::fill_.Scalar is not supported for quantized tensors"),
        (with_dropout, "quantized::dropout is not supported; leave that part"),
    ],
)
def test_refusals(function, message, scripted):
    with pytest.raises(rnnexport.UnsupportedError, match=message):
        rnnexport.import_model(
            torch.jit.script(function) if scripted else function, (torch.ones(3),)
        )
