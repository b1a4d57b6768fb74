"""Memory and arrays on a CUDA device."""
