"""Names the model formats that no importer reads, and says how to convert each."""

from __future__ import annotations

import json
import os
import re
import shlex
from collections.abc import Collection
from pathlib import Path

_HDF5 = b"\x89HDF\r\n\x1a\n"
# Schema version 1, then a long MetaGraphDef. In ONNX the second field is a short name.
_SAVED_MODEL = re.compile(rb"\x08\x01\x12[\x80-\xff]+[\x00-\x7f]\x0a")
# A first node: its length, its name and its operator.
_FROZEN_GRAPH = re.compile(rb"\x0a.{1,5}?\x0a.[ -~]+\x12(\x05Const|\x0bPlaceholder|\x04NoOp)", re.S)
_JSON_OBJECT = re.compile(r'\s*\{\s*"')
_JSON_KEY = re.compile(r'"([\w.]{1,64})"\s*:')
_REBUILD = "Build its layers in PyTorch, copy the weights into them, and pass the nn.Module"


def _by_tf2onnx(what: str, flag: str, path: Path, *more: str) -> str:
    command = ["python", "-m", "tf2onnx.convert", flag, str(path), *more, "--output", "model.onnx"]
    return f"{what}. Convert it to ONNX with `{shlex.join(command)}`"


def _saved_model(folder: Path) -> str:
    return _by_tf2onnx("a TensorFlow SavedModel", "--saved-model", folder)


def describe_folder(path: Path) -> str | None:
    return _saved_model(path) if (path / "saved_model.pb").is_file() else None


def describe_archive(path: Path, members: Collection[str]) -> str | None:
    if "config.json" in members and "model.weights.h5" in members:
        return _by_tf2onnx("a Keras model", "--keras", path)
    return None


def describe_file(path: Path, head: bytes) -> str | None:
    """`head` is the file's beginning. No more than as much again is read."""
    # A flatbuffer starts with a small offset, where a program could start with a comment.
    if head[3:8] == b"\0TFL3":
        return _by_tf2onnx("a TFLite (LiteRT) model", "--tflite", path)
    if head[3:8] == b"\0ORTM":
        return "in ONNX Runtime's .ort format; pass the .onnx file that it was converted from"
    if head.startswith(_HDF5):
        return _describe_hdf5(path, head)
    if _SAVED_MODEL.match(head):
        return _saved_model(path.parent)
    if _FROZEN_GRAPH.match(head):
        ends = ("--inputs", "INPUT:0", "--outputs", "OUTPUT:0")
        return _by_tf2onnx("a frozen TensorFlow graph", "--graphdef", path, *ends)
    encoding = json.detect_encoding(head)
    if not _JSON_OBJECT.match(head.decode(encoding, "ignore")):
        return None
    # The keys that tell the format come before the weights, or after them.
    with path.open("rb") as file:
        file.seek(max(file.seek(0, os.SEEK_END) - len(head), len(head)))
        text = (head + file.read(len(head))).decode(encoding, "ignore")
    return _describe_json(path, set(_JSON_KEY.findall(text)))


def _describe_hdf5(path: Path, head: bytes) -> str:
    if b"model_config" in head or b'"class_name"' in head:
        return _by_tf2onnx("a Keras model in HDF5", "--keras", path)
    return _by_tf2onnx(
        "an HDF5 file that seems to hold no model, as when Keras saves only weights. Build the "
        "Keras model, call its `load_weights`, and save it as model.keras",
        "--keras",
        Path("model.keras"),
    )


def _describe_json(path: Path, keys: set[str]) -> str:
    if {"architecture", "config"} <= keys:
        return (
            "a Neural Amp Modeler (NAM) model. With the package neural-amp-modeler, "
            "`nam.models.init_from_nam(json.load(file)).eval()` makes an nn.Module to pass"
        )
    if "model_data" in keys:
        return (
            "a GuitarML model, as Automated-GuitarAmpModelling saves them. With that project's "
            "code, `CoreAudioML.networks.load_model(json.load(file)).eval()` makes an nn.Module "
            "to pass"
        )
    if {"residual_channels", "filter_width"} <= keys:
        return f"a GuitarML WaveNet model, as PedalNetRT exports them. {_REBUILD}"
    if {"in_shape", "layers"} <= keys:
        return (
            "an RTNeural model, as AIDA-X also uses. Pass the PyTorch model that it was exported "
            "from, or convert the Keras one to ONNX with tf2onnx"
        )
    if "modelTopology" in keys:
        return _by_tf2onnx("a TensorFlow.js model", "--tfjs", path)
    if {"class_name", "config"} <= keys:
        what = "the JSON of a Keras model, without its weights. Save it whole as model.keras"
        return _by_tf2onnx(what, "--keras", Path("model.keras"))
    if any(key.endswith(("weight", "weight_ih_l0", "bias")) for key in keys):
        return f"a PyTorch state_dict in JSON, as RTNeural reads, with no model. {_REBUILD}"
    return "JSON, not a .pt2, TorchScript, ONNX or MLIR file"
