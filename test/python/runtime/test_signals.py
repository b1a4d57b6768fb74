"""Signal handlers run during a call, and one that raises ends it with nothing changed."""

import contextlib
import itertools
import math
import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from torch import nn

import rnnexport
from rnnexport._compiler import compile_mlir

# Long enough for several signals to arrive.
LONG = 2e8


@pytest.fixture(scope="module")
def fresh_spin(compile_model):
    return compile_model("spin")


@pytest.fixture
def spin(fresh_spin):
    return fresh_spin.clone()


def call(model, limit, calls=None):
    return model(np.array(float(limit)), np.zeros(()) if calls is None else calls).item()


def total(model):
    return model.state_dict()["total"].item()


@contextlib.contextmanager
def ticking(handler):
    """Sends a signal after each few milliseconds of processor time, so only a call meets many."""
    previous = signal.signal(signal.SIGPROF, handler)
    signal.setitimer(signal.ITIMER_PROF, 0.01, 0.01)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, previous)


def on_tick(number, action):
    ticks = itertools.count(1)
    return ticking(lambda *_: next(ticks) == number and action())


def time_out():
    raise TimeoutError


def assert_can_be_stopped(model, *arguments):
    """A call that ran handlers only at its end would get no third tick."""
    with on_tick(3, time_out), pytest.raises(TimeoutError):
        model(*arguments)


@contextlib.contextmanager
def endless_call_on_a_thread(model):
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(call, model, math.inf)
        started = threading.Event()
        # Only that call uses the processor.
        with on_tick(3, started.set):
            while not started.wait(0.01):
                pass
        try:
            yield running
        finally:
            model._interrupt()


@pytest.fixture
def ctrl_c():
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield lambda: os.kill(os.getpid(), signal.SIGINT)
    signal.signal(signal.SIGINT, previous)


def test_ctrl_c_ends_a_call_and_changes_nothing(spin, ctrl_c):
    calls = np.zeros(())
    assert call(spin, 3, calls) == 3
    with pytest.raises(KeyboardInterrupt):
        threading.Timer(0.1, ctrl_c).start()
        call(spin, math.inf, calls)
    assert (total(spin), calls) == (3, 1)
    assert (call(spin, 4, calls), calls) == (7, 2)


def test_a_signal_too_late_for_a_check_still_keeps_the_state(spin):
    """Such a call ends before it first looks for signals. A handler that ran only after it would
    lose each result, where now that takes a signal within the last microsecond."""
    lost = 0
    for _ in range(20):
        spin.reset()
        returned = 0
        with contextlib.suppress(TimeoutError), on_tick(1, time_out):
            while True:
                returned = call(spin, 2e6)
        lost += total(spin) != returned
    assert lost < 10


def test_an_ignored_signal_is_ignored(spin):
    with ticking(signal.SIG_IGN):
        assert call(spin, LONG) == LONG


def test_a_handler_that_returns_sees_the_old_state_and_its_own_arithmetic(spin):
    seen, tiny = [], 5e-324

    def look(*_):
        seen.append((total(spin), total(spin.clone()), tiny * 2 > tiny))

    call(spin, 3)
    with ticking(look):
        assert call(spin, LONG) == 3 + LONG
    assert seen[:2] == [(3, 3, True)] * 2


def test_a_handler_that_changes_the_model_comes_before_the_call(spin):
    calls = np.zeros(())
    with on_tick(2, lambda: spin.load_state_dict({"total": np.array(5.0)})):
        assert (call(spin, LONG, calls), calls) == (5 + LONG, 1)


class WritesFirst(nn.Module):
    def forward(self, limit, cache):
        cache[3] += 1
        count = torch.zeros_like(limit)
        while count < limit:
            count = count + 1
        return count


def test_a_handler_can_use_an_input_that_the_call_has_written_in_place():
    example = torch.tensor(2.0, dtype=torch.float64), torch.zeros(100, 50)
    model = rnnexport.compile(WritesFirst(), example, dynamic_shapes=(None, {}))
    cache, seen = np.zeros((100, 50), np.float32), []

    def call_too():
        seen.append(cache.sum())
        model(np.array(1.0), cache)

    with on_tick(2, call_too):
        model(np.array(LONG), cache)
    assert seen == [0]
    assert (cache[3] == 2).all()
    assert cache.sum() == 100


def test_a_call_ends_though_handlers_keep_calling_the_model(spin):
    extra = []
    with ticking(lambda *_: extra.append(call(spin, 1))):
        call(spin, LONG / 4)
    assert total(spin) == LONG / 4 + len(extra) > LONG / 4


def test_a_handler_can_wait_for_another_user_of_the_model(spin):
    with ThreadPoolExecutor(1) as pool, on_tick(2, lambda: pool.submit(call, spin, 5).result()):
        assert call(spin, LONG) == 5 + LONG


def test_a_wait_can_be_ended_and_leaves_the_other_thread_alone(spin):
    with endless_call_on_a_thread(spin) as running:
        for use in (lambda: call(spin, 1), spin.reset, spin.state_dict):
            assert_can_be_stopped(use)
        assert not running.done()
    assert isinstance(running.exception(), InterruptedError)
    assert not spin._interrupt()
    assert call(spin, 2) == 2


@pytest.mark.filterwarnings("ignore:.*multi-threaded:DeprecationWarning")
def test_a_child_forked_during_a_call_has_the_state_from_before_it(spin):
    call(spin, 3)
    with endless_call_on_a_thread(spin):
        for use in (
            lambda: call(spin, 4) == 7,
            lambda: total(spin) == 3,
            lambda: call(spin.clone(), 1) == 4,
            lambda: spin.reset() or call(spin, 1) == 1,
        ):
            assert in_a_child(use)


def in_a_child(check):
    if (child := os.fork()) == 0:
        end_child(check)
    return os.waitpid(child, 0)[1] == 0


def end_child(check):
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.alarm(60)
    with contextlib.suppress(BaseException):
        os._exit(0 if check() else 1)
    os._exit(2)


def test_counted_loops_within_each_other():
    model = compile_mlir(
        """func.func @f(%outer: tensor<i64>, %inner: tensor<i64>) -> tensor<f64> {
          %c0 = arith.constant 0 : i64
          %c1 = arith.constant 1 : i64
          %one = arith.constant 1.0 : f64
          %m = tensor.extract %outer[] : tensor<i64>
          %n = tensor.extract %inner[] : tensor<i64>
          %sum = scf.for %i = %c0 to %m step %c1 iter_args(%a = %one) -> f64 : i64 {
            %part = scf.for %j = %c0 to %n step %c1 iter_args(%b = %a) -> f64 : i64 {
              %next = arith.addf %b, %one : f64
              scf.yield %next : f64
            }
            scf.yield %part : f64
          }
          %result = tensor.from_elements %sum : tensor<f64>
          return %result : tensor<f64>
        }""",
        {},
    )
    for trips in [(10**10, 1), (1, 10**10), (10**5, 10**5)]:
        assert_can_be_stopped(model, *map(np.array, trips))
    assert model(np.array(3000), np.array(2000)) == 6_000_001


class Heavy(nn.Module):
    """Each argument sets the work of one part."""

    def __init__(self):
        super().__init__()
        self.narrow, self.wide = nn.GRU(1, 64, bidirectional=True), nn.GRU(1, 512)
        self.linear = nn.Linear(1024, 1024)

    def forward(self, narrow, wide, rows, square):
        return self.narrow(narrow)[1], self.wide(wide)[1], self.linear(rows), square @ square.T


def heavy_arguments(narrow=(3, 2), wide=(3, 2), rows=(3,), square=(3, 2), make=torch.randn):
    return make((*narrow, 1)), make((*wide, 1)), make((*rows, 1024)), make(square)


@pytest.fixture(scope="module")
def heavy():
    torch.manual_seed(0)
    module = Heavy().eval().requires_grad_(False)
    return module, rnnexport.compile(module, heavy_arguments((3, 2), (4, 5), (6,), (7, 8)))


@pytest.mark.parametrize(
    "sizes",
    [
        {"narrow": (40_000, 32)},
        {"wide": (200_000, 1)},
        {"rows": (100_000,)},
        {"square": (2000, 50_000)},
    ],
    ids=["loops on workers", "products on workers", "one product", "a product of inputs"],
)
def test_long_work_of_each_kind(heavy, sizes):
    module, model = heavy
    assert_can_be_stopped(model, *heavy_arguments(**sizes, make=lambda size: np.zeros(size, "f")))
    arguments = heavy_arguments(narrow=(50, 32))
    torch.testing.assert_close(model(*arguments), module(*arguments), atol=1e-4, rtol=1e-4)


def test_a_product_taken_in_parts_is_right(heavy):
    module, model = heavy
    arguments = heavy_arguments(rows=(4500,))
    torch.testing.assert_close(model(*arguments), module(*arguments), atol=1e-4, rtol=1e-4)


@pytest.mark.filterwarnings("ignore:.*multi-threaded:DeprecationWarning")
def test_a_handler_can_fork_and_return_to_a_call_that_has_workers(heavy):
    model, arguments = heavy[1], [each.numpy() for each in heavy_arguments(narrow=(5000, 32))]
    expected, forks = model(*arguments)[0], []
    with on_tick(1, lambda: forks.append(os.fork())):
        result = model(*arguments)[0]
    if forks == [0]:
        end_child(lambda: np.array_equal(result, expected))
    assert os.waitpid(forks[0], 0)[1] == 0 and np.array_equal(result, expected)
