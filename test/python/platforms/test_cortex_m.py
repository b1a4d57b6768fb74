"""Models in firmware for Cortex-M, under qemu."""

import re

import pytest
import torch
from firmware import BOARDS, check_in_firmware, run_firmware
from platform_driver import LLVM, PROGRAMS, output_of
from platform_models import CASES, INT8_GRU
from torch import nn

import rnnexport

MULTIPLY_ADDS = 4 * 32 * (1 + 32) + 32


@pytest.mark.parametrize("target", BOARDS)
def test_firmware_gives_the_native_results(target, tmp_path):
    check_in_firmware(CASES, target, tmp_path)


@pytest.mark.parametrize(
    ("target", "instruction"), [("cortex-m4", "smlad"), ("cortex-m55", "vmlava.s8")]
)
def test_int8_products_take_the_integer_instructions(target, instruction, tmp_path):
    INT8_GRU.compiled(target).save(tmp_path / "gru.o")
    assert instruction in output_of(LLVM / "llvm-objdump", "-d", tmp_path / "gru.o")


class Amplifier(nn.Module):
    def __init__(self):
        super().__init__()
        self.lstm, self.out = nn.LSTM(1, 32), nn.Linear(32, 1)
        self.register_buffer("h", torch.zeros(1, 1, 32))
        self.register_buffer("c", torch.zeros(1, 1, 32))

    def forward(self, x):
        y, (self.h, self.c) = self.lstm(x, (self.h, self.c))
        return self.out(y)


@pytest.mark.parametrize(("target", "limit"), [("cortex-m4", 2.5), ("cortex-m55", 1.0)])
@pytest.mark.parametrize(("steps", "shape"), [(1, None), (64, {0: "T"})])
def test_a_small_lstm_keeps_to_its_budget(target, limit, steps, shape, tmp_path):
    torch.manual_seed(0)
    example = (torch.randn(steps, 1, 1),)
    model = rnnexport.compile(Amplifier().eval(), example, dynamic_shapes=(shape,), target=target)
    model.save(library := tmp_path / "counted.o")
    printed = run_firmware(
        target, tmp_path, PROGRAMS / "count_steps.c", f"-DSTEPS={steps}", library
    )
    ticks, stream, stack = (int(word, 16) for word in printed.split()[-3:])
    instructions = ticks * BOARDS[target].instructions_per_tick / 64 / MULTIPLY_ADDS
    sections = output_of(LLVM / "llvm-size", "-A", library)
    code = sum(map(int, re.findall(r"^\.text\S* +(\d+)", sections, re.M)))
    print(f"\n{target}, {steps=}: {instructions=:.2f} {code=} {stream=} {stack=}")

    assert instructions <= limit
    assert code < 16_000
    assert stream + stack < 2048
    header = library.with_suffix(".h").read_text()
    assert "rnnexport_status counted_create(" not in header
    assert f"#define counted_least_memory_bytes {stream}\n" in header
    assert not model.signature.footprint.needs_working_memory
