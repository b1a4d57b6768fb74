"""The programs in examples/, built and run as their own first lines say."""

import re
import runpy
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile
import torch

from rnnexport._cli import main

EXAMPLES = Path(__file__).parents[3] / "examples"
RATE, CHUNK = 16000, 512
STRICT = ["-std=c99", "-Wall", "-Wextra", "-Werror", "-pedantic"]


def run(*command, cwd):
    return subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=300)


def commands_of(program, folder):
    """Those that make the library and the program, whose sources then lie in the folder."""
    for name in (program, "wav.h", "denoiser.py"):
        (folder / name).symlink_to(EXAMPLES / name)
    lines = re.findall(r"\*   ((?:rnnexport|python|cc) .*)", (folder / program).read_text())
    return map(shlex.split, lines)


@pytest.fixture(scope="module")
def demo():
    return runpy.run_path(str(EXAMPLES / "silero_vad_demo.py"))


@pytest.fixture(scope="module")
def folder(tmp_path_factory, demo):
    """Holds vad.so and the C program."""
    folder = tmp_path_factory.mktemp("vad")
    (folder / "silero_vad.jit").symlink_to(demo["model_file"]())
    compile_line, build_line = commands_of("stream_wav.c", folder)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        assert main(compile_line[1:]) == 0
    subprocess.run([*build_line, *STRICT], cwd=folder, check=True)
    return folder


@pytest.fixture(scope="module")
def recordings(folder, demo):
    """PyTorch's probabilities for each of some files in the folder."""
    audio, reference = demo["make_audio"](), torch.jit.load(demo["model_file"]())
    stereo = np.stack([audio[8000:36000], 0.5 * audio[8000:36000]], axis=1)
    probabilities = {}
    for name, samples, container in [
        ("mono é.wav", audio[:24100], "WAV"),
        ("stereo.wav", stereo, "WAVEX"),
        ("silence.wav", audio[:3000], "WAV"),
    ]:
        with soundfile.SoundFile(folder / name, "w", RATE, samples.ndim, format=container) as file:
            file.title = "a chunk to skip"
            file.write(samples)
        mono = soundfile.read(folder / name, dtype="float32", always_2d=True)[0].mean(axis=1)
        chunks = torch.tensor(np.pad(mono, (0, -len(mono) % CHUNK))).reshape(-1, 1, CHUNK)
        reference.reset_states()
        with torch.no_grad(), torch.jit.optimized_execution(False):
            probabilities[name] = demo["stream"](reference, chunks)
    return probabilities


def test_the_c_program_agrees_with_pytorch(folder, recordings):
    for name, expected in recordings.items():
        printed = np.loadtxt(run("./stream_wav", name, cwd=folder).stdout.splitlines())
        np.testing.assert_allclose(printed[:, 1], expected, atol=1e-4)


def test_the_c_program_refuses_other_files(folder):
    soundfile.write(folder / "fast.wav", np.zeros(100), 44100)
    (folder / "short.wav").write_bytes((folder / "fast.wav").read_bytes()[:24])
    for name, cause in [
        ("fast.wav", "16000 Hz"),
        ("short.wav", "cut short"),
        ("vad.h", "not a WAV"),
        ("missing.wav", "No such file"),
    ]:
        result = run("./stream_wav", name, cwd=folder)
        assert (result.returncode, result.stdout) == (1, "")
        assert cause in result.stderr


def test_dask_workers_score_from_a_pickle(folder, recordings):
    script = EXAMPLES / "score_on_dask.py"
    result = run(sys.executable, script, "vad.so", *recordings, "missing.wav", cwd=folder)
    expected = [f"{(scores > 0.5).mean():.3f} {name}" for name, scores in recordings.items()]
    assert result.stdout.splitlines() == expected, result.stderr
    assert len({line.split()[0] for line in expected}) == len(expected)
    assert result.returncode == 1
    assert "missing.wav: " in result.stderr


def test_the_custom_cell(capsys):
    runpy.run_path(str(EXAMPLES / "custom_cell.py"))["main"]()
    assert capsys.readouterr().out.count("the same as PyTorch") == 3


def test_the_decoder_stops_at_the_end_token_or_the_limit(capsys):
    runpy.run_path(str(EXAMPLES / "greedy_decoder.py"))["main"]()
    results = [line.partition("->")[2] for line in capsys.readouterr().out.splitlines()]
    assert any(result.endswith(" 0]") for result in results)
    assert any(result.count(",") == 19 for result in results)


def test_the_denoiser_goes_from_wav_to_wav(tmp_path):
    compile_line, build_line = commands_of("denoise_wav.c", tmp_path)
    subprocess.run([sys.executable, *compile_line[1:]], cwd=tmp_path, check=True)
    subprocess.run([*build_line, *STRICT], cwd=tmp_path, check=True)
    time = np.arange(40_001) / RATE
    tone = 0.3 * np.sin(2 * np.pi * 440 * time) * (time % 1 > 0.5)
    noise = np.random.default_rng(0).normal(0, 0.05, len(time))
    soundfile.write(tmp_path / "noisy.wav", tone + noise, RATE)
    assert run("./denoise_wav", "noisy.wav", "clean.wav", cwd=tmp_path).returncode == 0

    noisy, (clean, rate) = (
        soundfile.read(tmp_path / "noisy.wav")[0],
        soundfile.read(tmp_path / "clean.wav"),
    )
    model = runpy.run_path(str(EXAMPLES / "denoiser.py"))["Denoiser"]()
    np.testing.assert_allclose(clean, model(torch.tensor(noisy, dtype=torch.float32)), atol=1e-4)
    assert rate == RATE and np.std(clean - tone) < 0.3 * np.std(noise)
    for source, target, cause in [
        ("wav.h", "out.wav", "not a WAV"),
        ("noisy.wav", ".", "directory"),
    ]:
        result = run("./denoise_wav", source, target, cwd=tmp_path)
        assert result.returncode == 1 and cause in result.stderr


def test_the_character_model_samples_its_words(capsys):
    example = runpy.run_path(str(EXAMPLES / "character_model.py"))
    example["main"]()
    texts = [line.partition(": ")[2] for line in capsys.readouterr().out.splitlines()]
    assert texts[0] == texts[3] and len(set(texts)) == 3
    words = [word for text in texts for word in text.split()[:-1]]
    assert np.mean([word in example["TEXT"].split() for word in words]) > 0.9


def test_the_live_denoiser_equals_the_offline_one_and_removes_noise(capsys):
    runpy.run_path(str(EXAMPLES / "live_denoiser.py"))["main"]()
    printed = capsys.readouterr().out
    before, after = map(float, re.findall(r"([\d.]+) dB", printed))
    assert "at most 383 more" in printed and "the same as the offline result" in printed
    assert after > before + 8
