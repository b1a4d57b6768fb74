"""The double of the CUDA driver, for its own tests and for the product's."""

import pytest
from cuda_double import CudaDouble


@pytest.fixture
def cuda():
    """The double of the CUDA driver, with its default settings and its counters at zero."""
    double = CudaDouble()
    yield double
    if fault := double.close():
        pytest.fail(f"the CUDA double recorded a fault: {fault}")


@pytest.fixture
def device(cuda):
    """`cuda` with a current context, for a test that calls the driver itself."""
    cuda.use_device()
    return cuda
