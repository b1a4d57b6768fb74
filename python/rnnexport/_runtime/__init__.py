"""Loads and calls compiled models. Importing this needs neither torch nor the compiler."""

from rnnexport._runtime.cuda.array import DeviceArray
from rnnexport._runtime.device_call import cuda_stream
from rnnexport._runtime.model import CompiledModel, load
from rnnexport._runtime.signature import Signature, TensorSpec

__all__ = ["CompiledModel", "DeviceArray", "Signature", "TensorSpec", "cuda_stream", "load"]
