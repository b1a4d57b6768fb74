"""Whatever the driver refuses, the error is clear, nothing leaks, and the state is kept."""

import ctypes
import gc
import itertools
import pickle
import signal
import subprocess
import sys

import numpy as np
import pytest
import torch
from cuda_double import Result, environment
from device_tensors import Producer, compiled_file
from gpu_checks import assert_same

import rnnexport
from rnnexport import DeviceError, LoadError

X = np.arange(6, dtype=np.float32).reshape(2, 3)
TOTAL = np.array([1, 2, 3], np.float32)


def unopened():
    """A private copy of the library, which has not yet seen the driver."""
    return pickle.loads(pickle.dumps(compiled_file("running_sum")))


def call(model):
    return model(X, np.zeros(3, np.float32))[0]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"device_count": 0}, "cannot find a CUDA device"),
        ({"driver_version": 11040}, "too old: it is for CUDA 11.4, and the model needs CUDA 11.8"),
        ({"compute_capability": 75}, "needs sm_80 or later, and CUDA device 0 is sm_75"),
    ],
)
def test_a_machine_that_cannot_run_the_model(cuda, settings, message):
    model = unopened()
    cuda.configure(**settings)
    with pytest.raises(LoadError, match=message):
        call(model)
    cuda.configure(device_count=1, driver_version=13000, compute_capability=80)
    assert_same(call(model), X + TOTAL)


def run_script(script, folder, env):
    compiled_file("running_sum").save(folder / "sum.so")
    start = (
        "import os, numpy as np, rnnexport\n"
        "model = rnnexport.load('sum.so')\n"
        "def call():\n"
        "    try: print(model(np.ones((1, 3), 'f'), np.zeros(3, 'f'))[0][0, 0], flush=True)\n"
        "    except rnnexport.LoadError as error: print(error, flush=True)\n"
    )
    command = [sys.executable, "-c", start + script]
    return subprocess.check_output(command, cwd=folder, env=env, text=True).splitlines()


def test_no_driver(tmp_path):
    # This hides any that the machine has.
    (tmp_path / "libcuda.so.1").touch()
    (line,) = run_script("call()", tmp_path, environment() | {"LD_LIBRARY_PATH": str(tmp_path)})
    assert "needs NVIDIA's CUDA driver, which cannot be loaded" in line and "libcuda.so.1" in line


def test_a_driver_that_lacks_a_function(tmp_path):
    source = "int cuInit(unsigned flags) { return 0; }"
    command = ["cc", "-shared", "-xc", "-", "-o", tmp_path / "libcuda.so.1"]
    subprocess.run(command, input=source, text=True, check=True)
    env = environment() | {"LD_LIBRARY_PATH": str(tmp_path)}
    assert run_script("call()", tmp_path, env) == [
        "the CUDA driver is too old: it lacks cuDriverGetVersion"
    ]


def test_a_fork_can_use_the_device_only_if_its_parent_has_not(tmp_path):
    fork = "if os.fork() == 0:\n    call(); del model; os._exit(0)\nassert os.wait()[1] == 0\n"
    early, parent, late, again = run_script(2 * (fork + "call()\n"), tmp_path, environment())
    assert (early, parent, again) == ("2.0", "2.0", "3.0")
    assert "cannot be used in a forked process" in late


def test_a_fork_in_the_middle_of_a_call_is_refused_and_does_not_hang(tmp_path):
    script = """
import signal, threading
from rnnexport._runtime.cuda import device, memory
call()
pool, held = memory.pool_of(device.open_device(0)), threading.Event()
block = pool.take(1, 1)
def work():
    with pool._lock:
        held.set()
        while True:
            model(np.zeros((500, 3), 'f'), np.zeros(3, 'f'))
threading.Thread(target=work, daemon=True).start()
held.wait()
if os.fork() == 0:
    signal.alarm(60)
    del block
    call(); model.reset(); print(model.state_dict()['total'], flush=True); os._exit(0)
os._exit(os.wait()[1] != 0)
"""
    _, refusal, state = run_script(script, tmp_path, environment())
    assert "cannot be used in a forked process" in refusal and state == "[1. 2. 3.]"


class Endless(torch.nn.Module):
    """A loop that grows its tensor is run by the host, and the other by a kernel."""

    grows: torch.jit.Final[bool]

    def __init__(self, grows):
        super().__init__()
        self.grows = grows
        self.register_buffer("total", torch.zeros(1))

    def forward(self, x):
        while x[-1] < 10:
            x = torch.cat([x[-4:], x[-1:] * 2]) if self.grows else x * 2
        self.total.add_(x[-1])
        return self.total + 0


@pytest.mark.parametrize("grows", [True, False])
def test_a_signal_ends_an_endless_loop(cuda, grows):
    def look(*_):
        seen.append(model.state_dict()["total"].item())
        if len(seen) == 3:
            raise TimeoutError

    model, seen = (
        rnnexport.compile(torch.jit.script(Endless(grows)), (torch.ones(2),), target="cuda"),
        [],
    )
    assert model(torch.ones(2)) == 16
    previous = signal.signal(signal.SIGPROF, look)
    signal.setitimer(signal.ITIMER_PROF, 0.01, 0.01)
    try:
        with pytest.raises(TimeoutError):
            model(torch.zeros(2))
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, previous)
    assert seen[:3] == [16] * 3 and model(torch.ones(2)) == 32


def test_a_loop_without_a_limit_runs_in_rounds(cuda):
    model, launches = compiled_file("spin").clone(), set()
    for trips in (0, 1, 2047, 2048, 2049, 2050, 4098, 5000):
        model.reset()
        before = cuda.launches
        assert model(np.array(float(trips)), np.zeros(())) == trips
        launches.add(cuda.launches - before)
    assert len(launches) > 1 and max(launches) < 20


def test_the_log_of_a_failed_load(cuda, tmp_path):
    path = tmp_path / "sum.so"
    compiled_file("running_sum").save(path)
    path.write_bytes(path.read_bytes().replace(b"\tret;", b"\tzzz;"))
    library, stream = ctypes.CDLL(path), ctypes.c_void_p()
    library.sum_error.restype = ctypes.c_char_p
    library.sum_create(ctypes.byref(stream))
    with cuda.expect_fault("zzz"):
        assert library.sum_set_device(stream, 0) == 7
    reason, log = library.sum_error(stream).decode().split("\n", 1)
    assert "cannot load the model's kernels" in reason and "CUDA_ERROR_INVALID_PTX" in reason
    assert "zzz" in log
    library.sum_destroy(stream)


def test_too_little_memory(cuda):
    gc.collect()
    model, x = unopened(), np.zeros((40_000, 3), np.float32)
    call(model)
    cuda.configure(memory_limit=cuda.live_bytes + 100_000)
    with pytest.raises(DeviceError, match=r"cannot allocate \d+ bytes: the CUDA device is out"):
        model(x, np.zeros(3, np.float32))
    assert_same(call(model), X + TOTAL + X.sum(0))


def test_a_fault_in_a_kernel_fails_each_later_call(cuda):
    model = unopened()
    call(model)
    cuda.configure(instruction_limit=1)
    with cuda.expect_fault("instructions"):
        for attempt in (call, call, type(model).state_dict, type(model).clone):
            with pytest.raises(DeviceError, match="CUDA_ERROR_LAUNCH_TIMEOUT"):
                attempt(model)
        del model


def test_a_failed_launch_names_its_kernel(cuda):
    cuda.fail("cuLaunchKernel", result=Result.LAUNCH_OUT_OF_RESOURCES)
    with pytest.raises(DeviceError, match=r"cannot launch the kernel \w+: .*OUT_OF_RESOURCES"):
        call(unopened())


FALLIBLE = """
    cuInit cuDriverGetVersion cuDeviceGetCount cuDeviceGet cuDeviceGetAttribute
    cuDevicePrimaryCtxRetain cuModuleLoadDataEx cuModuleGetFunction cuLaunchKernel cuMemAlloc
    cuMemAllocHost cuMemcpyHtoDAsync cuMemcpyDtoHAsync cuMemsetD8Async cuPointerGetAttributes
    cuStreamCreate cuStreamSynchronize cuEventCreate
"""


@pytest.mark.parametrize("function", FALLIBLE.split())
def test_each_failure_of_the_driver(cuda, function):
    def held():
        kinds = ("allocations", "pinned_bytes", "modules", "streams", "events")
        return [getattr(cuda, f"live_{kind}") for kind in kinds], cuda.context_references

    gc.collect()
    before, failures = held(), 0
    for position in itertools.count(1):
        model, calls, start = unopened(), np.zeros(3, np.float32), cuda.calls(function)
        model.load_state_dict({"total": 2 * TOTAL, "last": X})
        cuda.fail(function, position)
        for count in range(2):
            try:
                y, last = model(X, calls)
            except (DeviceError, LoadError) as error:
                assert "CUDA_ERROR_UNKNOWN" in str(error)
                failures += 1
                y, last = model(X, calls)
            assert_same((y, last), (X + 2 * TOTAL + count * X.sum(0), X))
        assert calls.tolist() == [2, 2, 2]
        del model
        assert held() == before
        if cuda.calls(function) - start < position:
            break
    assert failures > 0


@pytest.mark.parametrize(
    "function", ["cuStreamIsCapturing", "cuStreamWaitEvent", "cuMemcpyDtoDAsync"]
)
def test_a_failure_with_device_tensors_keeps_the_state(device, function):
    model, x, calls = unopened(), Producer(device, X), Producer(device, np.zeros(3, np.float32))
    model(x, calls)
    device.fail(function)
    with pytest.raises(DeviceError, match="CUDA_ERROR_UNKNOWN"):
        model(x, calls)
    assert_same(model(x, calls)[0].numpy(), X + TOTAL + X.sum(0))
    assert calls.read().tolist() == [2, 2, 2]


def test_inputs_are_not_given_back_early_if_their_event_fails(device):
    model, x, calls = unopened(), Producer(device, X), Producer(device, np.zeros(3, np.float32))
    model.set_device(0)
    gc.collect()
    events = device.live_events
    # The library records the first.
    device.fail("cuEventRecord", 2)
    with pytest.raises(DeviceError, match="cannot record an event on CUDA device 0: .*UNKNOWN"):
        model(x, calls)
    assert (device.queued, device.live_events) == (0, events)


def test_a_failed_copy_to_the_host_can_be_tried_again(device):
    result = unopened()(Producer(device, X), Producer(device, np.zeros(3, np.float32)))[0]
    device.fail("cuMemcpyDtoHAsync")
    with pytest.raises(DeviceError, match="cannot copy memory on CUDA device 0: .*UNKNOWN"):
        result.numpy()
    assert_same(result.numpy(), X + TOTAL)


def test_a_graph_capture_is_refused(device):
    stream = device.create("cuStreamCreate", 1)
    arguments = Producer(device, X), Producer(device, TOTAL)
    device.configure(capturing_stream=stream)
    with pytest.raises(rnnexport.InputError, match="CUDA graph"), rnnexport.cuda_stream(stream):
        unopened()(*arguments)
