"""Compares a compiled model with its source, for `compile` and for `rnnexport verify`."""
