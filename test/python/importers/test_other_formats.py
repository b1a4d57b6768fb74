"""Formats that no importer reads are named, whatever the file is called."""

import io
import json
import sys
import types
import zipfile

import pytest
import torch

import rnnexport

WEIGHTS = [0.123456789] * 20_000
HDF5 = b"\x89HDF\r\n\x1a\n\0\0\0"
SAVED_MODEL = b"\x08\x01\x12\x99\x9a\x06\x0a\x82\x22\x12"


def archive(*names):
    with zipfile.ZipFile(data := io.BytesIO(), "w") as file:
        for name in names:
            file.writestr(name, "")
    return data.getvalue()


def refusal(path):
    with pytest.raises(rnnexport.LoadError) as caught:
        rnnexport.import_model(path)
    return str(caught.value)


@pytest.mark.parametrize(
    ("content", "name", "advice"),
    [
        (b"\x1c\0\0\0TFL3\x14\0", "TFLite", "tf2onnx.convert --tflite '{path}' --output"),
        (b"\x14\0\0\0ORTM\0\0", ".ort format", "the .onnx file"),
        (archive("config.json", "model.weights.h5"), "Keras model", "--keras '{path}'"),
        (HDF5 + b"model_config\0", "Keras model", "--keras '{path}'"),
        (HDF5 + b"layers\0vars\0", "only weights", "--keras model.keras"),
        (SAVED_MODEL, "SavedModel", "--saved-model {path.parent} "),
        (b"\x0a\x30\x0a\x01x\x12\x0bPlaceholder\x2a", "frozen TensorFlow", "--graphdef '{path}'"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_binary_formats(tmp_path, content, name, advice):
    path = tmp_path / "my $model.onnx"
    path.write_bytes(content)
    message = refusal(path)
    assert name in message
    assert advice.format(path=path) in message


def test_the_folder_of_a_saved_model(tmp_path):
    (tmp_path / "saved_model.pb").write_bytes(SAVED_MODEL)
    assert f"--saved-model {tmp_path} " in refusal(tmp_path)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    ("content", "name"),
    [
        ({"architecture": "LSTM", "config": {}, "weights": WEIGHTS}, "Neural Amp Modeler"),
        ({"weights": WEIGHTS, "config": {}, "architecture": "WaveNet"}, "init_from_nam"),
        ({"model_data": {}, "state_dict": {"rec.weight_ih_l0": WEIGHTS}}, "GuitarML"),
        ({"residual_channels": 16, "filter_width": 3, "variables": []}, "PedalNetRT"),
        ({"layers": [{"weights": WEIGHTS}], "in_shape": [1]}, "RTNeural model, as AIDA-X"),
        ({"lstm.weight_ih_l0": WEIGHTS}, "state_dict in JSON"),
        ({"format": "layers-model", "modelTopology": {}}, "--tfjs"),
        ({"class_name": "Sequential", "config": {}}, "without its weights"),
        ({"error": "not found"}, "JSON, not a .pt2"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_json_formats(tmp_path, content, name, encoding):
    path = tmp_path / "amp.mlir"
    path.write_text(" \n" + json.dumps(content, indent=1), encoding, newline="\r\n")
    assert name in refusal(path)


def test_a_keras_layer_is_not_taken_for_a_module(monkeypatch):
    layer = type("Layer", (torch.nn.Linear,), {})
    monkeypatch.setitem(sys.modules, "keras", types.SimpleNamespace(Layer=layer))
    with pytest.raises(rnnexport.UnsupportedError, match=r"Keras model.*through JAX"):
        rnnexport.compile(layer(2, 2), (torch.ones(2),))
