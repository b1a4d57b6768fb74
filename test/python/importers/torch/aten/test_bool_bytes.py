"""NumPy and PyTorch take any byte but zero for true, as a view of other data may hold."""

import numpy as np
import pytest
import torch

import rnnexport

pytestmark = pytest.mark.usefixtures("each_target")

BYTES = np.resize(np.uint8([0, 1, 2, 128, 255, 0, 254]), 70)


def as_flags(array):
    return torch.from_numpy(array.copy()).view(torch.bool)


def uses(flags, x):
    return flags.float(), ~flags, flags.sum(), torch.where(flags, x, 0), flags == (x > 0), x[flags]


class Masks(torch.nn.Module):
    def __init__(self, array):
        super().__init__()
        self.register_buffer("small", as_flags(array[:7]))
        self.register_buffer("large", as_flags(array))
        self.register_buffer("state", as_flags(array))

    def forward(self, flags, one, x):
        results = uses(flags, x), uses(self.small, x[:7]), uses(self.large, x), uses(self.state, x)
        self.state = self.state ^ flags
        return results, torch.cond(one, torch.sin, torch.cos, (x,))


def test_in_inputs_constants_and_state():
    x, plain = torch.linspace(-1, 1, 70), (BYTES != 0).astype(np.uint8)
    odd_arguments = as_flags(BYTES[::-1]), as_flags(BYTES)[2], x
    compiled, eager = rnnexport.compile(Masks(BYTES), odd_arguments), Masks(plain)
    for _ in range(2):
        wanted = eager(as_flags(plain[::-1]), torch.tensor(True), x)
        torch.testing.assert_close(compiled(*odd_arguments), wanted)
        compiled.load_state_dict({"state": np.roll(BYTES, 1).view(bool)})
        eager.state = as_flags(np.roll(plain, 1))
