"""IR that JAX, Keras and torch-mlir wrote gives their results, by the route of our own layers."""

from pathlib import Path

import numpy as np
import pytest

import rnnexport

SAMPLES = Path(__file__).with_name("samples")
NAMES = sorted(path.stem for path in SAMPLES.glob("*.mlir"))


def calls_of(name):
    with np.load(SAMPLES / f"{name}.npz") as arrays:
        count = len({key.split(".")[1] for key in arrays if key.startswith("input")})
        return [
            [
                [arrays[key] for key in arrays if key.startswith(f"{side}.{call}.")]
                for side in ("input", "output")
            ]
            for call in range(count)
        ]


def worst_error(results, expected):
    results = results if isinstance(results, tuple) else (results,)
    assert [(x.shape, x.dtype) for x in results] == [(x.shape, x.dtype) for x in expected]
    return max(np.abs(x - y).max() for x, y in zip(results, expected, strict=True))


@pytest.mark.parametrize("name", NAMES)
def test_a_sample_gives_its_sources_results(each_target, name):
    compiled = rnnexport.compile(SAMPLES / f"{name}.mlir")
    for inputs, outputs in calls_of(name):
        assert worst_error(compiled(*inputs), outputs) < 1e-5


@pytest.mark.parametrize("target", ["x86-64-v3", "cuda"])
@pytest.mark.parametrize("name", ["flax_lstm", "keras_lstm", "torch_mlir_lstm"])
def test_a_cell_has_two_products_and_that_of_the_input_is_hoisted(name, target):
    remarks = rnnexport.explain(SAMPLES / f"{name}.mlir", target=target, remarks=True).remarks
    hoists = [each for each in remarks if each.choice == "hoist" and "product" in each.message]
    assert sorted(each.taken for each in hoists) == [False, True]
    assert not any(each.choice == "pack" and not each.taken for each in remarks)


@pytest.mark.parametrize("name", ["flax_lstm", "keras_lstm", "keras_tagger", "torch_mlir_lstm"])
def test_weights_are_rounded(each_target, name):
    compiled = rnnexport.compile(SAMPLES / f"{name}.mlir", quantize="int8")
    inputs, outputs = calls_of(name)[0]
    assert 1e-5 < worst_error(compiled(*inputs), outputs) < 5e-2


def test_a_table_and_a_convolution_shrink(tmp_path):
    sizes = []
    for quantize in (None, "bfloat16"):
        path = tmp_path / f"{quantize}.so"
        rnnexport.compile(SAMPLES / "keras_tagger.mlir", quantize=quantize).save(path)
        sizes.append(path.stat().st_size)
    # Each saves 8 kB, and the code differs a little.
    assert sizes[0] - sizes[1] > 12_000


def test_state_is_fed_back(each_target):
    (x, h, c), (y, *_) = calls_of("torch_mlir_lstm")[0]
    pairs = {"input1": "output1", "input2": "output2"}
    compiled = rnnexport.compile(SAMPLES / "torch_mlir_lstm.mlir", state=pairs)
    compiled.load_state_dict({"input1": h, "input2": c})
    assert worst_error(np.concatenate([compiled(x[:3]), compiled(x[3:])]), [y]) < 1e-5


def test_a_dynamic_length_streams(tmp_path):
    (x, h, c), (y, *_) = calls_of("torch_mlir_lstm")[0]
    text = (SAMPLES / "torch_mlir_lstm.mlir").read_text()
    with pytest.raises(rnnexport.InputError, match="several axes are dynamic"):
        rnnexport.compile(SAMPLES / "torch_mlir_lstm.mlir", stream="T")
    labelled = text.replace("x8xf32>,", 'x8xf32> {rnnexport.axes = ["T", "B", ""]},', 1)
    (path := tmp_path / "labelled.mlir").write_text(labelled)
    live = rnnexport.compile(path, stream="T")
    pieces = [live(chunk, h, c)[0] for chunk in (x[:1], x[1:5], x[5:])]
    assert worst_error(np.concatenate(pieces), [y]) < 1e-5


def test_the_rows_of_a_dynamic_batch_are_apart_on_a_gpu():
    report = rnnexport.explain(SAMPLES / "torch_mlir_lstm.mlir", target="cuda", remarks=True)
    assert any("for each row" in each.message for each in report.remarks)


def test_a_state_of_another_batch_is_refused():
    (x, h, c), _ = calls_of("torch_mlir_lstm")[0]
    compiled = rnnexport.compile(SAMPLES / "torch_mlir_lstm.mlir")
    for states in ((h[:, :1], c), (h, c[:, :1])):
        with pytest.raises(rnnexport.InputError, match="size"):
            compiled(x, *states)
