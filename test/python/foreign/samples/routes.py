"""The commands of docs/other-compilers.md, from a model to linalg on tensors."""

import subprocess
import sys
import tempfile
from pathlib import Path

import jax
import torch
from torch_mlir import fx


def run(tool, *arguments, text=None):
    command = [Path(sys.executable).with_name(tool), *arguments]
    return subprocess.run(command, input=text, stdout=subprocess.PIPE, text=True, check=True).stdout


def from_jax(function, inputs):
    stablehlo = jax.jit(function).lower(*inputs).as_text()
    return run("iree-opt", "--iree-stablehlo-input-transformation-pipeline", text=stablehlo)


def from_onnx(module, inputs, dynamic_axes):
    names = [f"input{number}" for number in range(len(inputs))]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.onnx")
        axes = dict(zip(names, dynamic_axes, strict=False))
        torch.onnx.export(
            module,
            inputs,
            path,
            dynamo=False,
            opset_version=17,
            input_names=names,
            dynamic_axes=axes,
        )
        imported = run("torch-mlir-import-onnx", path)
    return run(
        "torch-mlir-opt",
        "--torch-onnx-to-torch-backend-pipeline",
        "--torch-backend-to-linalg-on-tensors-backend-pipeline",
        text=imported,
    )


def from_pytorch(module, inputs):
    return str(fx.export_and_import(module, *inputs, output_type="linalg-on-tensors"))
