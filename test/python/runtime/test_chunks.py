"""What the runtime does for a program that takes chunks, whichever pass wrote that."""

import copy
import pickle
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

import rnnexport
from rnnexport._compiler import compile_mlir

TEXT = (Path(__file__).parent / "models" / "pairs.mlir").read_text()
X = np.random.default_rng(0).standard_normal(13, np.float32)
SUMS = np.append(X[:-1:2] + X[1::2], X[-1])
ANY, FRAME, FLUSH = range(3)


@pytest.fixture
def pairs(once_per_target):
    return once_per_target(lambda: compile_mlir(TEXT, {})).clone()


def feed(model, lengths, x=X):
    """The joined outputs, and the entry that each call took."""
    pieces = [*map(model, np.split(x, np.cumsum(lengths)[:-1])), model.flush()]
    return np.concatenate([y for y, _ in pieces]), [int(entry) for _, entry in pieces]


def test_only_a_whole_frame_of_a_settled_stream_takes_the_fast_entry(pairs):
    for _ in range(2):
        y, entries = feed(pairs, [2, 2, 2, 0, 1, 2, 1, 2, 1])
        np.testing.assert_array_equal(y, SUMS)
        assert entries == [ANY, ANY, FRAME, ANY, ANY, ANY, ANY, FRAME, ANY, FLUSH]


def test_the_choice_follows_the_state(pairs):
    pairs(X[:5])
    odd = pairs.state_dict()
    pairs(X[5:6])
    even = pairs.state_dict()
    assert pairs(X[6:8])[1] == pairs.clone()(X[8:10])[1] == FRAME
    for state, entry in [(odd, ANY), (even, FRAME)]:
        pairs.load_state_dict(state)
        assert pairs(X[:2])[1] == entry
    pairs.reset()
    assert pairs(X[:2])[1] == ANY


def test_a_wrong_frame_is_explained_in_the_streams_own_terms(pairs):
    pairs(X[:4])
    with pytest.raises(rnnexport.InputError, match=r"input 'x' has rank 2, .* shape \[\?\]"):
        pairs(np.zeros((2, 1), np.float32))


@pytest.mark.parametrize("position", [-1, 2**62])
def test_an_impossible_position_is_refused(pairs, position):
    state = pairs.state_dict() | {"rnnexport.stream.position": np.array(position)}
    with pytest.raises(rnnexport.InputError, match=f"is {position}, which is no count of steps"):
        pairs.load_state_dict(state)
    np.testing.assert_array_equal(feed(pairs, [13])[0], SUMS)


def test_copies_go_on_in_the_middle_of_a_recording(pairs, tmp_path):
    first, _ = pairs(torch.from_numpy(X[:7]))
    pairs.save(tmp_path / "pairs.so")
    loaded = rnnexport.load(tmp_path / "pairs.so")
    loaded.load_state_dict({name: torch.tensor(x) for name, x in pairs.state_dict().items()})
    for each in (pairs.clone(), copy.deepcopy(pairs), pickle.loads(pickle.dumps(pairs)), loaded):
        assert (each.lookahead, each.signature.stream.frame) == (1, 2)
        rest = each.clone().flush()[0]
        assert torch.cat([first, rest]).tolist() == [*SUMS[:3], X[6]]
        np.testing.assert_array_equal(feed(each, [1, 2, 3], X[7:])[0], SUMS[3:])
        assert isinstance(each.flush()[0], np.ndarray)


def test_a_pickle_flushes_torch_tensors_in_a_new_process(compile_model):
    (model := compile_model("pairs"))(torch.ones(3))
    code = "import pickle, sys, torch; print(pickle.load(sys.stdin.buffer).flush()[0])"
    printed = subprocess.check_output([sys.executable, "-c", code], input=pickle.dumps(model))
    assert printed == b"tensor([1.])\n"


def test_users_see_the_flush_and_not_the_entry_for_one_frame(pairs, tmp_path):
    assert list(pairs.methods) == ["forward", "flush"]
    assert "streamed along T with 1 step of lookahead" in repr(pairs)
    pairs.save(tmp_path / "m.so")
    symbols = subprocess.check_output(["nm", "-Dj", "--defined-only", tmp_path / "m.so"], text=True)
    assert {"m_flush", "m_flush_shapes"} <= set(symbols.split())
    assert not re.search("m_frame_|m_forward|m_flush_run", symbols + (tmp_path / "m.h").read_text())


def test_a_model_that_is_no_stream(count_up):
    assert count_up.lookahead is None
    with pytest.raises(rnnexport.InputError, match="no stream"):
        count_up.flush()


def test_a_method_may_be_called_flush_where_there_is_no_stream():
    text = """func.func @flush(%x: tensor<f32>) -> tensor<f32> { return %x : tensor<f32> }"""
    assert compile_mlir(text, {}).flush(np.float32(2)) == 2


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("flush = @flush", "flush = @missing", "@missing"),
        ("one_frame = @frame", "one_frame = @flush", "must be an entry of its own"),
        ("@flush()", "@flush(%x: tensor<f32>)", "no inputs"),
        ("@frame(%x: tensor<2xf32>)", "@frame(%x: tensor<2xf32>, %z: tensor<f32>)", "own inputs"),
        ("steps = 2,", "steps = 0,", "cannot have that time axis on 'x'"),
    ],
)
def test_a_description_that_does_not_fit_is_refused(old, new, message):
    with pytest.raises(rnnexport.CompileError, match=message):
        compile_mlir(TEXT.replace(old, new), {})
