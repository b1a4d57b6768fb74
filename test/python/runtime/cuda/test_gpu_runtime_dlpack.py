"""Calls with device tensors: no copy, no wait, and in the order of the caller's streams."""

import copy
import gc
import weakref
from types import SimpleNamespace

import ml_dtypes
import numpy as np
import pytest
import torch
from device_tensors import (
    Legacy,
    LegacyProducer,
    Producer,
    TorchStandIn,
    Versioned,
    compiled_file,
    consume,
)
from gpu_checks import assert_same

import rnnexport
from rnnexport import InputError
from rnnexport._compiler import compile_mlir
from rnnexport._runtime import _native
from rnnexport._runtime.cuda import dlpack, memory
from rnnexport._runtime.cuda.device import Event

X = np.random.default_rng(0).standard_normal((4, 2, 5), np.float32)
ROWS = np.arange(6, dtype=np.float32).reshape(2, 3)
TOTAL = np.array([1, 2, 3], np.float32)
needs_dlpack_1 = pytest.mark.skipif(
    np.lib.NumpyVersion(np.__version__) < "2.1.0", reason="this NumPy has an older DLPack"
)


class Streaming(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.gru = torch.nn.GRU(5, 5)
        self.register_buffer("h", torch.randn(1, 2, 5))

    def forward(self, x):
        y, self.h = self.gru(x, self.h)
        return y


@pytest.fixture(scope="module")
def fresh():
    torch.manual_seed(0)
    module = Streaming().eval().requires_grad_(False)
    return module, rnnexport.compile(module, (torch.from_numpy(X),), target="cuda")


@pytest.fixture
def model(device, fresh):
    return fresh[1].clone()


@pytest.fixture
def reference(fresh):
    module = copy.deepcopy(fresh[0])
    return lambda x: module(torch.from_numpy(x)).numpy()


@pytest.fixture
def running_sum(device):
    return compiled_file("running_sum").clone()


@pytest.fixture
def unhurried(monkeypatch):
    """The double finishes work that is asked about twice, which would hide a wrong order."""
    monkeypatch.setattr(Event, "is_done", lambda event: False)


def new_stream(device):
    return device.create("cuStreamCreate", 1)


@pytest.mark.parametrize("kind", [Producer, LegacyProducer])
@pytest.mark.parametrize("layout", [{}, {"offset": 4}, {"strides": (10, 5, 1)}])
def test_a_call_makes_no_copy_and_does_not_wait(device, model, reference, kind, layout):
    def traffic():
        return device.waits, device.bytes_to_device, device.bytes_to_host, device.bytes_on_device

    x = kind(device, X, **layout)
    results = [model(x), model(x)]
    before = traffic()
    results += [model(x), model(x)]
    assert traffic() == before
    assert x.streams == [1] * 4
    for result in results:
        assert (result.shape, result.dtype, result.device) == (X.shape, np.float32, 0)
        assert_same(result.numpy(), reference(X))


@pytest.mark.usefixtures("unhurried")
def test_calls_on_different_streams_keep_their_order(device, model, reference):
    x, streams = Producer(device, X), [new_stream(device) for _ in range(3)]
    for _ in range(2):
        assert_same(model(X), reference(X))
    results = []
    for stream in (*streams, 0, 2, SimpleNamespace(__cuda_stream__=lambda: (0, streams[0]))):
        with rnnexport.cuda_stream(stream):
            results.append(model(x))
    assert x.streams == [*streams, 1, 2, streams[0]]
    expected = [reference(X) for _ in results]
    assert_same(model(X), reference(X))
    assert_same([result.numpy() for result in results], expected)


@pytest.mark.usefixtures("unhurried")
def test_a_call_follows_the_work_on_its_stream(device, model, reference):
    x, source, stream = Producer(device, 0 * X), device.upload(X), new_stream(device)
    assert_same([model(x).numpy(), model(x).numpy()], [reference(0 * X), reference(0 * X)])
    device.call("cuMemcpyDtoDAsync_v2", x.memory, source, X.nbytes, stream)
    with rnnexport.cuda_stream(stream):
        assert_same(model(x).numpy(), reference(X))


@pytest.mark.parametrize(
    ("form", "version"), [(Legacy, None), (Legacy, (0, 8)), (Versioned, (1, 2))]
)
@pytest.mark.usefixtures("unhurried")
def test_a_result_is_exported_to_another_stream(device, model, reference, form, version):
    x, ours, theirs = Producer(device, X), new_stream(device), new_stream(device)
    with rnnexport.cuda_stream(ours):
        for _ in range(2):
            assert_same(model(x).numpy(), reference(X))
        capsule = model(x).__dlpack__(stream=theirs, max_version=version)
        expected = reference(X)
        # The capsule alone keeps the memory from this call.
        model(x)
    assert_same(consume(device, capsule, form, theirs), expected)


@pytest.mark.parametrize("names_a_stream", [True, False])
@pytest.mark.usefixtures("unhurried")
def test_a_copy_is_exported_on_request(device, running_sum, names_a_stream):
    ours, theirs = new_stream(device), new_stream(device)
    with rnnexport.cuda_stream(ours):
        result = running_sum(Producer(device, ROWS), TOTAL.copy())[0]
    options = {"stream": theirs if names_a_stream else -1, "max_version": (1, 0)}
    assert_same(
        consume(device, result.__dlpack__(copy=True, **options), Versioned, theirs), ROWS + TOTAL
    )
    copied, lent = (
        _native.take_capsule(result.__dlpack__(copy=c, **options)) for c in (True, False)
    )
    assert copied[1] != lent[1] and (copied[-1], lent[-1]) == (dlpack.IS_COPY, 0)


@needs_dlpack_1
def test_a_result_is_exported_to_the_cpu(device, model, reference):
    assert_same(np.from_dlpack(model(Producer(device, X)), device="cpu"), reference(X))


def test_memory_that_another_stream_reads_is_not_reused_early(device, model, reference):
    x, ours, theirs = Producer(device, X), new_stream(device), new_stream(device)
    copied = device.empty(X.shape)
    with rnnexport.cuda_stream(ours):
        result = model(x)
        owner, address, *_ = _native.take_capsule(result.__dlpack__(stream=theirs))
        device.call("cuMemcpyDtoDAsync_v2", copied, address, X.nbytes, theirs)
        del result, owner
        for result in [model(x) for _ in range(8)]:
            result.numpy()
    assert_same(copied.read(), reference(X))


@pytest.mark.usefixtures("unhurried")
def test_a_result_is_the_next_input(device, model, reference):
    y, expected = Producer(device, X), X
    for _ in range(4):
        with rnnexport.cuda_stream(new_stream(device)):
            y, expected = model(y), reference(expected)
    assert_same(y.numpy(), expected)


def test_results_reuse_their_memory_up_to_a_limit(device, model, monkeypatch):
    x = Producer(device, X)
    for _ in range(2):
        model(x)
    allocations = device.allocations
    for _ in range(5):
        model(x)
    assert device.allocations == allocations
    result, live = model(x), device.live_allocations
    monkeypatch.setattr(memory, "_MOST_SPARE_BYTES", 0)
    del result
    assert device.live_allocations < live


def test_inputs_live_until_their_work_is_done(device, fresh):
    model, first, second = fresh[1].clone(), Producer(device, X), Producer(device, X)
    model(second).numpy()
    model(second).numpy()
    model(first)
    assert device.queued > 0 and first.borrowers == 1
    device.call("cuCtxSynchronize")
    model(second)
    assert (first.borrowers, second.borrowers) == (0, 1)
    del model
    assert (device.queued, second.borrowers) == (0, 0)


@pytest.mark.usefixtures("unhurried")
def test_the_collector_may_destroy_events_before_their_users(device, fresh, reference):
    class Holder:
        def __del__(self):
            read.append(self.result.numpy())

    x, read, model = Producer(device, X), [], fresh[1].clone()
    result = model(x)
    # It finalizes the older objects of a cycle first.
    holder = Holder()
    holder.result, holder.model, holder.cycle = result, model, holder
    del result, model, holder
    gc.collect()
    assert (device.queued, x.borrowers) == (0, 0)
    assert_same(read, [reference(X)])


def test_a_model_waits_for_work_whose_event_is_gone(device, fresh):
    x, model = Producer(device, X), fresh[1].clone()
    model(x)
    # As the collector may, for a model in a cycle or at exit.
    model._in_flight._calls[0][0].__del__()
    model._in_flight.__del__()
    assert device.queued == 0


def test_mutated_inputs_on_either_side(device, running_sum):
    on_device, on_host = Producer(device, TOTAL), TOTAL.copy()
    y, last = running_sum(ROWS, on_device)
    assert_same((y.numpy(), last.numpy(), on_device.read()), (ROWS + TOTAL, ROWS[:0], TOTAL + 1))
    y, last = running_sum(Producer(device, 2 * ROWS), on_host)
    assert_same((last.numpy(), on_host), (ROWS, TOTAL + 1))
    with pytest.raises(InputError, match="too large"):
        running_sum(1e6 * ROWS, on_device)
    assert_same(on_device.read(), TOTAL + 1)


def test_a_host_array_is_free_once_the_call_returns(device):
    class Add(torch.nn.Module):
        def forward(self, x, y):
            return x + y, x.shape[0]

    add = rnnexport.compile(Add(), (torch.ones(3), torch.ones(3)), target="cuda")
    x, results = Producer(device, TOTAL), []
    for number in range(4):
        results.append(add(x, y := np.full(3, number, np.float32)))
        y[:] = -1
    for number, (total, size) in enumerate(results):
        assert (total.numpy().tolist(), size) == ((TOTAL + number).tolist(), 3)


def test_results_whose_size_depends_on_data_can_be_kept(device):
    count_up = compiled_file("count_up").clone()
    results = {count: count_up(Producer(device, count)) for count in (5, 0, 300, 2)}
    for count, result in results.items():
        assert result.numpy().tolist() == list(range(count))


@pytest.mark.parametrize(
    ("element", "dtype"),
    [("i1", bool), ("i8", np.int8), ("bf16", ml_dtypes.bfloat16), ("f64", float)],
)
def test_element_types(device, element, dtype):
    tensor = f"tensor<?x{element}>"
    text = f"func.func @f(%x: {tensor}) -> {tensor} {{ return %x : {tensor} }}"
    same, x = compile_mlir(text, {}, target="cuda"), np.array([1, 0, 3]).astype(dtype)
    y = same(same(Producer(device, x))).numpy()
    assert (y.dtype, y.tobytes()) == (x.dtype, x.tobytes())


@pytest.mark.parametrize(
    ("array", "options", "message"),
    [
        (TOTAL.astype(float), {}, "has dtype float64, expected float32"),
        (TOTAL, {"strides": (2,)}, r"strides \[2\], but a device tensor must be contiguous"),
        (TOTAL, {"flags": 1}, "mutated input 'calls' is read-only"),
        (TOTAL, {"flags": 2}, "is only a copy"),
        (TOTAL, {"version": (2, 0)}, "DLPack version is 2, expected 1"),
        (TOTAL, {"offset": 2}, "not aligned to 4 bytes"),
        (TOTAL[:2], {}, "has size 2 on axis 0, expected 3"),
        (TOTAL.reshape((1,) * 9 + (3,)), {}, "has rank 10"),
    ],
)
def test_bad_device_tensors(device, running_sum, array, options, message):
    calls = Producer(device, array, **options)
    with pytest.raises(InputError, match=message):
        running_sum(ROWS, calls)
    running_sum(ROWS, Producer(device, TOTAL))[0].numpy()
    running_sum(ROWS, Producer(device, TOTAL))
    gc.collect()
    assert calls.borrowers == 0


def test_tensors_choose_the_device_once(device, running_sum):
    device.configure(device_count=2)
    on_first = Producer(device, ROWS)
    device.use_device(1)
    x, calls = Producer(device, ROWS, device=1), Producer(device, TOTAL, device=1)
    with pytest.raises(
        InputError, match="'calls' is on CUDA device 1, and input 'x' is on device 0"
    ):
        running_sum(on_first, calls)
    y = running_sum(x, calls)[0]
    assert (running_sum.device, y.__dlpack_device__()) == (1, (2, 1))
    assert_same(y.numpy(), ROWS + TOTAL)
    with pytest.raises(InputError, match="the model is on device 1; set_device moves a model"):
        running_sum(on_first, TOTAL.copy())
    on_first.device = 1
    with pytest.raises(InputError, match="'x' is on CUDA device 0, and the stream is on device 1"):
        running_sum(on_first, calls)


def test_what_does_not_take_device_tensors_says_so(device, model):
    x = Producer(device, X)
    result = model(x)
    with pytest.raises(InputError, match="expected a tensor or an array on the host"):
        model.load_state_dict({"h": x})
    for misuse in (np.asarray, copy.copy):
        with pytest.raises(TypeError, match=r"numpy\(\) copies it"):
            misuse(result)
    for options in ({"dl_device": (2, 1)}, {"dl_device": (1, 0), "copy": False}):
        with pytest.raises(BufferError):
            result.__dlpack__(**options)
    with pytest.raises(InputError, match="handle of a CUDA stream"), rnnexport.cuda_stream("0"):
        pass


@needs_dlpack_1
@pytest.mark.parametrize("version", [None, (1, 0)])
def test_capsules_are_read_as_numpy_writes_them(version):
    array = X[1:, :, ::2].astype(np.float16)[:, ::-1]
    capsule = array.__dlpack__(max_version=version)
    layout = (array.ctypes.data, (1, 0), dlpack.type_of(array.dtype), array.shape, (6, -3, 1), 0)
    assert _native.take_capsule(capsule)[1:] == layout
    with pytest.raises(BufferError, match="no unused DLPack capsule"):
        _native.take_capsule(capsule)


def test_torch_tensors_run_on_torchs_stream(device, model, reference, monkeypatch):
    stream = new_stream(device)
    current = TorchStandIn.install(device, monkeypatch, stream)
    x = TorchStandIn.of(torch.from_numpy(X).requires_grad_())
    strided = TorchStandIn.of(torch.from_numpy(X.transpose(1, 0, 2).copy()).transpose(0, 1))
    results = [model(x), model(strided), model(x)]
    device.call("cuStreamSynchronize", stream)
    assert device.queued == 0 and x.recorded == [current, current]
    with pytest.raises(InputError, match="names another"), rnnexport.cuda_stream(0):
        model(x)
    with pytest.raises(InputError, match="has dtype int64, expected float32"):
        model(TorchStandIn.of(torch.arange(3)))
    monkeypatch.undo()
    assert_same([y.cpu().numpy() for y in results], [reference(X) for _ in results])
    assert_same(model(torch.from_numpy(X)).numpy(), reference(X))


def test_memory_that_torch_only_borrows_lives_until_its_work_is_done(device, fresh, monkeypatch):
    TorchStandIn.install(device, monkeypatch, 0)
    model, lender = fresh[1].clone(), X.copy()
    lent = weakref.ref(lender)
    model(TorchStandIn.of(torch.from_numpy(lender)))
    del lender
    gc.collect()
    assert device.queued > 0 and lent() is not None
    del model
    assert device.queued == 0 and lent() is None


def test_a_mutated_torch_tensor(device, running_sum, monkeypatch):
    TorchStandIn.install(device, monkeypatch, 0)
    calls = TorchStandIn.of(torch.zeros(3))
    running_sum(ROWS, calls)
    assert (calls.cpu().tolist(), calls._version) == ([1, 1, 1], 1)
    with pytest.raises(InputError, match="'calls' is on a device, so it must be contiguous"):
        running_sum(ROWS, TorchStandIn.of(torch.zeros(6)[::2]))
