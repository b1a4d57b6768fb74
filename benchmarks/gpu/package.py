"""Calls a packed library as users do: through the rnnexport package, with torch's CUDA tensors."""

import importlib.util
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from library import Array, ModelError


def obstacle() -> str | None:
    """Why this machine cannot make such calls."""
    for name in ("torch", "rnnexport"):
        if importlib.util.find_spec(name) is None:
            return f"{name} is not installed"
    import torch

    return None if torch.cuda.is_available() else "this PyTorch cannot use CUDA"


def runner(path: Path, device: int) -> Callable[[Sequence[Array]], list[Array]]:
    """Makes calls of a fresh model, in turn on torch's default stream and on another."""
    import torch
    from layers import flatten

    import rnnexport

    try:
        model = rnnexport.load(path)
    except rnnexport.Error as error:
        raise ModelError(str(error)) from error
    streams = [torch.cuda.default_stream(device), torch.cuda.Stream(device)]

    def run(arrays: Sequence[Array]) -> list[Array]:
        streams.reverse()
        with torch.cuda.stream(streams[0]):
            try:
                # The inputs are dropped at once, while the work may still be queued.
                results: Any = model(*(torch.from_numpy(array).cuda(device) for array in arrays))
            except rnnexport.Error as error:
                raise ModelError(str(error)) from error
            outputs = flatten(results)
            if not all(output.is_cuda and output.get_device() == device for output in outputs):
                raise ModelError(f"a result is not on CUDA device {device}")
            return [output.cpu().numpy() for output in outputs]

    return run
