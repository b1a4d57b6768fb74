"""The double's driver calls: their order in time, their limits, and the controls for tests."""

import ctypes
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from cuda_double import HEADER, DriverError, Result, environment

PTX = f"""{HEADER}
.visible .entry twice(.param .u64 data) .maxntid 128, 1, 1 {{
  .reg .b32 %r; .reg .b64 %a;
  ld.param.b64 %a, [data]; mov.u32 %r, %tid.x; mad.wide.u32 %a, %r, 4, %a;
  ld.global.b32 %r, [%a]; add.rn.f32 %r, %r, %r; st.global.b32 [%a], %r; ret;
}}
.visible .entry nothing() {{ ret; }}
.visible .entry pairs() .reqntid 2, 2 {{ ret; }}
.visible .entry places(.param .u64 data) {{
  .reg .b32 %r, %size, %place; .reg .b64 %a;
  mov.u32 %r, %ctaid.y;
  mov.u32 %size, %nctaid.x; mov.u32 %place, %ctaid.x; mad.lo.s32 %r, %r, %size, %place;
  mov.u32 %size, %ntid.z; mov.u32 %place, %tid.z; mad.lo.s32 %r, %r, %size, %place;
  mov.u32 %size, %ntid.y; mov.u32 %place, %tid.y; mad.lo.s32 %r, %r, %size, %place;
  mov.u32 %size, %ntid.x; mov.u32 %place, %tid.x; mad.lo.s32 %r, %r, %size, %place;
  ld.param.b64 %a, [data]; mad.wide.u32 %a, %r, 4, %a;
  mov.u32 %r, %laneid; st.global.b32 [%a], %r; ret;
}}"""
VALUES = np.float32([1, 2, 3, 4])
BLOCKING, NON_BLOCKING = 0, 1


@pytest.fixture
def find(device):
    module = device.load(PTX)
    return lambda name: device.function(module, name)


def pinned(device, values):
    address = device.create("cuMemAllocHost_v2", values.nbytes)
    array = np.ctypeslib.as_array((ctypes.c_float * len(values)).from_address(address))
    array[:] = values
    return array


def download(device, data, stream):
    array = np.zeros_like(VALUES)
    device.call("cuMemcpyDtoHAsync_v2", array, data, array.nbytes, stream)
    device.call("cuStreamSynchronize", stream)
    return array.tolist()


@pytest.mark.parametrize("is_pinned", [False, True])
def test_a_result_is_nan_until_the_host_waits(device, find, is_pinned):
    data, stream = device.upload(VALUES), device.create("cuStreamCreate", NON_BLOCKING)
    result = pinned(device, VALUES) if is_pinned else VALUES.copy()
    device.launch(find("twice"), 1, 4, data, stream=stream)
    device.call("cuMemcpyDtoHAsync_v2", result, data, result.nbytes, stream)
    assert np.isnan(result).all()
    assert device.queued == 2
    device.call("cuStreamSynchronize", stream)
    assert result.tolist() == [2, 4, 6, 8]


@pytest.mark.parametrize(("is_pinned", "expected"), [(False, [1, 2, 3, 4]), (True, [9] * 4)])
def test_only_pageable_memory_may_change_after_an_upload_is_queued(device, is_pinned, expected):
    data, source = device.empty(4), pinned(device, VALUES) if is_pinned else VALUES.copy()
    device.call("cuMemcpyHtoDAsync_v2", data, source, source.nbytes, 0)
    source[:] = 9
    assert data.read().tolist() == expected


def test_one_pinned_buffer_can_serve_both_directions(device, find):
    data, buffer = device.empty(4), pinned(device, VALUES)
    device.call("cuMemcpyHtoDAsync_v2", data, buffer, buffer.nbytes, 0)
    device.launch(find("twice"), 1, 4, data)
    device.call("cuMemcpyDtoHAsync_v2", buffer, data, buffer.nbytes, 0)
    device.call("cuCtxSynchronize")
    assert buffer.tolist() == [2, 4, 6, 8]


@pytest.mark.parametrize(
    ("first", "second", "is_ordered"),
    [
        ("legacy", "blocking", True),
        ("blocking", "legacy", True),
        ("per thread", "legacy", True),
        ("legacy", "non-blocking", False),
        ("non-blocking", "legacy", False),
        ("per thread", "blocking", False),
        ("blocking", "non-blocking", False),
    ],
)
@pytest.mark.parametrize("has_event", [False, True])
def test_order_between_streams(device, find, first, second, is_ordered, has_event):
    streams = {
        "legacy": 0,
        "per thread": 2,
        "blocking": device.create("cuStreamCreate", BLOCKING),
        "non-blocking": device.create("cuStreamCreate", NON_BLOCKING),
    }
    data = device.upload(VALUES)
    device.launch(find("twice"), 1, 4, data, stream=streams[first])
    if has_event:
        event = device.create("cuEventCreate", 2)
        device.call("cuEventRecord", event, streams[first])
        device.call("cuStreamWaitEvent", streams[second], event, 0)
    expected = VALUES * 2 if is_ordered or has_event else VALUES
    assert download(device, data, streams[second]) == expected.tolist()


def test_an_event_covers_only_earlier_work_and_polling_it_ends(device, find):
    data, event = pinned(device, VALUES), device.create("cuEventCreate", 2)
    device.launch(find("twice"), 1, 4, np.uint64(data.ctypes.data))
    device.call("cuEventRecord", event, 0)
    device.launch(find("twice"), 1, 4, np.uint64(data.ctypes.data))
    with pytest.raises(DriverError, match="NOT_READY"):
        device.call("cuEventQuery", event)
    device.call("cuEventQuery", event)
    assert data.tolist() == [2, 4, 6, 8]


def test_fresh_memory_is_nan_until_it_is_filled(device):
    data, copy = device.empty(4), device.empty(4)
    device.call("cuMemsetD8Async", data.address + 4, 0, 8, 0)
    device.call("cuMemcpyDtoDAsync_v2", copy, data, 16, 0)
    np.testing.assert_array_equal(copy.read(), [np.nan, 0, 0, np.nan])


def test_grids_and_blocks_have_three_axes(device, find):
    data = device.empty((6, 40), np.int32)
    device.launch(find("places"), (3, 2), (5, 4, 2), data)
    np.testing.assert_array_equal(data.read(), np.tile(np.arange(40) % 32, (6, 1)))


def test_a_fault_sticks_until_the_test_recovers(device, find):
    data = device.upload(VALUES)
    device.launch(find("twice"), 1, 5, data)
    for call in (["cuCtxSynchronize"], ["cuMemsetD8_v2", data, 0, 4]):
        with pytest.raises(DriverError, match="ILLEGAL_ADDRESS"):
            device.call(*call)
    assert device.faults == 1
    device.recover()
    assert device.upload(VALUES).read().tolist() == VALUES.tolist()


def test_closing_reports_a_fault_in_work_that_nothing_waited_for(device, find):
    device.launch(find("twice"), 1, 5, device.empty(4))
    assert "out of bounds" in device.close()


@pytest.mark.parametrize(
    ("name", "blocks", "threads", "options", "message"),
    [
        ("nothing", 0, 1, {}, "grid cannot have size 0"),
        ("nothing", (1, 65536), 1, {}, "grid cannot have size 65536"),
        ("nothing", 1, 1025, {}, "block cannot have size 1025"),
        ("nothing", 1, (64, 32), {}, "2048 threads"),
        ("twice", 1, 129, {}, "129 threads are over .maxntid"),
        ("pairs", 1, 4, {}, ".reqntid"),
        ("nothing", 1, 1, {"shared": 48 * 1024 + 1}, "over its limit of 49152"),
        ("nothing", 33, 1, {"together": True}, "only 32 can be resident"),
        ("nothing", 1, 1, {"stream": 12345}, "no such stream"),
        ("twice", 1, 1, {}, "null"),
    ],
)
def test_a_launch_over_a_limit_is_refused(device, find, name, blocks, threads, options, message):
    sizes = [(*np.atleast_1d(each).tolist(), 1, 1)[:3] for each in (blocks, threads)]
    call = "cuLaunchCooperativeKernel" if options.get("together") else "cuLaunchKernel"
    rest = options.get("shared", 0), options.get("stream", 0), None, None
    with device.expect_fault(message):
        device.call(call, find(name), *sizes[0], *sizes[1], *rest)
    assert device.launches == 0


def test_shared_memory_limits_launches_and_occupancy(device, find):
    function, size = find("nothing"), 96 * 1024

    def resident():
        return device.query("cuOccupancyMaxActiveBlocksPerMultiprocessor", function, 256, size)

    assert resident() == 0
    device.call("cuFuncSetAttribute", function, 8, size)
    assert resident() == 1
    device.launch(function, 16, 256, shared=size, together=True)
    with device.expect_fault("only 16", Result.COOPERATIVE_LAUNCH_TOO_LARGE):
        device.launch(function, 17, 256, shared=size, together=True)
    device.configure(compute_capability=90)
    assert resident() == 2
    device.configure(compute_capability=86, cooperative_launch=0)
    with pytest.raises(DriverError, match="INVALID_VALUE"):
        device.call("cuFuncSetAttribute", function, 8, 100 * 1024)
    with device.expect_fault("no cooperative launch"):
        device.launch(function, 1, 256, together=True)


def test_too_many_bytes_of_parameters(device):
    with device.expect_fault("4097 bytes of parameters", Result.INVALID_PTX):
        device.load(HEADER + ".entry k(.param .b8 large[4097]) { ret; }")


def test_an_old_device_or_driver_refuses_the_module(device):
    device.configure(compute_capability=75)
    with pytest.raises(DriverError, match="INVALID_PTX: .*sm_80 is above the device's sm_75"):
        device.load(PTX)
    device.configure(compute_capability=80, driver_version=11070)
    with pytest.raises(DriverError, match="UNSUPPORTED_PTX_VERSION"):
        device.load(PTX)


def test_bad_copies_and_frees(device):
    data, host = device.empty(4), np.zeros(8, np.float32)
    for message, *call in [
        ("offset 4 of an allocation of 16", "cuMemcpyHtoD_v2", data.address + 4, host, 16),
        ("out of bounds", "cuMemcpyDtoH_v2", host, data, 17),
        ("out of bounds", "cuMemcpyHtoD_v2", data, pinned(device, VALUES[:2]), 16),
        ("in no allocation", "cuMemcpyDtoD_v2", data, host, 4),
        ("on the host", "cuMemcpyHtoD_v2", data, data, 4),
        ("overlap", "cuMemcpyDtoD_v2", data, data.address + 4, 8),
        ("does not start", "cuMemFree_v2", data.address + 4),
        ("does not start", "cuMemFreeHost", host),
    ]:
        with device.expect_fault(message, Result.INVALID_VALUE):
            device.call(*call)


def test_each_thread_needs_its_own_current_context(device):
    with ThreadPoolExecutor(1) as pool, device.expect_fault("no context", Result.INVALID_CONTEXT):
        pool.submit(device.empty, 4).result()


def test_threads_share_the_driver(device, find):
    context, twice = device.query("cuCtxGetCurrent", kind=ctypes.c_uint64), find("twice")

    def work(data):
        device.call("cuCtxSetCurrent", context)
        for _ in range(20):
            device.launch(twice, 1, 4, data, stream=2)
            result = download(device, data, 2)
        return result

    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(work, [device.upload(VALUES + i) for i in range(8)]))
    assert results == [((VALUES + i) * 2**20).tolist() for i in range(8)]


def test_a_second_device_has_its_own_memory_and_modules(device, find):
    data, twice = device.upload(VALUES), find("twice")
    with pytest.raises(DriverError, match="INVALID_DEVICE"):
        device.use_device(1)
    device.configure(device_count=2)
    device.use_device(1)
    assert device.query("cuPointerGetAttribute", 9, data) == 0
    assert device.query("cuPointerGetAttribute", 9, device.empty(4)) == 1
    with device.expect_fault("of another context"):
        device.launch(twice, 1, 4, data)
    device.launch(device.function(device.load(PTX), "twice"), 1, 4, data)
    with device.expect_fault("on device 0", Result.ILLEGAL_ADDRESS):
        device.call("cuCtxSynchronize")


def test_releasing_a_context_destroys_what_it_holds(cuda):
    cuda.configure(device_count=8)
    cuda.use_device(7)
    before = cuda.live_bytes
    cuda.query("cuMemAlloc_v2", 100, kind=ctypes.c_uint64)
    cuda.call("cuDevicePrimaryCtxRelease_v2", 7)
    assert cuda.live_bytes == before
    with cuda.expect_fault("released", Result.CONTEXT_IS_DESTROYED):
        cuda.empty(4)
    cuda.query("cuDevicePrimaryCtxRetain", 7, kind=ctypes.c_uint64)


def test_counters(device, find):
    before = device.live_bytes
    data = device.upload(VALUES)
    waits = device.waits
    device.launch(find("twice"), 1, 4, data)
    download(device, data, 0)
    assert (device.launches, device.instructions, device.waits - waits) == (1, 7, 1)
    assert (device.bytes_to_device, device.bytes_to_host, device.live_bytes - before) == (16,) * 3
    assert device.allocations == device.calls("cuMemAlloc") == device.calls("cuMemAlloc_v2") == 1


def test_planned_failures_and_the_memory_limit_are_not_faults(device):
    device.fail("cuMemAlloc", call=2, result=Result.UNKNOWN)
    device.configure(memory_limit=device.live_bytes + 32)
    device.empty(4)
    with pytest.raises(DriverError, match="UNKNOWN"):
        device.empty(4)
    device.empty(4)
    with pytest.raises(DriverError, match="OUT_OF_MEMORY"):
        device.empty(1)
    assert device.faults == 0


def run_python(code, **options):
    start = "from ctypes import *; cuda = CDLL('libcuda.so.1'); handle = c_void_p()\n"
    command = [sys.executable, "-S", "-c", start + code]
    return subprocess.run(command, env=environment(**options), capture_output=True, text=True)


def test_the_environment_controls_a_subprocess():
    code = "print(cuda.cuDeviceGetCount(byref(handle)), cuda.cuInit(0), cuda.cuInit(0))"
    assert run_python(code).stdout == "3 0 0\n"
    assert run_python(code, device_count=0).stdout == "3 100 100\n"
    assert run_python(code, fail=("cuInit", 2, Result.UNKNOWN)).stdout == "3 0 999\n"


def test_the_host_cannot_read_device_memory():
    process = run_python(
        "import resource, signal; resource.setrlimit(resource.RLIMIT_CORE, (0, 0))\n"
        "signal.signal(signal.SIGSEGV, signal.SIG_DFL)\n"
        "cuda.cuInit(0); cuda.cuDevicePrimaryCtxRetain(byref(handle), 0)\n"
        "cuda.cuCtxSetCurrent(handle)\n"
        "print(cuda.cuMemAlloc_v2(byref(handle), c_size_t(8)), flush=True); string_at(handle, 1)"
    )
    assert (process.stdout, process.returncode) == ("0\n", -signal.SIGSEGV)
