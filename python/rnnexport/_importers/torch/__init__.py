"""All that reads PyTorch's models.

The front ends are `capture` for Python source, `export` for `torch.export`, and `script` for
TorchScript. They share the operators in `aten`. `capture` and `script` interpret a model on the
values of `abstract`. Only `private` uses PyTorch's private API.
"""
