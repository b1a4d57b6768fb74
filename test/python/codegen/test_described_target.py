"""A target that no pass knows, with 32-bit indices and no threads, needs only a description."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn

import rnnexport
from rnnexport._tools import run_tool

HERE = Path(__file__).parent
LLVM = Path(os.environ.get("RNNEXPORT_LLVM", "/usr/lib/llvm-22")) / "bin"
TRIPLE = "armv7a-unknown-linux-gnueabihf"
TARGET = f"""#rnnabi.target<name = "arm", triple = "{TRIPLE}", object_format = "elf",
    pointer_bits = 32, index_bits = 32, cpu = "cortex-a15", tune_cpu = "generic", level = 1,
    vector_bits = 128, vector_registers = 16, has_fma = true, dots = <>, cache_bytes = 65536>"""


class Tagger(nn.Module):
    def __init__(self):
        super().__init__()
        self.stack = nn.GRU(5, 19, num_layers=2)
        self.both = nn.LSTM(19, 40, bidirectional=True)
        self.head = nn.Linear(80, 7)

    def forward(self, x):
        return self.head(self.both(self.stack(x)[0])[0]).softmax(-1)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("arm")
    torch.manual_seed(0)
    model = Tagger().eval()
    text = str(rnnexport.import_model(model, (torch.randn(6, 3, 5),)))
    text = text.replace("module attributes {", f"module attributes {{rnnabi.target = {TARGET}, ", 1)
    lowered = run_tool("rnnexport-opt", ["--rnnexport-lower-to-llvm"], stdin=text)
    translate = [LLVM / "mlir-translate", "--mlir-to-llvmir", "-o", folder / "model.ll"]
    subprocess.run(translate, input=lowered, check=True)
    flags = "-mcpu=cortex-a15 -O1 -w -ffreestanding -fno-exceptions -nostdlib -static -fuse-ld=lld"
    sources = [folder / "model.ll", HERE / "programs" / "bare_arm.cpp"]
    # It divides integers of 64 bits.
    libgcc = "arm-none-eabi-gcc -march=armv7-a+fp -mthumb -mfloat-abi=hard -print-libgcc-file-name"
    sources.append(subprocess.check_output(libgcc.split(), text=True).strip())
    include, program = f"-I{HERE.parents[2] / 'include'}", folder / "model"
    subprocess.run(
        [LLVM / "clang", f"--target={TRIPLE}", *flags.split(), include, *sources, "-o", program],
        check=True,
    )
    return model, program


@pytest.mark.parametrize(("steps", "batch"), [(1, 1), (9, 4), (130, 7)])
def test_it_agrees_with_pytorch(built, steps, batch, tmp_path):
    model, program = built
    x = torch.randn(steps, batch, 5)
    given, written = tmp_path / "input", tmp_path / "output"
    given.write_bytes(np.array(x.shape, np.int32).tobytes() + x.numpy().tobytes())
    with given.open("rb") as stdin, written.open("wb") as stdout:
        subprocess.run(["qemu-arm", program], stdin=stdin, stdout=stdout, check=True)
    y = np.fromfile(written, np.float32, offset=12).reshape(np.fromfile(written, np.int32, 3))
    np.testing.assert_allclose(y, model(x).detach().numpy(), rtol=1e-5, atol=1e-6)
