"""What the tests of quantized models share."""

import torch


def near_ties(*shape, scale):
    """Values within two ulps of halfway between two levels, some of them out of range."""
    halves = (torch.randint(-150, 150, shape) + 0.5) * scale
    return (halves.view(torch.int32) + torch.randint(-2, 3, shape).int()).view(torch.float32)


def assert_identical(got, want):
    torch.testing.assert_close(got, want, atol=0, rtol=0)


def assert_within_ties(got, want, step):
    """A rounding tie may fall either way, and moves what follows it by a step or two."""
    errors = (got - want).abs()
    assert got.shape == want.shape
    assert errors.max() <= 2.01 * step
    assert (errors > 1e-5).float().mean() < 0.02


def exported(model, example, folder, **options):
    path = folder / "model.pt2"
    torch.export.save(torch.export.export(model, example, **options), path)
    return path


def archived(module, folder):
    module.save(folder / "model.pt")
    return folder / "model.pt"


def library_size(compiled, folder):
    compiled.save(folder / "model.so")
    return (folder / "model.so").stat().st_size
