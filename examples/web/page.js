// Sends a recording or the microphone through the worklet, and shows what comes back.

import { FRAME, FRAME_SECONDS, RATE, speechIn } from "./frames.js";
import { plot } from "./plot.js";

const LIVE_SECONDS = 10;
const [file, open, microphone, player, status, canvas, segments] = [
  "file", "open", "microphone", "player", "status", "plot", "segments",
].map((id) => document.getElementById(id));

let wasm;
let frames = [];
// The length of a recording, or null for the microphone.
let duration = null;
// Set while the microphone is on.
let stopListening = null;
let isDrawPending = false;

function draw() {
  isDrawPending = false;
  const speech = speechIn(frames);
  const end = duration ?? Math.max(frames.length * FRAME_SECONDS, LIVE_SECONDS);
  const start = duration ? 0 : end - LIVE_SECONDS;
  plot(canvas, { frames, speech, start, end, cursor: duration && player.currentTime });
  segments.replaceChildren(...speech.map(({ start, end }) => {
    const item = document.createElement("li");
    item.textContent = `${start.toFixed(2)} to ${end.toFixed(2)} s`;
    return item;
  }));
  if (!player.paused) drawSoon();
}

function drawSoon() {
  if (!isDrawPending) requestAnimationFrame(draw);
  isDrawPending = true;
}

function say(text, hasFailed = false) {
  status.textContent = text;
  status.classList.toggle("failed", hasFailed);
}

// Runs one thing at a time, and shows why it failed if it does.
async function attempt(what, action) {
  open.disabled = microphone.disabled = true;
  try {
    await action();
  } catch (error) {
    say(`Cannot ${what}: ${error.message}`, true);
  }
  open.disabled = microphone.disabled = !wasm;
  draw();
}

function clear() {
  stopListening?.();
  player.pause();
  player.hidden = true;
  URL.revokeObjectURL(player.src);
  frames = [];
  duration = null;
}

async function detectorIn(context) {
  await context.audioWorklet.addModule("worklet.js");
  const mono = { channelCount: 1, channelCountMode: "explicit" };
  const node = new AudioWorkletNode(context, "detector", { ...mono, processorOptions: { wasm } });
  // Its output is silent, but a browser may skip a node that leads nowhere.
  node.connect(context.destination);
  return node;
}

async function analyse(recording) {
  clear();
  say(`Reading ${recording.name}…`);
  // Decoding converts to the context's rate.
  const decoder = new OfflineAudioContext(1, 1, RATE);
  const buffer = await decoder.decodeAudioData(await recording.arrayBuffer());
  const count = Math.ceil(buffer.length / FRAME);
  const context = new OfflineAudioContext(1, count * FRAME, RATE);
  const detector = await detectorIn(context);
  const source = new AudioBufferSourceNode(context, { buffer });
  source.connect(detector);
  source.start();
  const began = performance.now();
  await new Promise((resolve, reject) => {
    detector.port.onmessage = ({ data }) => frames.push(data) === count && resolve();
    detector.onprocessorerror = reject;
    context.startRendering().catch(reject);
  });
  const elapsed = (performance.now() - began) / 1000;
  duration = buffer.duration;
  player.src = URL.createObjectURL(recording);
  player.hidden = false;
  say(`${recording.name}: ${duration.toFixed(1)} s of audio, analysed in ${elapsed.toFixed(2)} s`);
}

async function listen() {
  const media = await navigator.mediaDevices.getUserMedia({ audio: true });
  clear();
  const context = new AudioContext();
  stopListening = () => {
    stopListening = null;
    media.getTracks().forEach((track) => track.stop());
    context.close();
    microphone.setAttribute("aria-pressed", false);
    microphone.textContent = "Use the microphone";
    say("The microphone is off.");
  };
  microphone.setAttribute("aria-pressed", true);
  microphone.textContent = "Stop the microphone";
  const detector = await detectorIn(context);
  const heard = frames;
  detector.port.onmessage = ({ data }) => {
    heard.push(data);
    drawSoon();
  };
  detector.onprocessorerror = ({ message }) => say(`The model failed: ${message}`, true);
  context.createMediaStreamSource(media).connect(detector);
  say(`Listening at ${context.sampleRate / 1000} kHz, resampled to ${RATE / 1000} kHz.`);
}

open.onclick = () => file.click();
file.onchange = () => {
  const [recording] = file.files;
  // Choosing the same file again is then a change too.
  file.value = "";
  if (recording) attempt(`read ${recording.name}`, () => analyse(recording));
};
microphone.onclick = () => attempt("use the microphone", stopListening ?? listen);
player.onplay = player.onseeked = onresize = drawSoon;
matchMedia("(prefers-color-scheme: dark)").onchange = drawSoon;

attempt("load the model", async () => {
  const response = await fetch("vad.wasm");
  if (!response.ok) throw new Error(response.statusText);
  wasm = await response.arrayBuffer();
  say(`The model is ready: ${(wasm.byteLength / 1e6).toFixed(2)} MB, weights included.`);
});
