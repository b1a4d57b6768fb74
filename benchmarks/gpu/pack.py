"""Packs compiled models, inputs and PyTorch's outputs into a folder, to check on a GPU."""

import argparse
import json
import shutil
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from layers import flatten, make_layer
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

import rnnexport

Inputs = tuple[Tensor, ...]
SCRIPTS = ("check.py", "layers.py", "library.py", "package.py")
MOST_BYTES = 50_000_000


@dataclass
class Case:
    module: nn.Module
    calls: list[Inputs]
    """They are made in order, on one stream. The first is the example for compiling."""
    layer: dict[str, Any] | None = None
    """What `make_layer` needs for a layer with the same results, which is the one to time."""
    refusals: list[tuple[Inputs, str]] = field(default_factory=list)
    """Inputs that must fail before those calls, and words of the message."""


class HandWrittenLstm(nn.Module):
    def __init__(self, layer: Any) -> None:
        super().__init__()
        self.hidden: int = layer.hidden_size
        self.from_input = nn.Linear(layer.input_size, 4 * self.hidden)
        self.from_state = nn.Linear(self.hidden, 4 * self.hidden)
        self.from_input.weight, self.from_input.bias = layer.weight_ih_l0, layer.bias_ih_l0
        self.from_state.weight, self.from_state.bias = layer.weight_hh_l0, layer.bias_hh_l0

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        h, c = x.new_zeros(x.size(1), self.hidden), x.new_zeros(x.size(1), self.hidden)
        outputs = []
        for t in range(x.size(0)):
            i, f, g, o = (self.from_input(x[t]) + self.from_state(h)).chunk(4, 1)
            c = f.sigmoid() * c + i.sigmoid() * g.tanh()
            h = o.sigmoid() * c.tanh()
            outputs.append(h)
        return torch.stack(outputs), h.unsqueeze(0), c.unsqueeze(0)


class Ragged(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.lstm = nn.LSTM(24, 48, bidirectional=True)

    def forward(self, x: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        y, (h, _) = self.lstm(pack_padded_sequence(x, lengths, enforce_sorted=False))
        return pad_packed_sequence(y)[0], h


class GreedyDecoder(nn.Module):
    """Its loop and the size of its result depend on data, and it checks its indices."""

    def __init__(self) -> None:
        super().__init__()
        self.embed = nn.Embedding(12, 32)
        self.encoder = nn.GRU(32, 32)
        self.decoder = nn.GRUCell(32, 32)
        self.project = nn.Linear(32, 12)

    def forward(self, sentence: Tensor) -> tuple[Tensor, Tensor]:
        h = self.encoder(self.embed(sentence))[1]
        token = sentence[-1:]
        tokens: list[Tensor] = []
        while True:
            h = self.decoder(self.embed(token), h)
            token = self.project(h).argmax(dim=1)
            tokens.append(token)
            if int(token) == 0 or len(tokens) >= 10:
                break
        return torch.cat(tokens), h


class Streaming(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.convolution = nn.Conv1d(16, 32, 3, padding=1)
        self.gru = nn.GRU(32, 32)
        self.head = nn.Sequential(nn.LayerNorm(32), nn.Linear(32, 5), nn.Softmax(-1))
        self.h: Tensor
        self.register_buffer("h", torch.randn(1, 1, 32))

    def forward(self, frames: Tensor) -> Any:
        y, self.h = self.gru(self.convolution(frames).relu().permute(2, 0, 1), self.h)
        return self.head(y)


def layer(kind: str, hidden: int, **options: Any) -> Case:
    # The widest layers get narrower inputs, to keep the folder small.
    width = hidden if hidden <= 256 else 128
    description = {"kind": kind, "input_size": width, "hidden_size": hidden, **options}
    sizes = [(6, 2), (20, 1), (1, 1), *((2, batch) for batch in (3, 4, 5, 6, 7, 8, 16, 31, 35))]
    calls: list[Inputs] = [(torch.randn(steps, batch, width),) for steps, batch in sizes]
    return Case(make_layer(description), calls, description)


def hand_written(hidden: int) -> Case:
    case = layer("LSTM", hidden)
    return Case(HandWrittenLstm(case.module), case.calls, case.layer)


def ragged() -> Case:
    batches = ([5, 2, 7], [1], [9, 9, 1, 4, 12, 3, 8, 2])
    calls: list[Inputs] = [
        (torch.randn(max(lengths), len(lengths), 24), torch.tensor(lengths)) for lengths in batches
    ]
    return Case(Ragged(), calls)


def decoder() -> Case:
    calls: list[Inputs] = [(torch.randint(1, 12, (length,)),) for length in (3, 1, 5, 8)]
    return Case(GreedyDecoder(), calls, refusals=[((torch.tensor([3, 77, 1]),), "index")])


def streaming() -> Case:
    return Case(Streaming(), [(torch.randn(1, 16, steps),) for steps in (4, 1, 9, 4)])


CASES: dict[str, Callable[[], Case]] = {
    **{
        f"{kind.lower()}_{hidden}": partial(layer, kind, hidden)
        for kind in ("LSTM", "GRU")
        for hidden in (32, 64, 128, 256, 512)
    },
    "lstm_1024": partial(layer, "LSTM", 1024),
    "bidirectional_128": partial(layer, "LSTM", 128, num_layers=2, bidirectional=True),
    "hand_written_128": partial(hand_written, 128),
    "ragged": ragged,
    "decoder": decoder,
    "streaming": streaming,
}


def pack(name: str, folder: Path, target: str) -> dict[str, Any]:
    torch.manual_seed(8)
    case = CASES[name]()
    rnnexport.compile(case.module.eval(), case.calls[0], target=target).save(folder / f"{name}.so")
    arrays: dict[str, Any] = {}

    def keep(tensors: Any) -> list[str]:
        fresh = {str(len(arrays) + i): t.numpy().copy() for i, t in enumerate(flatten(tensors))}
        arrays.update(fresh)
        return list(fresh)

    calls = [{"inputs": keep(inputs), "refusal": words} for inputs, words in case.refusals]
    with torch.no_grad():
        calls += [{"inputs": keep(x), "outputs": keep(case.module(*x))} for x in case.calls]
    np.savez(folder / f"{name}.npz", **arrays)
    return {"name": name, "layer": case.layer, "calls": calls}


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/gpu-pack", description=__doc__)
    parser.add_argument("folder", type=Path, help="a new or empty folder")
    parser.add_argument("--target", default="cuda", help="cuda (the default) or cuda:sm_NN")
    parser.add_argument("--only", metavar="NAME", nargs="+", choices=CASES, help="these models")
    options = parser.parse_args()
    folder: Path = options.folder
    if not options.target.startswith("cuda"):
        parser.error(f"the target is {options.target}, expected cuda or cuda:sm_NN")
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        parser.error(f"{folder} exists, and is not an empty folder")
    folder.mkdir(parents=True, exist_ok=True)

    models = []
    for name in options.only or CASES:
        print(f"packing {name}", flush=True)
        try:
            models.append(pack(name, folder, options.target))
        except rnnexport.Error as error:
            sys.exit(f"cannot pack {name}: {error}")
    (folder / "models.json").write_text(json.dumps({"target": options.target, "models": models}))
    for script in SCRIPTS:
        shutil.copy(Path(__file__).with_name(script), folder)
    size = sum(file.stat().st_size for file in folder.iterdir())
    if size > MOST_BYTES:
        sys.exit(f"{folder} holds {size} bytes, expected at most {MOST_BYTES}")
    print(f"Copy {folder} ({size / 1e6:.1f} MB) to a machine with a GPU, and run: python check.py")


if __name__ == "__main__":
    main()
