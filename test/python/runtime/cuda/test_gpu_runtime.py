"""A model's life on a device, with host arrays: state, memory, devices and files."""

import copy
import ctypes
import gc
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from cuda_double import environment
from device_tensors import MODELS, compiled_file
from gpu_checks import assert_same

import rnnexport
from rnnexport._compiler import compile_mlir


def rows(count, seed=0):
    return np.random.default_rng(seed).standard_normal((count, 3), np.float32)


def zeros():
    return np.zeros(3, np.float32)


@pytest.fixture(scope="module")
def fresh_on_cpu():
    return compile_mlir((MODELS / "running_sum.mlir").read_text(), {})


@pytest.fixture
def on_cpu(fresh_on_cpu):
    return fresh_on_cpu.clone()


@pytest.fixture
def model(cuda):
    gc.collect()
    return compiled_file("running_sum").clone()


@pytest.fixture(scope="module")
def lstm():
    torch.manual_seed(0)
    module = torch.nn.LSTM(5, 9).eval().requires_grad_(False)
    return module, rnnexport.compile(module, (torch.zeros(2, 2, 5),), target="cuda")


def step(model, on_cpu, count):
    x, ours, theirs = rows(count, count), zeros(), zeros()
    assert_same(model(x, ours), on_cpu(x, theirs))
    assert_same(ours, theirs)


@pytest.mark.parametrize("exact", "01")
def test_state_and_mutated_inputs_are_as_on_a_cpu(model, on_cpu, monkeypatch, exact):
    monkeypatch.setenv("RNNEXPORT_CUDA_EXACT_MEMORY", exact)
    # The largest does not fit in the staging memory.
    for count in (2, 0, 7, 1, 25_000, 3):
        x, calls = np.round(rows(count)), zeros()
        assert_same(model(x, calls), on_cpu(x, zeros()))
        assert_same(calls, np.ones(3, np.float32))
    assert_same(model.state_dict(), on_cpu.state_dict())
    saved = model.state_dict()
    for each in (model, on_cpu):
        each.reset()
    step(model, on_cpu, 4)
    for each in (model, on_cpu):
        each.load_state_dict(saved)
    step(model, on_cpu, 5)


def test_state_stays_on_the_device(cuda, model):
    x = rows(100)
    model(x, zeros())
    sent = cuda.bytes_to_device
    model(x, zeros())
    model.reset()
    model(x, zeros())
    assert cuda.bytes_to_device - sent == 2 * (x.nbytes + zeros().nbytes)


def test_a_failed_check_changes_nothing(model, on_cpu):
    step(model, on_cpu, 2)
    calls = zeros()
    with pytest.raises(rnnexport.InputError, match="the {total} is too large after 4 rows"):
        model(np.full((4, 3), 1e6, np.float32), calls)
    assert not calls.any()
    step(model, on_cpu, 3)


def test_a_size_that_depends_on_data(cuda):
    count_up = compiled_file("count_up").clone()
    for count in (3, 0, 1000, 2):
        assert count_up(np.array(count)).tolist() == list(range(count))
    for count in (2**40, 2**62):
        with pytest.raises(rnnexport.DeviceError, match="out of memory|overflows"):
            count_up(np.array(count))
    assert count_up(np.array(2)).tolist() == [0, 1]


def test_torch_tensors_on_the_host(cuda, lstm):
    module, compiled = lstm
    x = torch.randn(3, 4, 5).transpose(0, 1)
    assert_same(compiled.clone()(x), module(x))


def test_copies_have_their_own_state(model, on_cpu):
    step(model, on_cpu, 2)
    for twin in (model.clone(), copy.deepcopy(model), pickle.loads(pickle.dumps(model))):
        step(twin, on_cpu.clone(), 3)
    step(model, on_cpu, 4)


def test_nothing_touches_the_driver_before_a_call(cuda, model, tmp_path):
    model.save(tmp_path / "sum.so")
    loaded = pickle.loads(pickle.dumps(rnnexport.load(tmp_path / "sum.so").clone()))
    loaded.reset()
    loaded.load_state_dict(loaded.state_dict())
    assert (cuda.calls("cuInit"), cuda.calls("cuDeviceGet"), loaded.device) == (0, 0, None)
    loaded(rows(1), zeros())
    assert (cuda.calls("cuInit"), loaded.device) == (1, 0)


def test_streams_share_kernels_and_weights_and_free_everything(cuda, lstm):
    def held():
        kinds = ("bytes", "pinned_bytes", "modules", "streams", "events")
        return [getattr(cuda, f"live_{kind}") for kind in kinds], cuda.context_references

    gc.collect()
    before, x = held(), torch.randn(2, 1, 5)
    first = lstm[1].clone()
    first(x)
    sent, second = cuda.bytes_to_device, first.clone()
    del first
    assert_same(second(x), lstm[0](x))
    assert (cuda.calls("cuModuleLoadDataEx"), cuda.bytes_to_device - sent) == (1, x.nbytes)
    del second
    assert held() == before


def test_a_steady_call_allocates_nothing_and_waits_once(cuda, lstm):
    compiled = lstm[1].clone()
    for steps in (2, 30, 30):
        compiled(torch.randn(steps, 3, 5))
    allocations, waits = cuda.allocations + cuda.pinned_allocations, cuda.waits
    for steps in (30, 1, 17):
        compiled(torch.randn(steps, 3, 5))
    assert (cuda.allocations + cuda.pinned_allocations, cuda.waits) == (allocations, waits + 3)


def test_working_memory_that_grows_in_pieces(cuda, monkeypatch):
    class Tangle(torch.nn.Module):
        def forward(self, x):
            a = x.cumsum(1)
            b = torch.cat([a, x.flip(0)], 1).cumsum(1)
            c = b[:, ::3].cumsum(1)
            return torch.cat([c.flip(0), a, b.flip(0)], 1).cumsum(1)[:, -1]

    monkeypatch.delenv("RNNEXPORT_CUDA_EXACT_MEMORY", raising=False)
    compiled = rnnexport.compile(
        Tangle(), (torch.ones(2, 6),), target="cuda", dynamic_shapes=({0: "N"},)
    )
    gc.collect()
    compiled.set_device(0)
    live = []
    for count in (3, 2500, 40, 6000, 1, 6000):
        x = torch.randint(-9, 9, (count, 6)).float()
        assert_same(compiled(x), Tangle()(x))
        live.append(cuda.live_allocations)
    assert cuda.calls("cuMemFree") > 4 and len(set(live)) == 1


def test_a_kernel_asks_once_for_more_shared_memory(cuda):
    module, x = torch.nn.RNN(4, 256).eval().requires_grad_(False), torch.randn(3, 1, 4)
    compiled = rnnexport.compile(module, (x,), target="cuda")
    assert_same(compiled(x), module(x))
    assert_same(compiled.clone()(x), module(x))
    assert cuda.calls("cuFuncSetAttribute") == 1


def test_a_model_moves_between_devices(cuda, model, on_cpu):
    cuda.configure(device_count=2)
    current = cuda.use_device(0)
    step(model, on_cpu, 2)
    model.set_device(1)
    step(model, on_cpu, 3)
    with pytest.raises(rnnexport.LoadError, match="no CUDA device 2: the driver sees 2"):
        model.set_device(2)
    for wrong in (-1, "cuda:0", 2**31, True):
        with pytest.raises(rnnexport.InputError, match="expected a number from 0"):
            model.set_device(wrong)
    assert (model.device, model.clone().device) == (1, 1)
    step(model, on_cpu, 4)
    assert cuda.query("cuCtxGetCurrent", kind=ctypes.c_uint64) == current


def test_a_model_for_a_cpu_has_no_device(on_cpu):
    assert on_cpu.device is None
    with pytest.raises(rnnexport.InputError, match="compiled for a CPU"):
        on_cpu.set_device(0)


def test_threads(cuda, model, on_cpu):
    def work(pair):
        for count in range(1, 9):
            step(*pair, count)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, [(model.clone(), on_cpu.clone()) for _ in range(4)]))


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_the_commands(tmp_path):
    torch.jit.script(torch.nn.Sequential(torch.nn.Linear(3, 4), torch.nn.Tanh())).save(
        tmp_path / "m.pt"
    )
    commands = [
        "compile m.pt random:2,3 --target cuda:sm_90 -o m.so --dump-ir stages",
        "run m.so random:5,3 -o y.npy",
        "verify m.pt random:2,3 --target cuda",
        "bench m.so random:2,3",
        "explain m.pt random:2,3 --target cuda",
    ]
    script = f"from rnnexport._cli import main\nfor c in {commands}: assert main(c.split()) == 0, c"
    env = environment(compute_capability=90)
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=env, check=True)
    assert ".target sm_90" in (tmp_path / "stages" / "model.ptx").read_text()
    assert np.load(tmp_path / "y.npy").shape == (5, 4)
