"""The demo, on a recording that is not in the model's format."""

import re
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile
import soxr
import torch

DEMO = Path(__file__).parents[3] / "examples" / "silero_vad_demo.py"


@pytest.fixture
def demo():
    # The demo turns gradients off.
    with torch.enable_grad():
        yield runpy.run_path(str(DEMO))


def test_speech_is_found_in_a_stereo_recording(demo, tmp_path, monkeypatch, capsys):
    audio = soxr.resample(demo["make_audio"](), demo["RATE"], 44100)
    soundfile.write(tmp_path / "in.wav", np.stack([audio, audio], axis=1), 44100, "PCM_24")
    monkeypatch.setattr(sys, "argv", ["demo", str(tmp_path / "in.wav")])
    demo["main"]()
    segments = re.findall(r"([\d.]+) s to +([\d.]+) s", capsys.readouterr().out)
    np.testing.assert_allclose(np.array(segments, float), [[1, 3], [4, 5], [6, 9]], atol=0.1)


def test_other_files_are_refused(demo, tmp_path):
    for path in (DEMO, tmp_path / "missing.wav"):
        with pytest.raises(SystemExit, match=f"cannot read .*{path.name}"):
            demo["read_audio"](path)
