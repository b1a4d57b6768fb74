"""PT2E's `quantized_decomposed` operators, against PyTorch."""

import pytest
import torch
import torch.ao.quantization.fx._decomposed
from rounding_checks import assert_identical, assert_within_ties, exported, library_size, near_ties
from torch import int8, nn, uint8
from torch.ao import quantization as tq
from torch.ao.quantization import quantize_fx

import rnnexport

pytestmark = pytest.mark.filterwarnings("ignore")

ops = torch.ops.quantized_decomposed
SCALE = 0.0371


def both_ways(kind, x, *rule, after=()):
    name, _, overload = kind.partition(".")
    quantize, dequantize = (
        getattr(getattr(ops, f"{way}_{name}"), overload or "default")
        for way in ("quantize", "dequantize")
    )
    levels = quantize(x, *rule)
    return levels, dequantize(levels, *rule, *after)


class Operators(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("scales", SCALE * 2.0 ** torch.arange(-2, 2).repeat(2))
        self.register_buffer("points", torch.arange(8) * 3 - 5)
        self.register_buffer("ends", torch.tensor([-100, 90]))

    def forward(self, x):
        scales, points, full = self.scales, self.points, (-128, 127, int8)
        chosen = ops.choose_qparams.tensor(x + 1, 0, 255, 1e-7, uint8)
        centred = ops.choose_qparams_symmetric.tensor(x, -127, 127, 1e-7, int8)
        tokens = ops.choose_qparams_per_token(x, int8)
        skewed = ops.choose_qparams_per_token_asymmetric(x, int8)
        to_float = {"after": [torch.float32]}
        levels = ops.quantize_per_tensor(x, SCALE, 125, 0, 255, uint8)
        return (
            chosen,
            centred,
            skewed,
            both_ways("per_tensor", x, SCALE, 3, -127, 127, int8),
            both_ways("per_tensor", x, SCALE, 300, 0, 255, uint8),
            both_ways("per_tensor", x.half(), SCALE / 99, -7, -32768, 32767, torch.int16),
            both_ways("per_tensor", x, SCALE / 999, 0, -(2**31), 2**31 - 1, torch.int32),
            ops.dequantize_per_tensor(levels, SCALE, 125, 0, 255, uint8, out_dtype=torch.float16),
            both_ways("per_tensor.tensor", x + 1, *chosen, 0, 255, uint8),
            both_ways("per_tensor.tensor", x, *centred, -127, 127, int8),
            both_ways("per_tensor.tensor2", x, scales[2], points[0], *self.ends, int8),
            both_ways("per_channel", x, scales, points, 1, *full),
            both_ways("per_channel", x, scales.double(), points, 1, *full),
            both_ways("per_token", x, *tokens, *full, **to_float),
            both_ways("per_token", x, *skewed, *full, **to_float),
            both_ways(
                "per_channel_group",
                x[:4],
                scales.view(4, 2),
                points.view(4, 2),
                -8,
                7,
                int8,
                4,
                **to_float,
            ),
            ops.fake_quant_per_channel(x, scales, points, 1, -128, 127),
            ops.convert_element_type.no_fuse(x, torch.float16),
        )


@pytest.mark.parametrize(
    ("each_target", "form"),
    [("cpu", "module"), ("cuda", "trace"), ("cpu", "export")],
    indirect=["each_target"],
)
def test_every_operator_rounds_as_pytorch_does(each_target, form):
    model, x = Operators().eval(), near_ties(300, 8, scale=SCALE)
    source = {
        "module": lambda: model,
        "trace": lambda: torch.jit.trace(model, x),
        "export": lambda: torch.export.export(model, (x,)),
    }[form]()
    assert_identical(rnnexport.compile(source, (x,), verify=False)(x), model(x))


WIDTH = 512


@pytest.fixture(scope="module")
def converted():
    """As `convert_pt2e` leaves a graph: int8 buffers, dequantized where they are used."""
    torch.manual_seed(0)
    layers = nn.Sequential(nn.Linear(WIDTH, WIDTH), nn.ReLU(), nn.Linear(WIDTH, WIDTH))
    first, second = layers[0], layers[2]
    model = nn.Module()
    scales = second.weight.detach().abs().amax(1) / 127
    stored = {
        "first": (first.weight.detach() / 4e-4).round().to(int8),
        "second": (second.weight.detach() / scales[:, None]).round().to(int8),
        "scales": scales,
        "points": torch.zeros(WIDTH, dtype=torch.int64),
        "bias": first.bias.detach(),
    }
    for name, tensor in stored.items():
        model.register_buffer(name, tensor)
    graph = torch.fx.Graph()
    held = {name: graph.get_attr(name) for name in stored}

    def call(operator, *args):
        return graph.call_function(operator.default, args)

    def rounded(x, scale, point):
        rule = scale, point, -128, 127, int8
        return call(ops.dequantize_per_tensor, call(ops.quantize_per_tensor, x, *rule), *rule)

    weights = call(ops.dequantize_per_tensor, held["first"], 4e-4, 0, -127, 127, int8)
    y = call(torch.ops.aten.linear, rounded(graph.placeholder("x"), 0.03, 2), weights, held["bias"])
    grid = held["scales"], held["points"], 0, -127, 127, int8
    weights = call(ops.dequantize_per_channel, held["second"], *grid)
    y = call(torch.ops.aten.linear, rounded(call(torch.ops.aten.relu, y), 0.01, -128), weights)
    graph.output(rounded(y, 0.01, 0))
    example, shapes = (torch.randn(5, WIDTH),), ({0: torch.export.Dim.AUTO},)
    graphed = torch.fx.GraphModule(model, graph)
    return torch.export.export(graphed, example, dynamic_shapes=shapes).module()


@pytest.mark.parametrize("form", ["module", "export"])
def test_stored_weights_stay_bytes(converted, form, tmp_path):
    x = torch.randn(5, WIDTH)
    source = exported(converted, (x,), tmp_path) if form == "export" else converted
    compiled = rnnexport.compile(source, (x,))
    x = x if form == "export" else torch.randn(9, WIDTH)
    assert_within_ties(compiled(x), converted(x), 0.01)
    assert library_size(compiled, tmp_path) < 2 * WIDTH**2 + 200_000


def test_decomposed_reference_modules():
    model, x = (
        nn.Sequential(nn.Conv1d(4, 6, 3), nn.ReLU(), nn.Linear(7, 5)).eval(),
        torch.randn(3, 4, 9),
    )
    model = quantize_fx.prepare_fx(model, tq.get_default_qconfig_mapping("x86"), (x,))
    model(x)
    model = quantize_fx._convert_to_reference_decomposed_fx(model)
    assert_within_ties(rnnexport.compile(model, (x,))(x), model(x), 0.02)
