"""Complex tensors in whole models: as weights, state, views and carried values."""

import copy

import pytest
import torch
from export_checks import Wrap, assert_agrees, compile_and_compare
from torch import nn

import rnnexport


class Resonator(nn.Module):
    def __init__(self):
        super().__init__()
        self.pole = nn.Parameter(torch.polar(torch.rand(4), torch.rand(4)))
        self.mix = nn.Linear(3, 4, dtype=torch.complex64)
        self.register_buffer("h", torch.randn(4, dtype=torch.complex64))

    def forward(self, z):
        h, total, steps = self.h, z[0, 0] * 0, []
        for frame in self.mix(z):
            h = self.pole * h + frame
            if h.abs().sum() > 3:
                h = h.conj() * 0.5j
            total = total + h[1]
            steps.append(h)
        self.h = h
        return torch.stack(steps), total


def complex_calls(*shapes):
    return [(torch.randn(shape, dtype=torch.complex64),) for shape in shapes]


@pytest.mark.parametrize("record", [lambda model: model, torch.jit.script])
def test_weights_state_and_loops(each_target, record):
    torch.manual_seed(0)
    model, calls = Resonator().eval(), complex_calls((5, 3), (1, 3), (12, 3))
    compiled = rnnexport.compile(record(copy.deepcopy(model)), calls[0])
    assert_agrees(compiled, model, *calls)
    torch.testing.assert_close(torch.as_tensor(compiled.state_dict()["h"]), model.h.detach())


def through_views(_, z):
    z, pairs = z * 2, torch.view_as_real(z).clone()
    z.real[0] += 1
    z.imag.mul_(z.real)
    z.real += z.imag
    z[1].imag = 0.5
    torch.view_as_real(z)[:, 1, 0] = 7
    z.conj()[:, 2] = 1 + 2j
    torch.view_as_complex(pairs)[:, :2] *= z[:, :2]
    return z, pairs, z.mH.contiguous(), z.real.contiguous()


@pytest.mark.parametrize("is_exported", [False, True])
def test_writes_through_views(is_exported):
    model, calls = Wrap(through_views), complex_calls((4, 3), (4 if is_exported else 7, 3))
    source = torch.export.export(model, calls[0]) if is_exported else model
    compile_and_compare(source, *calls, reference=model)


def test_an_argument_is_changed_in_place():
    compile_and_compare(Wrap(lambda _, z: z.mul_(1j).abs()), *complex_calls((4,), (9,)))


class Denoiser(nn.Module):
    def __init__(self):
        super().__init__()
        self.rnn = nn.GRU(17, 17, batch_first=True)
        self.register_buffer("window", torch.hann_window(32))

    def forward(self, wave):
        spectrum = torch.stft(wave, 32, 8, window=self.window, return_complex=True)
        mask = self.rnn(spectrum.abs().mT)[0].sigmoid().mT
        return torch.istft(mask * spectrum, 32, 8, window=self.window, length=wave.size(1))


@pytest.mark.parametrize("record", [lambda model: model, torch.jit.script])
def test_audio_in_and_out(each_target, record):
    torch.manual_seed(0)
    model, calls = (
        Denoiser().eval(),
        [(torch.randn(shape),) for shape in ((2, 100), (1, 17), (3, 333))],
    )
    compile_and_compare(record(model), *calls, reference=model)


def test_windows_that_leave_gaps_fail_the_call():
    def restore(z, window):
        return torch.istft(z, 8, 8, window=window)

    z = torch.randn(5, 4, dtype=torch.complex64)
    compiled = rnnexport.compile(restore, (z, torch.ones(8)))
    with pytest.raises(rnnexport.InputError, match="leave a gap"):
        compiled(z, torch.hann_window(8))


def test_an_operator_without_a_complex_form_is_named():
    with pytest.raises(rnnexport.UnsupportedError, match="acos.* not supported for complex"):
        rnnexport.import_model(lambda z: z.acos(), complex_calls((2,))[0])


def test_an_obstacle_within_a_decomposed_operator_is_reported():
    with pytest.raises(rnnexport.UnsupportedError, match="element type|complex32"):
        rnnexport.import_model(lambda z: z.chalf(), complex_calls((2,))[0])
