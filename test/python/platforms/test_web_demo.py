"""The demo page in Chromium, which runs Silero VAD inside an AudioWorklet."""

import json
import re
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile
import soxr
import torch
from browser import chromium

EXAMPLES = Path(__file__).parents[3] / "examples"
DEMO = runpy.run_path(str(EXAMPLES / "silero_vad_demo.py"))
RATE, CHUNK = DEMO["RATE"], DEMO["CHUNK"]
IS_IDLE = "!document.getElementById('open').disabled"
STATUS = "document.getElementById('status').textContent"
SEGMENTS = "[...document.querySelectorAll('#segments li')].map((item) => item.textContent)"
THROUGH_THE_WORKLET = """(async (samples, sampleRate, count) => {
  const context = new OfflineAudioContext(1, samples.length, sampleRate);
  await context.audioWorklet.addModule("worklet.js");
  const wasm = await (await fetch("vad.wasm")).arrayBuffer();
  const detector = new AudioWorkletNode(context, "detector", { processorOptions: { wasm } });
  const buffer = context.createBuffer(1, samples.length, sampleRate);
  buffer.copyToChannel(Float32Array.from(samples), 0);
  const source = new AudioBufferSourceNode(context, { buffer });
  source.connect(detector).connect(context.destination);
  source.start();
  const found = [];
  return new Promise((resolve, reject) => {
    detector.port.onmessage = ({ data }) => found.push(data) === count && resolve(found);
    detector.onprocessorerror = ({ message }) => reject(new Error(message));
    context.startRendering();
  });
})"""


@pytest.fixture(scope="module")
def audio():
    """Speech from 1 to 3 seconds, 4 to 5 and 6 to 9."""
    samples = DEMO["make_audio"]()
    return samples[: len(samples) // CHUNK * CHUNK]


@pytest.fixture(scope="module")
def expected(audio):
    with torch.no_grad():
        chunks = torch.from_numpy(audio).reshape(-1, 1, CHUNK)
        return DEMO["stream"](torch.jit.load(DEMO["model_file"]()), chunks)


@pytest.fixture(scope="module")
def page(audio, tmp_path_factory):
    heard = tmp_path_factory.mktemp("microphone") / "heard.wav"
    soundfile.write(heard, soxr.resample(audio[RATE // 2 :], RATE, 48000), 48000, "PCM_16")
    flags = ["--use-fake-ui-for-media-stream", "--use-fake-device-for-media-stream"]
    command = [sys.executable, EXAMPLES / "web/serve.py", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = re.search(r"http://127.0.0.1:\d+/", server.stdout.readline())[0]
            with chromium(*flags, f"--use-file-for-fake-audio-capture={heard}") as page:
                page.open(url)
                page.wait_for(IS_IDLE)
                yield page
        finally:
            server.terminate()


def segments_on(page):
    return [
        [float(each) for each in re.findall(r"[\d.]+", text)] for text in page.evaluate(SEGMENTS)
    ]


def through_the_worklet(page, samples, rate, count):
    arguments = f"{json.dumps(samples.tolist())}, {rate}, {count}"
    return page.evaluate(f"{THROUGH_THE_WORKLET}({arguments})")


def test_the_worklet_gives_the_source_s_probabilities(page, audio, expected):
    frames = through_the_worklet(page, audio, RATE, len(expected))
    np.testing.assert_allclose([frame["probability"] for frame in frames], expected, atol=1e-4)


@pytest.mark.parametrize("rate", [8000, 44100, 48000])
def test_the_worklet_resamples_without_aliases(page, rate):
    def peak_of(hertz):
        tone = np.sin(2 * np.pi * hertz * np.arange(rate // 4) / rate)
        return through_the_worklet(page, tone, rate, 7)[-1]["peak"]

    assert peak_of(2345) == pytest.approx(1, abs=0.01)
    assert rate < RATE or peak_of(10000) < 0.01


def test_speech_is_found_in_a_stereo_file(page, audio, tmp_path):
    loud = soxr.resample(audio, RATE, 44100)
    soundfile.write(tmp_path / "in.wav", np.stack([0 * loud, 2 * loud], axis=1), 44100, "PCM_24")
    page.choose_file("#file", tmp_path / "in.wav")
    page.wait_for(f"{IS_IDLE} && {STATUS}.includes('in.wav')")
    assert "10.0 s of audio" in page.evaluate(STATUS)
    np.testing.assert_allclose(segments_on(page), [[1, 3], [4, 5], [6, 9]], atol=0.1)


def test_another_file_is_refused(page):
    page.choose_file("#file", EXAMPLES / "web/serve.py")
    page.wait_for(f"{IS_IDLE} && {STATUS}.includes('serve.py')")
    assert page.evaluate(STATUS).startswith("Cannot read serve.py") and not segments_on(page)


def test_speech_is_found_from_the_microphone(page):
    press = "document.getElementById('microphone').click()"
    page.evaluate(press)
    page.wait_for(IS_IDLE)
    assert page.evaluate(STATUS).startswith("Listening")
    page.wait_for(f"{SEGMENTS}.length")
    page.evaluate(press)
    assert page.evaluate(STATUS) == "The microphone is off."
