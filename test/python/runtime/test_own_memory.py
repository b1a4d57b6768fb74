"""Streams in memory that the caller gives."""

import subprocess

import torch
from torch import nn

import rnnexport


class Sum(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("total", torch.zeros(1, 3))

    def forward(self, x):
        self.total = self.total + x
        return self.total.clone()


class Grow(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("seen", torch.zeros(1, 3))

    def forward(self, x):
        self.seen = torch.cat([self.seen, x])
        return self.seen.cumsum(0)[-1]


def test_a_stream_stays_in_the_memory_that_it_is_given(build_program, tmp_path):
    libraries = [tmp_path / "sum.a", tmp_path / "grow.a"]
    for model, library in zip((Sum(), Grow()), libraries, strict=True):
        rnnexport.compile(model, (torch.ones(1, 3),), dynamic_shapes=(None,)).save(library)
    program = build_program("own_memory.c", *libraries, "-Wl,--wrap=aligned_alloc")
    subprocess.run([program], check=True, timeout=60)
