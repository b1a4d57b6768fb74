// Runs on the audio thread, and posts each frame's probability of speech and its peak.

import { FRAME, RATE } from "./frames.js";
import { resampler } from "./resampler.js";
import { loadSync } from "./vad.js";

const SILENCE = new Float32Array(128);

class Detector extends AudioWorkletProcessor {
  constructor({ processorOptions: { wasm } }) {
    super();
    const call = loadSync(wasm).createStream().prepare();
    const [input] = Object.values(call.inputs);
    const [output] = Object.values(call.outputs);
    let filled = 0, peak = 0;
    this.push = resampler(sampleRate, RATE, (sample) => {
      input.data[filled++] = sample;
      peak = Math.max(peak, Math.abs(sample));
      if (filled < FRAME) return;
      call.run();
      this.port.postMessage({ probability: output.data[0], peak });
      filled = peak = 0;
    });
  }

  process(inputs) {
    // A source that has ended gives no channel at all.
    this.push(inputs[0][0] ?? SILENCE);
    return true;
  }
}

registerProcessor("detector", Detector);
