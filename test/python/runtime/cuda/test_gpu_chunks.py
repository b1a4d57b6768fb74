"""A stream on a device: where its results lie, and when it waits."""

import numpy as np
import torch
from device_tensors import Producer, TorchStandIn, compiled_file

import rnnexport

X = np.random.default_rng(0).standard_normal(9, np.float32)
SUMS = np.append(X[:-1:2] + X[1::2], X[-1])


def test_a_flush_follows_the_chunks_to_the_device_and_back(device):
    model = compiled_file("pairs").clone()
    pieces = [model(Producer(device, chunk))[0] for chunk in np.split(X, [0, 4, 6])]
    pieces.append(model.clone().flush()[0])
    assert all(isinstance(piece, rnnexport.DeviceArray) for piece in pieces)
    np.testing.assert_array_equal(np.concatenate([piece.numpy() for piece in pieces]), SUMS)
    model(X[:0])
    assert model.flush()[0].tolist() == [X[-1]]


def test_a_flush_gives_torchs_device_tensors(device, monkeypatch):
    TorchStandIn.install(device, monkeypatch, 0)
    model = compiled_file("pairs").clone()
    pieces = [model(TorchStandIn.of(torch.from_numpy(X)))[0], model.flush()[0]]
    assert all(piece.is_cuda for piece in pieces)
    np.testing.assert_array_equal(torch.cat([piece.cpu() for piece in pieces]), SUMS)


def test_a_frame_does_not_wait_for_the_device(device):
    model, frame = compiled_file("pairs").clone(), Producer(device, X[:2])
    kept = [model(frame) for _ in range(6)]
    waits = device.waits
    kept += [model(frame) for _ in range(3)]
    assert device.waits == waits
    assert [int(entry.numpy()) for _, entry in kept] == [0, 0, *[1] * 7]
    assert model.state_dict()["rnnexport.stream.position"] == 18
