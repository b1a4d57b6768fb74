"""Changes the random numbers of an eager run, even where the model sets its own seed."""

from __future__ import annotations

from contextlib import AbstractContextManager
from typing import Any

import torch

from rnnexport._importers.torch.private import dispatch


def skipping(count: int) -> AbstractContextManager[Any]:
    """Throws that many numbers away before each operator that draws some."""

    def call(operator: Any, /, *args: Any, **kwargs: Any) -> Any:
        if torch.Tag.nondeterministic_seeded in operator.tags:
            torch.empty(count).uniform_(generator=kwargs.get("generator"))
        return operator(*args, **kwargs)

    return dispatch.intercepting(call)
