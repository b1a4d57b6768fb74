"""A model large enough to use the library's workers."""

import os
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

import rnnexport

WIDTH = 512


class Streaming(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.gru = torch.nn.GRU(WIDTH, WIDTH)
        self.register_buffer("offset", torch.zeros(WIDTH))

    def forward(self, x):
        y = self.gru(x + self.offset)[0]
        self.offset.copy_(y[-1, 0])
        return y


@pytest.fixture(scope="module")
def large():
    torch.manual_seed(0)
    return rnnexport.compile(Streaming().eval(), (torch.zeros(2, 2, WIDTH),))


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="one core gets no workers")
def test_unloading_stops_live_workers(large, tmp_path, build_program):
    large.save(tmp_path / "model.so")
    program = build_program("unload.c")
    subprocess.run([program, tmp_path / "model.so"], check=True, timeout=120)


def test_streams_run_at_the_same_time(large):
    def stream(chunks):
        model = large.clone()
        return [model(chunk) for chunk in chunks]

    recordings = torch.randn(4, 5, 16, 8, WIDTH)
    alone = list(map(stream, recordings))
    with ThreadPoolExecutor(len(recordings)) as pool:
        torch.testing.assert_close(list(pool.map(stream, recordings)), alone, atol=0, rtol=0)
