"""Several methods over one set of weights and state."""

import copy
import gc
import pickle
import weakref

import numpy as np
import pytest
import torch
from device_tensors import Producer, compiled_file
from torch import Tensor, nn
from torch.testing import assert_close

import rnnexport
from rnnexport import Example, InputError, UnsupportedError, _api
from rnnexport._cli import main

X = torch.randn(5, 1, 4, generator=torch.Generator().manual_seed(1))


def assert_follows(compiled, model, *calls):
    """Each call is the name of a method, and its arguments."""
    model = copy.deepcopy(model)
    for name, *args in calls:
        want = getattr(model, name)(*copy.deepcopy(args))
        assert_close(compiled.methods[name](*copy.deepcopy(args)), want, atol=1e-5, rtol=1e-4)


class Recogniser(nn.Module):
    def __init__(self, width=16):
        super().__init__()
        self.gru, self.out = nn.GRU(4, width), nn.Linear(width, 3)
        self.register_buffer("h", torch.randn(1, 1, width))
        self.steps = 0

    def forward(self, x: Tensor):
        y, self.h = self.gru(x, self.h)
        self.steps += x.size(0)
        return self.out(y)

    @torch.jit.export
    def peek(self, x: Tensor):
        return self.out(self.gru(x, self.h)[0]), self.steps

    @torch.jit.export
    def reset(self, like: Tensor):
        self.h = torch.zeros(1, like.size(1), self.h.size(2))


METHODS = {"peek": (X,), "forward": (X,), "reset": (X,)}
WIDE = torch.randn(2, 3, 4, generator=torch.Generator().manual_seed(2))
CALLS = [
    ("peek", X),
    ("forward", X),
    ("peek", X[:2]),
    ("reset", WIDE),
    ("forward", WIDE),
    ("peek", WIDE),
]


@pytest.fixture(scope="module")
def recogniser():
    torch.manual_seed(0)
    model = Recogniser().eval()
    return model, rnnexport.compile(model, methods=METHODS, verify=False)


@pytest.mark.parametrize("convert", [lambda model: model, torch.jit.script])
def test_one_method_writes_what_another_reads_or_reshapes(each_target, convert):
    model = Recogniser().eval()
    compiled = rnnexport.compile(convert(model), methods=METHODS, verify=False)
    assert_follows(compiled, model, *CALLS)
    before = compiled.state_dict()
    with pytest.raises(InputError):
        compiled(X)
    np.testing.assert_equal(compiled.state_dict(), before)


def test_how_methods_are_reached(recogniser):
    model, compiled = copy.deepcopy(recogniser)
    assert list(compiled.methods) == ["forward", "peek", "reset"]
    assert "peek" in dir(compiled)
    assert compiled.methods["peek"].signature.outputs[1].dtype == np.int64
    assert_close(compiled(X), model(X))
    assert_close(compiled.peek(x=X.double().float().mT.contiguous().mT), model.peek(X))
    assert_close(pickle.loads(pickle.dumps(compiled.methods["peek"]))(X), model.peek(X))
    # This name is taken.
    compiled.reset()
    assert compiled.peek(X)[1] == 0
    with pytest.raises(AttributeError):
        compiled.poke  # noqa: B018
    gc.disable()
    try:
        alive = weakref.ref(compiled)
        del compiled
        assert alive() is None
    finally:
        gc.enable()


def test_saved_programs_and_libraries(recogniser, tmp_path):
    model, compiled = recogniser
    rnnexport.import_model(model, methods=METHODS).save(path := tmp_path / "all.mlirbc")
    assert "rnnexport.version = 2" in str(rnnexport.import_model(path))
    assert_follows(rnnexport.compile(path), model, *CALLS)
    compiled.save(tmp_path / "all.so")
    assert_follows(rnnexport.load(tmp_path / "all.so"), model, *CALLS)
    with pytest.raises(InputError, match=r"it has \(forward, peek, reset\)"):
        rnnexport.compile(path, methods={"poke": ()})
    assert "rnnexport.version = 1" in str(rnnexport.import_model(model, methods={"peek": (X,)}))


class Shared(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.second = nn.Linear(512, 512), nn.Linear(512, 512)
        self.second.weight, self.second.bias = self.first.weight, self.first.bias

    def forward(self, x):
        return self.first(x)

    def scaled(self, x):
        return self.second(x) / 0.7 + 1


@pytest.mark.parametrize("quantize", [None, "int8"])
def test_weights_are_held_once(each_target, quantize, tmp_path):
    model, x, sizes = Shared().eval(), torch.randn(3, 512), []
    for methods in ({}, {"scaled": (x,), "second": (x[0],)}):
        compiled = rnnexport.compile(
            model, methods={"forward": (x,), **methods}, quantize=quantize, verify=False
        )
        compiled.save(path := tmp_path / "model.so")
        sizes.append(path.stat().st_size)
    assert sizes[1] - sizes[0] < 512 * 512 // 2
    assert_close(compiled.scaled(x), model.scaled(x), atol=0.05 if quantize else 1e-5, rtol=1e-4)


class Translator(nn.Module):
    """`decode` needs an attribute that only `encode` makes."""

    def __init__(self):
        super().__init__()
        self.encoder, self.cell = nn.LSTM(4, 6), nn.GRUCell(6, 6)

    def encode(self, x, *, gain=1.0):
        self.memory = self.encoder(x * gain)[0]
        self.h = self.memory[-1]

    def decode(self):
        attention = (self.memory * self.h).sum(-1, keepdim=True).softmax(0)
        self.h = self.cell((attention * self.memory).sum(0), self.h)
        return self.h


def test_a_method_that_needs_another_before_it():
    model = Translator().eval()
    example = Example((X,), dynamic_shapes=({0: "T", 1: "B"},))
    compiled = rnnexport.compile(model, methods={"decode": (), "encode": example})
    with pytest.raises(InputError, match="memory"):
        compiled.decode()
    with pytest.raises(InputError, match=r"no method 'forward'; call one of \(decode, encode\)"):
        compiled(X)
    calls = ("encode", WIDE), ("decode",), ("decode",), ("encode", X), ("decode",)
    assert_follows(compiled, model, *calls)
    assert_close(pickle.loads(pickle.dumps(compiled)).decode(), compiled.clone().decode())
    assert isinstance(compiled.clone().decode(), Tensor)
    with pytest.raises(rnnexport.CompileError, match="fails on the example inputs of decode"):
        rnnexport.compile(model, methods={"decode": ()})


class Cache(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("rows", torch.randn(256, 16))

    def put(self, at, row):
        self.rows[at] = row

    def scale(self, factor):
        self.rows = self.rows * factor
        assert self.rows.abs().max() < 100

    def take(self, into, at):
        into[at] = self.rows[at]
        return self.rows.sum(0)


def test_a_cache_that_one_method_patches_and_another_replaces(each_target):
    model, random = Cache(), np.random.default_rng(0)
    examples = {
        "put": lambda: (torch.randint(256, (1,)), torch.randn(1, 16)),
        "scale": lambda: (torch.tensor(-0.9),),
        "take": lambda: (torch.zeros(256, 16), torch.randint(256, (1,))),
    }
    methods = {name: Example(make(), dynamic_shapes={}) for name, make in examples.items()}
    compiled = rnnexport.compile(model, methods=methods, verify=False)
    for name in random.choice(["put", "put", "put", "scale", "take", "fail"], 60):
        if name == "fail":
            with pytest.raises(InputError):
                compiled.scale(torch.tensor(1e9))
            continue
        args = examples[name]()
        ours = copy.deepcopy(args)
        assert_close(
            compiled.methods[name](*ours), getattr(model, name)(*args), atol=1e-4, rtol=1e-4
        )
        assert_close(ours, args)
        assert_close(torch.from_numpy(compiled.state_dict()["rows"]), model.rows)


@pytest.mark.parametrize("convert", [lambda model: model, torch.jit.script])
def test_the_methods_of_layers(convert):
    model = nn.Sequential(Recogniser(), nn.Linear(3, 2)).eval()
    methods = {"0.peek": (X,), "1": (X[..., :3],)}
    compiled = rnnexport.compile(convert(model), (X,), methods=methods, verify=False)
    assert_close(compiled(X), model(X))
    assert_close(compiled.methods["0.peek"](X), model[0].peek(X))
    assert_close(compiled.methods["1"](X[..., 1:]), model[1](X[..., 1:]))


def test_device_tensors(device):
    compiled, x = compiled_file("methods").clone(), np.array([10, 20, 30], np.float32)
    compiled.add(Producer(device, x))
    joined = compiled.read_error(Producer(device, x), Producer(device, x[:2]))
    assert joined.numpy().tolist() == [11, 22, 33, 10, 20, 30, 10, 20]
    assert compiled.methods["read */ #error"]().tolist() == [11, 22, 33]


def test_methods_draw_from_one_generator():
    class Model(nn.Module):
        def first(self):
            return torch.rand(4)

        def second(self):
            return torch.rand(4)

    compiled = rnnexport.compile(Model(), methods={"first": (), "second": ()})
    compiled.seed(5)
    draws = compiled.first(), compiled.second()
    compiled.seed(5)
    np.testing.assert_equal((compiled.second(), compiled.first()), draws)
    assert not np.array_equal(*draws)


def test_verify_finds_a_fault_that_only_another_method_shows(monkeypatch):
    class Forgetful(Recogniser):
        def reset(self, like):
            self.h = torch.zeros(1, like.size(1), 16)
            self.steps = 0

    model, wrong = Recogniser().eval(), Forgetful().eval()
    wrong.load_state_dict(model.state_dict())
    program = rnnexport.import_model(wrong, methods=METHODS)
    monkeypatch.setattr(_api, "find_program", lambda *_: program)
    with pytest.raises(UnsupportedError, match=r"at reset\(like.* after calls of peek, forward"):
        rnnexport.compile(model, methods=METHODS)


def test_the_command_line(recogniser, tmp_path, capsys):
    torch.jit.script(recogniser[0]).save(script := str(tmp_path / "model.pt"))
    library, x = str(tmp_path / "model.so"), "random:5,1,4"
    words = [script, x, "--methods", "peek", x, "--methods", "reset", f"like={x}"]
    assert main(["compile", *words, "--dynamic", "peek.x:0=T", "--no-verify", "-o", library]) == 0
    assert "peek(x: float32[T, 1, 4]) -> " in capsys.readouterr().out
    assert main(["verify", *words, "--library", library]) == 0
    assert "compared reset(like[1, 1, 1])" in capsys.readouterr().out
    assert main(["run", library, x, "--method", "peek"]) == 0
    assert "output_1: int64[]" in capsys.readouterr().out
    assert main(["run", library, x, "--method", "poke"]) == 2


def test_explain_covers_every_method():
    class Model(Recogniser):
        def rank(self, x):
            return torch.linalg.matrix_rank(x)

    report = rnnexport.explain(Model().eval(), (X,), methods={"rank": (X,)})
    assert ["matrix_rank" in each.source_line for each in report.unsupported] == [True]
    assert ("forward.x", 2) in [(pin.input, pin.axis) for pin in report.pinned]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"methods": {}}, "methods must be a dict"),
        ({"methods": ["peek"]}, "methods must be a dict"),
        ({"methods": {"peek": X}}, r"args of 'peek' must be a tuple .* write \(x,\)"),
        ({"methods": {"peek": {"x": X}}}, r"rnnexport\.Example"),
        ({"methods": {"poke": ()}}, "Recogniser has no method 'poke'"),
        ({"methods": {"peek": ()}}, "do not fit peek"),
        ({"args": (X,), "methods": {"forward": (X,)}}, "both in methods and outside it"),
    ],
)
def test_wrong_usage(options, message):
    with pytest.raises(InputError, match=message):
        rnnexport.import_model(Recogniser().eval(), **options)


def test_a_layer_runs_its_hooks_and_its_forward_does_not():
    model = Recogniser().eval()
    model.out.register_forward_hook(lambda _, __, y: y + 1)
    h = torch.randn(2, 16)
    compiled = rnnexport.compile(model, methods={"out": (h,), "out.forward": (h,)})
    assert_close(compiled.methods["out"](h), model.out(h))
    assert_close(compiled.methods["out.forward"](h), model.out.forward(h))
