"""The fused fake quantization, which also writes what it observes."""

from __future__ import annotations

from typing import Any

from rnnexport._importers.torch import aten
from rnnexport._importers.torch.abstract import tensor_ops
from rnnexport._importers.torch.aten.fake_quantize import FUNCTIONAL, OBSERVING, STATISTICS
from rnnexport._importers.torch.quantization.table import Call, operator


@operator(" ".join(f"{name}." for name in OBSERVING))
def _observe(call: Call) -> Any:
    arguments = {name: call.plain(name) for name in call.given}
    result, mask, *statistics = aten.call(FUNCTIONAL, "", arguments)
    for name, new in zip(STATISTICS, statistics, strict=True):
        if new is not arguments[name]:
            tensor_ops.write(call[name], new)
    has_mask = "," in call.schema.result
    return tensor_ops.wrap((result, mask) if has_mask else result, call[0].layout)
