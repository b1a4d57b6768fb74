"""What torchaudio's filter banks and recursive filters are made of."""

import pytest
import torch
from export_checks import assert_agrees

import rnnexport


def frames(x):
    y = x * 2
    row = y[1]
    taken = row.as_strided((1 + (len(row) - 5) // 3, 5), (3 * row.stride(0), row.stride(0)))
    torch.as_strided(y, (2,), (y.size(1) + 1,)).zero_()
    return taken + 1, y


def test_as_strided_is_a_view():
    calls = [(torch.randn(shape),) for shape in ((2, 20), (3, 5), (4, 33))]
    assert_agrees(rnnexport.compile(frames, calls[0]), frames, *calls)


def test_as_strided_stays_within_a_contiguous_tensor():
    x = torch.randn(3, 4)
    with pytest.raises(rnnexport.UnsupportedError, match="contiguous"):
        rnnexport.import_model(lambda x: x.T.as_strided((2,), (1,)), (x,), dynamic_shapes=(None,))
    compiled = rnnexport.compile(lambda x: x[0].as_strided((2,), (3,)), (x,), verify=False)
    with pytest.raises(rnnexport.InputError, match="outside"):
        compiled(x[:, :3].contiguous())


def test_the_native_loop_of_lfilter():
    if hasattr(torch.ops.torchaudio, "_lfilter_core_loop"):
        pytest.skip("torchaudio has defined the operator that this test stands in for")

    def by_samples(x, flipped, padded):
        for t in range(x.size(2)):
            padded[..., t + 2] = x[..., t] - (padded[..., t : t + 2] * flipped[:, :2]).sum(-1)

    def model(x, flipped):
        padded = x.new_ones(*x.shape[:2], x.size(2) + 2)
        torch.ops.torchaudio._lfilter_core_loop(x, flipped, padded)
        return padded

    library = torch.library.Library("torchaudio", "FRAGMENT")
    library.define("_lfilter_core_loop(Tensor x, Tensor flipped, Tensor(a!) padded) -> ()")
    library.impl("_lfilter_core_loop", by_samples, "CPU")
    calls = [(torch.randn(batch, 2, n), torch.rand(2, 3) / 2) for batch, n in ((2, 9), (1, 40))]
    axes = ({0: "B", 2: "T"}, None)
    assert_agrees(rnnexport.compile(model, calls[0], dynamic_shapes=axes), model, *calls)
