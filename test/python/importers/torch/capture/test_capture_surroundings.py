"""What a call changes outside the module is refused by name, and compiling leaves it as it was."""

import collections
import functools
import itertools
import os
import queue
import random
import sys
import time
import types

import numpy as np
import pytest
import torch
from export_checks import Wrap, assert_agrees, assert_same, compile_and_compare, sequences
from torch import nn

import rnnexport

COUNT = 0
STORE = {"deep": [{"total": torch.ones(2)}]}
TOTAL = torch.ones(2)
ARRAY = np.ones(2, np.float32)
LOG = []
SETTINGS = types.SimpleNamespace(level=1.0)
RECENT = queue.Queue()
TICKS = itertools.count()
GENERATOR = np.random.default_rng(0)
TORCH_GENERATOR = torch.Generator()
SEEN = {}
IS_FIRST = True
WINDOWS = {}


class Slotted:
    __slots__ = ("level",)

    def __init__(self):
        self.level = 1.0


class Smoother(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("level", torch.zeros(2))

    def forward(self, x):
        self.level = 0.5 * self.level + x
        return self.level


SLOTTED, SMOOTHER, SCRIPTED = Slotted(), Smoother(), torch.jit.script(Smoother())


def everything():
    """A picture of all the above that compares by value."""
    values = [COUNT, STORE, TOTAL, ARRAY, LOG, SETTINGS, RECENT.queue, TICKS, SEEN, IS_FIRST]
    values += [WINDOWS, SLOTTED.level, SMOOTHER.level, SCRIPTED.level, vars(Tally).get("calls")]
    values += [GENERATOR.bit_generator.state, random.getstate(), np.random.get_state()[1:3]]
    values += [
        os.environ.get("TALLY"),
        with_default.__defaults__,
        vars(with_attribute),
        window.cache_info().currsize,
    ]
    states = (TORCH_GENERATOR.get_state().tolist(), torch.get_rng_state().tolist())
    return repr(values), states, sorted(key for key in globals() if "__" not in key)


class Tally:
    calls = 0


def rebinds(m, x):
    global COUNT
    COUNT += 1
    return x * COUNT


def creates(m, x):
    global NEW
    NEW = globals().get("NEW", 0) + x
    return NEW


def nested(m, x):
    STORE["deep"][0]["total"] = STORE["deep"][0]["total"] + x
    return STORE["deep"][0]["total"]


def through_the_module(m, x):
    sys.modules[__name__].COUNT += 1
    return x


def by_import(m, x):
    from test_capture_surroundings import LOG as log

    log.append(x)
    return x


def on_the_class(m, x):
    Tally.calls += 1
    return x * Tally.calls


def with_default(m, x, history=[]):  # noqa: B006
    history.append(x)
    return sum(history)


def with_attribute(m, x):
    with_attribute.last = getattr(with_attribute, "last", 0) + x
    return with_attribute.last


def in_a_slot(m, x):
    SLOTTED.level *= 0.5
    return x * SLOTTED.level


def in_a_namespace(m, x):
    SETTINGS.level *= 0.5
    return x * SETTINGS.level


def calibrates(m, x):
    return x - SEEN.setdefault("mean", x.mean())


def keeps_a_size(m, x):
    return x / SEEN.setdefault("size", x.shape[0])


def first_call_differs(m, x):
    global IS_FIRST
    was_first, IS_FIRST = IS_FIRST, False
    return x * was_first


def in_a_branch_not_taken(m, x):
    return torch.cond(x.sum() > 0, lambda: x + 1, lambda: rebinds(m, x))


def in_a_loop_in_a_branch_not_taken(m, x):
    if x.sum() < 0:
        settings = SETTINGS
        for _ in x:
            settings.level = 0.5
    return x


@functools.cache
def singleton():
    return {"calls": 0}


def in_a_singleton(m, x):
    singleton()["calls"] += 1
    return x


CHANGES = {
    "'COUNT'": rebinds,
    "'NEW'": creates,
    r"STORE\['deep'\]\[0\]\['total'\]": nested,
    "'TOTAL'": lambda m, x: TOTAL.data.add_(x),
    "os.environ": lambda m, x: os.environ.update(TALLY=os.environ.get("TALLY", "") + "1") or x,
    "'ARRAY'": lambda m, x: x * float(np.add(ARRAY, 1, out=ARRAY)[0]),
    "'LOG'": lambda m, x: LOG.append(x) or x,
    "COUNT": through_the_module,
    "LOG": by_import,
    "Tally.calls": on_the_class,
    "with_default": with_default,
    "with_attribute.last": with_attribute,
    "SLOTTED.level": in_a_slot,
    "SETTINGS.level": in_a_namespace,
    "RECENT": lambda m, x: RECENT.put(x) or x,
    "SMOOTHER.level": lambda m, x: SMOOTHER(x),
    "SCRIPTED": lambda m, x: SCRIPTED(x),
    r"SEEN\['mean'\]": calibrates,
    r"SEEN\['size'\]": keeps_a_size,
    "IS_FIRST": first_call_differs,
    "changes 'SETTINGS.level'": in_a_loop_in_a_branch_not_taken,
    "changes 'COUNT'": in_a_branch_not_taken,
    r"singleton\['calls'\]|singleton": in_a_singleton,
    "iterator 'TICKS'": lambda m, x: x * next(TICKS),
    "from 'random'": lambda m, x: x if random.gauss(0, 1) < 99 else -x,
    "from 'numpy.random'": lambda m, x: x + np.random.rand(),
    "from 'GENERATOR'": lambda m, x: x + GENERATOR.normal(),
    "from 'TORCH_GENERATOR'": lambda m, x: x + torch.rand(2, generator=TORCH_GENERATOR),
    "from 'os.urandom'": lambda m, x: x if np.random.default_rng().random() < 2 else -x,
    "the clock": lambda m, x: x * (time.perf_counter_ns() % 1000003),
}


@pytest.mark.parametrize("name", CHANGES)
def test_a_change_outside_the_module_is_refused_and_undone(name):
    before = everything()
    with pytest.raises(rnnexport.UnsupportedError, match=name) as caught:
        rnnexport.import_model(Wrap(CHANGES[name]), (torch.tensor([1.0, 2.0]),))
    assert everything() == before
    assert "test_capture_surroundings.py" in str(caught.value)


def test_a_closure_variable():
    total = start = torch.zeros(2)

    class Model(nn.Module):
        def forward(self, x):
            nonlocal total
            total = total + x
            return total

    with pytest.raises(rnnexport.UnsupportedError, match="'total'"):
        rnnexport.import_model(Model(), (torch.ones(2),))
    assert total is start


def test_an_attribute_of_the_modules_own_class():
    class Model(nn.Module):
        def forward(self, x):
            type(self).total = getattr(self, "total", 0) + x
            return self.total

    with pytest.raises(rnnexport.UnsupportedError, match="'Model.total'"):
        rnnexport.import_model(Model(), (torch.ones(2),))
    assert not hasattr(Model, "total")


def test_a_hook_that_remembers():
    class Delay:
        last = 0

        def __call__(self, module, args, result):
            result, self.last = self.last + 0 * result, result
            return result

    model, hook = nn.Linear(2, 2), Delay()
    model.register_forward_hook(hook)
    calls = [(torch.randn(2),) for _ in range(3)]
    compiled = rnnexport.compile(model, calls[0])
    assert not vars(hook)
    assert_agrees(compiled, model, *calls)


def test_a_failing_model_leaves_nothing_changed():
    before = everything()
    with pytest.raises(rnnexport.CompileError, match="fails on the example"):
        rnnexport.import_model(Wrap(lambda m, x: rebinds(m, x) / None), (torch.ones(2),))
    assert everything() == before


@functools.lru_cache(maxsize=4)
def window(size):
    return torch.hann_window(size)


def cached(m, x):
    if 3 not in WINDOWS:
        WINDOWS[3] = torch.tensor(np.random.RandomState(1).randn(3), dtype=x.dtype)
    started = time.time()
    print(f"took {time.time() - started}")
    return x * WINDOWS[3] + window(3) * SETTINGS.level + TOTAL[0]


def test_caches_and_constants_outside_the_module_compile():
    calls, before = sequences(3), everything()
    compiled = rnnexport.compile(Wrap(cached), calls[0])
    assert everything() == before
    assert_agrees(compiled, Wrap(cached), *calls)
    WINDOWS.clear()
    window.cache_clear()


def test_a_size_is_an_int():
    def mean(m, x):
        return x / x.size(0) if isinstance(x.size(0), int) and not isinstance(x, int) else x

    compile_and_compare(Wrap(mean), *sequences(3))


def deep(m, x):
    kept = m.cache["a"]["b"][0]["c"]["d"]
    kept[0] = kept[0] + x
    m.recent.append(kept[0])
    return sum(m.recent)


def test_state_at_any_depth():
    cache = {"a": {"b": [{"c": {"d": [torch.zeros(2)]}}]}}
    model = Wrap(deep, cache=cache, recent=collections.deque([torch.ones(2)] * 2, maxlen=2))
    compile_and_compare(model, *[(torch.randn(2),) for _ in range(4)])


def as_parameter(m, x):
    m.level = nn.Parameter(m.level + x)
    return m.level


def through_vars(m, x):
    vars(m)["level"] = vars(m)["level"] + 1
    return x * vars(m)["level"]


def shared(m, x):
    m.first["h"] = m.first["h"] + x
    return m.second["h"]


@pytest.mark.parametrize(
    ("name", "function", "make"),
    [
        ("layers", lambda m, x: m.layers[0](x), lambda: [Smoother()]),
        ("helper", lambda m, x: m.helper.layer(x), lambda: types.SimpleNamespace(layer=Smoother())),
        ("inner", lambda m, x: m.inner(x), lambda: torch.jit.script(Smoother())),
        ("level", as_parameter, lambda: nn.Parameter(torch.zeros(2))),
        ("level", through_vars, lambda: 0),
        ("first", shared, lambda: {"h": torch.zeros(2)}),
    ],
)
def test_state_anywhere_under_the_module(name, function, make):
    model = Wrap(
        function, **{name: (value := make())}, **{"second": value} if name == "first" else {}
    )
    compiled = compile_and_compare(model, *[(torch.randn(2),) for _ in range(3)])
    assert [each.partition(".")[0] for each in compiled.state_dict()] == [name]


@pytest.mark.parametrize(
    ("function", "make"),
    [
        (lambda m, x: x + m.held.random(), lambda: random.Random(0)),
        (lambda m, x: x + m.held.normal(), lambda: np.random.default_rng(0)),
        (lambda m, x: x * float(np.add(m.held, 1, out=m.held)[0]), lambda: np.ones(1)),
        (lambda m, x: x * next(m.held), lambda: iter([1, 2, 3, 4, 5, 6, 7, 8])),
    ],
)
def test_what_cannot_be_state_is_refused(function, make):
    with pytest.raises(rnnexport.UnsupportedError, match="'(self.)?held'"):
        rnnexport.import_model(Wrap(function, held=make()), (torch.ones(2),))


def test_a_hook_that_derives_a_weight_outside_the_module():
    with pytest.warns(FutureWarning):
        layer = nn.utils.weight_norm(nn.Linear(3, 2))
    weight, (x,) = layer.weight, sequences(3)[0]
    compiled = rnnexport.compile(Wrap(lambda m, x: layer(x)), (x,))
    assert layer.weight is weight
    assert_same(compiled(x), layer(x))
