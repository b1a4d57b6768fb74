// Not every browser connects a microphone to a context at another rate, so this converts it.

const ZERO_CROSSINGS = 12;
const PHASES = 128;

// A windowed sinc for each position between two samples.
function filtersFor(taps, cutoff) {
  return Array.from({ length: PHASES + 1 }, (_, phase) => {
    const filter = Float32Array.from({ length: taps }, (_, tap) => {
      const distance = tap + 1 - taps / 2 - phase / PHASES;
      const angle = Math.PI * cutoff * distance;
      return (angle ? Math.sin(angle) / angle : 1) * Math.cos((Math.PI * distance) / taps) ** 2;
    });
    const gain = filter.reduce((sum, weight) => sum + weight);
    return filter.map((weight) => weight / gain);
  });
}

// Gives a function that takes a block of samples, and passes each new one to `emit`.
export function resampler(from, to, emit) {
  if (from === to) return (samples) => samples.forEach(emit);
  const step = from / to;
  const cutoff = 0.92 * Math.min(1, 1 / step);
  const taps = 2 * Math.ceil(ZERO_CROSSINGS / cutoff);
  const filters = filtersFor(taps, cutoff);
  // Each sample is stored twice, so that the latest ones are always in a row.
  const history = new Float32Array(2 * taps);
  let oldest = 0, position = 0;
  return (samples) => {
    for (let i = 0; i < samples.length; i++) {
      history[oldest] = history[oldest + taps] = samples[i];
      oldest = (oldest + 1) % taps;
      for (; position < 1; position += step) {
        const filter = filters[Math.round(position * PHASES)];
        let sum = 0;
        for (let tap = 0; tap < taps; tap++) sum += filter[tap] * history[oldest + tap];
        emit(sum);
      }
      position -= 1;
    }
  };
}
