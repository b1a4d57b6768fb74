// Draws the waveform above the probability of speech.

import { FRAME_SECONDS, STARTS_ABOVE } from "./frames.js";

const LEFT = 34, RIGHT = 20, TITLE = 30, AXIS = 26;
const TICKS = [0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 30, 60, 120, 300, 600, 1800, 3600];

// Shows the seconds from `start` to `end`, with a line at `cursor` if there is one.
export function plot(canvas, { frames, speech, start, end, cursor }) {
  const { clientWidth: width, clientHeight: height } = canvas;
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "13px system-ui, sans-serif";
  pen.textBaseline = "middle";

  const style = getComputedStyle(canvas);
  const use = (color) => (pen.fillStyle = pen.strokeStyle = style.getPropertyValue(color));
  const span = width - LEFT - RIGHT;
  const x = (seconds) => LEFT + (span * (seconds - start)) / (end - start);
  const wave = { top: TITLE, height: 0.25 * height };
  const chart = { top: wave.height + 2 * TITLE, height: height - wave.height - 2 * TITLE - AXIS };
  const y = (probability) => chart.top + chart.height * (1 - probability);

  function label(text, left, middle, align) {
    use("--faint");
    pen.textAlign = align;
    pen.fillText(text, left, middle);
  }

  label("Audio", LEFT, wave.top - 12, "left");
  label("Probability of speech", LEFT, chart.top - 12, "left");
  for (const level of [0, STARTS_ABOVE, 1]) {
    label(level, LEFT - 8, y(level), "right");
    use("--rule");
    pen.fillRect(LEFT, Math.round(y(level)), span, 1);
  }
  pen.fillRect(LEFT, Math.round(wave.top + wave.height / 2), span, 1);
  const tick = TICKS.find((seconds) => x(start + seconds) - LEFT >= 60) ?? end;
  for (let count = Math.ceil(start / tick); count * tick <= end; count++) {
    label(`${+(count * tick).toFixed(1)} s`, x(count * tick), y(0) + 17, "center");
    pen.fillRect(Math.round(x(count * tick)), y(0), 1, 5);
  }

  pen.beginPath();
  pen.rect(LEFT, 0, span, height);
  pen.clip();
  use("--speech");
  for (const stretch of speech)
    for (const panel of [wave, chart])
      pen.fillRect(x(stretch.start), panel.top, x(stretch.end) - x(stretch.start), panel.height);

  const first = Math.floor(start / FRAME_SECONDS);
  const shown = frames.slice(first);
  const middleOf = (index) => x((first + index + 0.5) * FRAME_SECONDS);
  const loudest = shown.reduce((most, { peak }) => Math.max(most, peak), 0.05);
  const waveY = (peak) => wave.top + (wave.height / 2) * (1 - peak / loudest);
  use("--wave");
  pen.beginPath();
  shown.forEach(({ peak }, index) => pen.lineTo(middleOf(index), waveY(peak)));
  for (let index = shown.length - 1; index >= 0; index--)
    pen.lineTo(middleOf(index), waveY(-shown[index].peak));
  pen.fill();

  use("--line");
  pen.lineWidth = 1.5;
  pen.lineJoin = "round";
  pen.beginPath();
  shown.forEach(({ probability }, index) => pen.lineTo(middleOf(index), y(probability)));
  pen.stroke();

  use("--text");
  if (cursor) pen.fillRect(x(cursor), wave.top, 1, y(0) - wave.top);
}
