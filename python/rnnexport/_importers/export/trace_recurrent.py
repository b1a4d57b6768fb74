"""Traces each recurrent layer as one node, and packed sequences as padded ones with lengths."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from types import CodeType
from typing import Any

import torch
from torch import Tensor, nn

from rnnexport._importers.export import locations, markers
from rnnexport._importers.torch_private.shapes import expression
from rnnexport._importers.torch_private.tracing import check, version

KINDS = ("lstm", "gru", "rnn_tanh", "rnn_relu")


@dataclass(frozen=True)
class _Layout:
    """The rows of a packed sequence, longest first, and the steps they are padded to."""

    lengths: Tensor
    steps: Any

    def live(self, steps: Any) -> Tensor:
        return torch.arange(steps)[:, None] < self.lengths

    def positions(self) -> Tensor:
        """Where each live step of each row lies in the packed data."""
        rows = self.live(self.steps).sum(1)
        return (rows.cumsum(0) - rows)[:, None] + torch.arange(self.lengths.shape[0])


class _LengthList(Sequence[Any]):
    """`lengths.tolist()`, put off in the hope that it is only packed with."""

    def __init__(self, tensor: Tensor) -> None:
        self.tensor = tensor

    def __getitem__(self, index: Any) -> Any:
        return self.tensor.tolist()[index]

    def __len__(self) -> int:
        return len(self.tensor)


def defer_lengths(tensor: Tensor, caller: CodeType) -> _LengthList | None:
    """Keep integers a tensor where the function that wants them as a list goes on to pack."""
    packs = "pack_padded_sequence" in caller.co_names
    is_lengths = tensor.dim() == 1 and not tensor.is_floating_point()
    return _LengthList(tensor) if packs and is_lengths else None


class _AtMost(torch.SymInt):
    """The longest length. Whether it exceeds `total_length` is checked at run time instead."""

    def __gt__(self, limit: Any) -> bool:
        return False


class RecurrentTracer:
    """Stands in for PyTorch's recurrent functions during one trace.

    Packed data is traced too, but it is dead code unless the model computes on it.
    """

    def __init__(self) -> None:
        self._layouts: dict[Tensor, _Layout] = {}
        self._padded: dict[Tensor, tuple[Tensor, int]] = {}
        self.functions: dict[str, Callable[..., Any]] = {
            **{kind: functools.partial(self._layers, kind) for kind in KINDS},
            **{f"{kind}_cell": functools.partial(_cell, kind) for kind in KINDS},
            "_pack_padded_sequence": self._pack_padded,
            "_pad_packed_sequence": self._pad_packed,
        }

    def _layers(self, kind: str, input: Tensor, *args: Any, **kwargs: Any) -> tuple[Tensor, ...]:
        packed = "batch_sizes" in kwargs or (len(args) > 1 and not _holds_weights(args[1]))
        if packed:
            return self._packed_layers(kind, input, *args, **kwargs)
        return _padded_layers(kind, input, None, *args, **kwargs)

    def _packed_layers(
        self, kind: str, data: Tensor, batch_sizes: Tensor, hx: Any, *args: Any, **kwargs: Any
    ) -> tuple[Tensor, ...]:
        layout = self._layout(batch_sizes)
        padded = self._unpack(data, layout)
        output, *state = _padded_layers(kind, padded, layout.lengths, hx, *args, **kwargs)
        return self._pack(output, layout, data.shape[0]), *state

    def _pack_padded(self, input: Tensor, lengths: Tensor, batch_first: bool) -> tuple[Tensor, ...]:
        input = input.transpose(0, 1) if batch_first else input
        check(lengths.shape[0] == input.shape[1])
        layout = _Layout(lengths, input.shape[0])
        markers.mark("lengths", [lengths, input])
        longest = _size(lengths.max())
        check(longest <= layout.steps)
        batch_sizes = layout.live(longest).sum(1)
        self._layouts[batch_sizes] = layout
        # The copy keeps later writes to the input out of the packed sequence.
        return self._pack(input.clone(), layout, _size(lengths.sum())), batch_sizes

    def _pad_packed(
        self, data: Tensor, batch_sizes: Tensor, batch_first: bool, fill: float, steps: Any
    ) -> tuple[Tensor, Tensor]:
        layout = self._layout(batch_sizes)
        padded = self._unpack(data, layout)
        trailing = (0, 0) * (padded.dim() - 1)
        padded = torch.constant_pad_nd(padded, (*trailing, 0, steps - padded.shape[0]))
        if expression(steps) != expression(batch_sizes.shape[0]):
            markers.mark("total_length", [layout.lengths, padded])
        live = layout.live(steps)[(..., *[None] * (padded.dim() - 2))]
        padded = padded.masked_fill(~live, fill)
        return padded.transpose(0, 1) if batch_first else padded, layout.lengths.clone()

    def intercept(self, name: str, args: Sequence[Any], caller: CodeType) -> Any:
        """Answer where Python code would read packed lengths as numbers, or else return None."""
        if not args or not isinstance(args[0], Tensor | _LengthList):
            return None
        subject = args[0]
        if isinstance(subject, _LengthList):
            return subject.tensor.long() if name == "as_tensor" else None
        if name == "numpy":
            return defer_lengths(subject, caller)
        if subject not in self._layouts or locations.is_user_file(caller.co_filename):
            return None
        if name == "__getitem__" and args[1] == 0:
            return self._layouts[subject].lengths.shape[0]
        if name == "size" and caller.co_name == "pad_packed_sequence":
            longest = subject.shape[0]
            return _AtMost(longest.node) if isinstance(longest, torch.SymInt) else None
        return None

    def _layout(self, batch_sizes: Tensor) -> _Layout:
        if batch_sizes not in self._layouts:
            self.declare(batch_sizes, None)
        return self._layouts[batch_sizes]

    def declare(self, batch_sizes: Tensor, order: Tensor | None) -> None:
        """Learn the layout of a sequence that was packed outside the model."""
        rows = _size(batch_sizes.max()) if order is None else order.shape[0]
        lengths = (torch.arange(rows)[:, None] < batch_sizes).sum(1)
        self._layouts[batch_sizes] = _Layout(lengths, batch_sizes.shape[0])

    def _pack(self, padded: Tensor, layout: _Layout, total: Any) -> Tensor:
        # Dead steps all land on one extra row, which is then dropped.
        target = torch.where(layout.live(layout.steps), layout.positions(), total)
        data = padded.new_zeros(total + 1, *padded.shape[2:]).index_put((target,), padded)
        data = data.narrow_copy(0, 0, total)
        self._padded[data] = (padded, version(data))
        return data

    def _unpack(self, data: Tensor, layout: _Layout) -> Tensor:
        padded, packed_version = self._padded.get(data, (None, None))
        if padded is not None and packed_version == version(data):
            return padded
        return data[torch.where(layout.live(layout.steps), layout.positions(), 0)]


def check_packed_state_lazily(model: nn.Module) -> None:
    """Stop the layers of a copied model from reading a packed sequence's row count as an int."""

    def check_arguments(layer: nn.RNNBase, input: Tensor, hidden: Any, batch_sizes: Any) -> None:
        if batch_sizes is None:
            type(layer).check_forward_args(layer, input, hidden, batch_sizes)

    for module in model.modules():
        if isinstance(module, nn.RNNBase):
            vars(module)["check_forward_args"] = functools.partial(check_arguments, module)


def _holds_weights(argument: Any) -> bool:
    """Tells `params`, which are matrices and vectors, from `hx`."""
    return isinstance(argument, list | tuple) and argument[0].dim() == 2


def _size(count: Tensor) -> Any:
    size = count.item()
    check(size >= 0)
    return size


def _padded_layers(
    kind: str,
    input: Tensor,
    lengths: Tensor | None,
    hx: Any,
    params: Sequence[Tensor],
    has_biases: bool,
    num_layers: int,
    dropout: float,
    train: bool,
    bidirectional: bool,
    batch_first: bool = False,
) -> tuple[Tensor, ...]:
    input = input.transpose(0, 1) if batch_first else input
    state = _checked_state(input, hx, params, num_layers * (2 if bidirectional else 1))
    options = (has_biases, num_layers, dropout, train, bidirectional)
    output, *state = markers.LAYERS(kind, input, state, list(params), lengths, *options)
    return output.transpose(0, 1) if batch_first else output, *state


def _cell(
    kind: str,
    input: Tensor,
    hx: Any,
    w_ih: Tensor,
    w_hh: Tensor,
    b_ih: Tensor | None = None,
    b_hh: Tensor | None = None,
) -> Any:
    state = _checked_state(input, hx, (w_ih, w_hh))
    state = markers.CELL(kind, input, state, [w_ih, w_hh, b_ih, b_hh])
    return tuple(state) if kind == "lstm" else state[0]


def _checked_state(input: Tensor, hx: Any, params: Sequence[Tensor], *lead: int) -> list[Tensor]:
    """The state as a list. Widths come from the weights, so no free axis is mistaken for one."""
    state = [hx] if isinstance(hx, Tensor) else list(hx)
    check(input.shape[-1] == params[0].shape[1])
    for part, width in zip(state, (params[1].shape[1], params[1].shape[0] // 4), strict=False):
        for size, expected in zip(part.shape, (*lead, input.shape[-2], width), strict=True):
            check(size == expected)
    return state
