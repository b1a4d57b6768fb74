"""`verify` for a model that draws random numbers, which need not be its source's."""

import onnx.parser
import pytest
import torch
from torch import nn

import rnnexport
from rnnexport import _api
from rnnexport._cli import main

X = torch.randn(5, 3, generator=torch.Generator().manual_seed(0))
STATIC = {"dynamic_shapes": (None,)}


class Sampler(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("total", torch.zeros(3))

    def forward(self, x):
        self.total = self.total + torch.rand(3)
        coins = [torch.rand(()) < 0.5 for _ in range(12)]
        return x.tanh(), x + torch.randn_like(x), x[torch.rand(len(x)) < 0.5], coins


def test_a_true_model_passes_and_the_global_generator_stays():
    before = torch.get_rng_state()
    compiled = rnnexport.compile(Sampler(), (X,), **STATIC)
    assert torch.equal(torch.get_rng_state(), before)
    assert not compiled.state_dict()["rnnexport.generator"].any()


def test_a_model_that_seeds_itself_need_not_draw_the_same_numbers():
    def run(x):
        torch.manual_seed(3)
        return x + torch.rand_like(x)

    compiled = rnnexport.compile(run, (X,), **STATIC)
    assert torch.equal(compiled(X), compiled(X))


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        (lambda x: (2.001 * x, torch.rand(3)), "'output_0' is .*, and not .*, at index"),
        (lambda x: (2 * x, torch.rand(4)), r"'output_1' is of shape \[4\] under every seed"),
        (lambda x: (2 * x, torch.rand(3).double()), "'output_1' is float64 of rank 1"),
        (lambda x: (2 * x, (torch.rand(3) - 2).log()), "'output_1' is not finite"),
        (lambda x: (2 * x + 0 * torch.rand(()), x[0]), "'output_1' is the same under every seed"),
    ],
)
def test_what_chance_does_not_excuse(monkeypatch, wrong, message):
    program = rnnexport.import_model(wrong, (X,), **STATIC)
    monkeypatch.setattr(_api, "find_program", lambda *_: program)
    with pytest.raises(rnnexport.UnsupportedError, match=message):
        rnnexport.compile(lambda x: (2 * x, torch.rand(3)), (X,), **STATIC)


def test_a_seed_that_the_library_missed_is_a_difference(monkeypatch):
    def seeded(x):
        torch.manual_seed(3)
        return torch.rand_like(x)

    program = rnnexport.import_model(lambda x: torch.rand_like(x), (X,), **STATIC)
    monkeypatch.setattr(_api, "find_program", lambda *_: program)
    with pytest.raises(rnnexport.UnsupportedError, match="varies with the seed, but not in"):
        rnnexport.compile(seeded, (X,), **STATIC)


def test_onnx_on_the_command_line(tmp_path, capsys):
    model = onnx.parser.parse_model("""
        <ir_version: 9, opset_import: ["": 17]>
        model (float[2, 3] x) => (float[2, 3] y, float[2, 3] noise, float[2, 3] seeded) {
            y = Tanh(x)
            noise = RandomNormalLike(x)
            seeded = RandomUniformLike <seed = 3.0> (x)
        }""")
    onnx.save(model, path := tmp_path / "model.onnx")
    assert main(["verify", str(path)]) == 0
    assert capsys.readouterr().out.count("varies with the seed") == 2
