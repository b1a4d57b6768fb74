"""Calls with tensors that are on a CUDA device."""
