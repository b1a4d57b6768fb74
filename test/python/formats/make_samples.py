"""Writes this version's sample of each saved format into samples/<version>/.

Run it for a release that changes a format. The samples of earlier releases never change.
"""

import ctypes
import pickle
import re
import sys
import tempfile
from pathlib import Path

import numpy as np
import torch
from c_stream import CStream
from torch import nn

import rnnexport

FOLDER = Path(__file__).parent / "samples" / rnnexport.__version__


class Sample(nn.Module):
    def __init__(self):
        super().__init__()
        self.lstm, self.cell = nn.LSTM(3, 4), nn.GRUCell(4, 4)
        self.register_buffer("h", torch.randn(1, 4))

    def forward(self, x):
        y = self.lstm(x)[0]
        _, h = torch.while_loop(
            lambda i, h: i < 2,
            lambda i, h: (i + 1, self.cell(y[-1], h)),
            (torch.tensor(0), self.h.clone()),
        )
        self.h.copy_(torch.cond(x.sum() > 0, torch.neg, torch.tanh, (h,)))
        return y + self.h


class TwoMethods(nn.Module):
    def __init__(self):
        super().__init__()
        self.cell = nn.GRUCell(3, 4)
        self.register_buffer("h", torch.randn(1, 4))

    def step(self, x):
        self.h = self.cell(x, self.h)

    def peek(self, x):
        return self.cell(x, self.h)


class Delayed(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv, self.gru = nn.Conv1d(3, 4, 5, stride=2, padding=2), nn.GRU(4, 4)

    def forward(self, x):
        return self.gru(self.conv(x.T).T)[0]


def save_state(stream, path):
    state = ctypes.create_string_buffer(stream.call("state_size"))
    assert stream.call("save_state", state, ctypes.c_size_t(len(state))) == 0
    path.write_bytes(state.raw)


def save_program(imported, folder):
    text = re.sub(r'(?<=")[^"]*/(?=\w+\.py)', "", imported._text)
    program = rnnexport.Program(text, imported._weights)
    folder.mkdir(parents=True, exist_ok=True)
    program.save(folder / "text.mlir")
    program.save(folder / "bytecode.mlirbc")
    return program


def write_program_2():
    model, x, folder = TwoMethods().eval(), torch.randn(1, 3), FOLDER.parents[1] / "program_2"
    save_program(rnnexport.import_model(model, methods={"step": (x,), "peek": (x,)}), folder)
    model.step(x)
    np.savez(folder / "expected.npz", x=x, after_a_step=model.peek(x))


def write_stream():
    model, x, folder = Delayed().eval(), torch.randn(30, 3), FOLDER.parents[1] / "stream"
    imported = rnnexport.import_model(model, (x,), dynamic_shapes=({0: "T"},), stream="T")
    compiled = rnnexport.compile(save_program(imported, folder))
    with tempfile.TemporaryDirectory() as scratch:
        compiled.save(library := Path(scratch) / "sample.so")
        with CStream(library) as stream:
            stream.run(x[:11].numpy())
            save_state(stream, folder / "after_11_steps.state")
    np.savez(folder / "expected.npz", x=x, whole=model(x))


def write_release():
    model, x = Sample().eval(), torch.randn(5, 1, 3)
    imported = rnnexport.import_model(model, (x,), dynamic_shapes=({0: "T"},))
    program = save_program(imported, FOLDER)

    rnnexport.compile(program, target="cuda").save(FOLDER / "sample_cuda.so")
    compiled = rnnexport.compile(program, target="x86-64-v2", threads=1)
    compiled.save(FOLDER / "sample.so")
    for header in FOLDER.glob("*.h"):
        header.unlink()
    compiled(x)
    (FOLDER / "after_one_call.pickle").write_bytes(pickle.dumps(compiled))
    with CStream(FOLDER / "sample.so") as stream:
        stream.run(x.numpy())
        save_state(stream, FOLDER / "after_one_call.state")
    np.savez(FOLDER / "expected.npz", x=x, first=model(x), second=model(x))


if __name__ == "__main__":
    torch.manual_seed(0)
    torch.set_grad_enabled(False)
    writers = {(): write_release, ("program_2",): write_program_2, ("stream",): write_stream}
    writers[tuple(sys.argv[1:])]()
