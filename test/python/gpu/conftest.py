import pytest
import torch


@pytest.fixture
def device(cuda):
    """`cuda` with a current context, for a test that calls the driver itself."""
    cuda.use_device()
    return cuda


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)
