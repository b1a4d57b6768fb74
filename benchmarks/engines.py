"""Each engine at its best settings, as a function that prepares a model for any thread count."""

import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
import torch
from workloads import Model, quantize_onnx

import rnnexport

Call = Callable[[], Any]
# Takes the number of threads.
Starter = Callable[[int], Call]

IREE_COMPILE_SECONDS = 60
RECORDING_FRAMES = 600


class UnavailableError(Exception):
    """The engine cannot run this model."""


def _onnx_of(model: Model) -> bytes:
    """For a model with 16-bit weights, the peers run the float32 one."""
    if model.onnx is None or model.quantize == "int8":
        raise UnavailableError
    return model.onnx


def _compiled(source: Any, model: Model) -> Starter:
    arrays = tuple(model.inputs.values())
    examples = arrays if model.from_onnx else tuple(map(torch.from_numpy, arrays))
    # The benchmark makes its own comparison.
    compiled = rnnexport.compile(
        source, examples, dynamic_shapes=model.axes, quantize=model.quantize, verify=False
    )

    def start(threads: int) -> Call:
        loaded = _reloaded(compiled, threads)
        return lambda: loaded(*arrays)

    return start


def _reloaded(compiled: rnnexport.CompiledModel, threads: int) -> rnnexport.CompiledModel:
    with tempfile.TemporaryDirectory() as folder:
        compiled.save(Path(folder, "model.so"))
        return rnnexport.load(Path(folder, "model.so"), threads)


def _live(source: Any, model: Model, is_offline: bool) -> Starter:
    """It takes a recording first, so that each cache is full and each ring has wrapped around."""
    (frame,), (axes,) = model.inputs.values(), model.axes
    assert axes
    (axis,) = axes
    shape = [*frame.shape[:axis], RECORDING_FRAMES * frame.shape[axis], *frame.shape[axis + 1 :]]
    recording = torch.randn(shape, generator=torch.Generator().manual_seed(0))
    if is_offline:
        compiled = rnnexport.compile(
            source, (recording,), dynamic_shapes=model.axes, stream="T", verify=False
        )
    else:
        compiled = rnnexport.compile(
            source, (torch.from_numpy(frame),), dynamic_shapes=(None,), verify=False
        )

    def start(threads: int) -> Call:
        loaded = _reloaded(compiled, threads)
        for each in np.split(recording.numpy(), RECORDING_FRAMES, axis):
            loaded(each)
        return lambda: loaded(frame)

    return start


def our_by_hand(model: Model) -> Starter:
    if model.by_hand is None:
        raise UnavailableError
    return _live(model.by_hand, model, is_offline=False)


def ours(model: Model) -> Starter:
    if model.by_hand is not None:
        return _live(model.module, model, is_offline=True)
    source = onnx.load_from_string(_onnx_of(model)) if model.from_onnx else model.module
    return _compiled(source, model)


def our_builtin(model: Model) -> Starter:
    if model.builtin is None:
        raise UnavailableError
    return _compiled(model.builtin, model)


def our_float32(model: Model) -> Starter:
    if model.quantize is None:
        raise UnavailableError
    return ours(replace(model, quantize=None))


def pytorch(model: Model) -> Starter:
    module = model.module if model.builtin is None else model.builtin
    if module is None or model.by_hand is not None:
        raise UnavailableError
    if model.quantize == "int8":
        module = torch.ao.quantization.quantize_dynamic(torch.nn.Sequential(module), {type(module)})
    tensors = tuple(map(torch.from_numpy, model.inputs.values()))

    def start(threads: int) -> Call:
        torch.set_num_threads(threads)
        return lambda: module(*tensors)

    return start


def onnx_runtime(model: Model) -> Starter:
    file = _onnx_of(replace(model, quantize=None))
    if model.quantize == "int8":
        file = quantize_onnx(file)

    def start(threads: int) -> Call:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 3
        session = onnxruntime.InferenceSession(file, options)
        return lambda: session.run(None, model.inputs)

    return start


def openvino(model: Model) -> Starter:
    # With this module unimportable, OpenVINO uses a stand-in that sends nothing.
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
    import openvino

    core = openvino.Core()
    try:
        network = core.read_model(_onnx_of(model))
        network.reshape({name: list(array.shape) for name, array in model.inputs.items()})
    except RuntimeError as error:
        raise UnavailableError from error

    def start(threads: int) -> Call:
        settings = {
            "PERFORMANCE_HINT": "LATENCY",
            "INFERENCE_PRECISION_HINT": "f32",
            "INFERENCE_NUM_THREADS": threads,
            # Pinning would stay in force for the engines that take the next turn.
            "ENABLE_CPU_PINNING": False,
        }
        try:
            request = core.compile_model(network, "CPU", settings).create_infer_request()
            for name, array in model.inputs.items():
                request.set_tensor(name, openvino.Tensor(array))
            request.infer()
        except RuntimeError as error:
            raise UnavailableError from error
        return lambda: request.infer(share_outputs=True).to_tuple()

    return start


def iree(model: Model) -> Starter:
    import iree.runtime

    tools = Path(sys.executable).parent
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "model.onnx").write_bytes(_onnx_of(model))
        commands = [
            [str(tools / "iree-import-onnx"), "model.onnx", "-o", "model.mlir"],
            [
                str(tools / "iree-compile"),
                "--iree-hal-target-device=local",
                "--iree-hal-local-target-device-backends=llvm-cpu",
                "--iree-llvmcpu-target-cpu=host",
                "--iree-opt-level=O3",
                "--iree-opt-data-tiling",
                *("model.mlir", "-o", "model.vmfb"),
            ],
        ]
        try:
            for command in commands:
                subprocess.run(
                    command,
                    cwd=folder,
                    check=True,
                    capture_output=True,
                    timeout=IREE_COMPILE_SECONDS,
                )
        except subprocess.SubprocessError as error:
            raise UnavailableError from error
        program = Path(folder, "model.vmfb").read_bytes()

    def start(threads: int) -> Call:
        iree.runtime.flags.parse_flags(f"--task_topology_group_count={threads}")
        config = iree.runtime.Config("local-sync" if threads == 1 else "local-task")
        module = iree.runtime.VmModule.copy_buffer(config.vm_instance, program)
        entry = next(n for n in module.function_names if "$" not in n and not n.startswith("__"))
        function = iree.runtime.load_vm_module(module, config)[entry]
        arguments = [iree.runtime.asdevicearray(config.device, a) for a in model.inputs.values()]
        return lambda: function(*arguments)

    return start


OURS = "rnnexport"
# Of a hand-written cell, we ask how it compares with our own built-in layer.
BUILTIN = "rnnexport nn.LSTM"
FLOAT32 = "rnnexport float32"
BY_HAND = "rnnexport, caches by hand"
ENGINES: dict[str, Callable[[Model], Starter]] = {
    OURS: ours,
    BUILTIN: our_builtin,
    FLOAT32: our_float32,
    BY_HAND: our_by_hand,
    "PyTorch": pytorch,
    "ONNX Runtime": onnx_runtime,
    "OpenVINO": openvino,
    "IREE": iree,
}
