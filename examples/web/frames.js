// The model gives one probability for each frame of audio.

export const RATE = 16000;
export const FRAME = 512;
export const FRAME_SECONDS = FRAME / RATE;
export const STARTS_ABOVE = 0.5;
const ENDS_BELOW = 0.35;
const PAUSE_FRAMES = 6;

// The start and end of each stretch of speech, in seconds.
export function speechIn(frames) {
  const stretches = [];
  let current = null, last = 0;
  frames.forEach(({ probability }, index) => {
    if (!current && probability > STARTS_ABOVE)
      stretches.push((current = { start: index * FRAME_SECONDS }));
    if (current && probability >= ENDS_BELOW) {
      last = index;
      current.end = (index + 1) * FRAME_SECONDS;
    } else if (index - last >= PAUSE_FRAMES) {
      current = null;
    }
  });
  return stretches;
}
