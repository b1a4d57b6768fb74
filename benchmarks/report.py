"""Writes the benchmark's results as a Markdown table and a plot."""

import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from engines import BUILTIN, ENGINES, FLOAT32, OURS
from matplotlib.figure import Figure


@dataclass(frozen=True)
class Row:
    name: str
    seconds: Mapping[str, float]
    share_of_peak: float | None

    @property
    def rival(self) -> str:
        return min(self.seconds.keys() - {OURS, FLOAT32}, key=self.seconds.__getitem__)

    @property
    def speedup(self) -> float:
        return self.seconds[self.rival] / self.seconds[OURS]

    @property
    def share(self) -> str:
        return "" if self.share_of_peak is None else f"{self.share_of_peak:.0%}"


def _microseconds(seconds: float | None) -> str:
    if seconds is None:
        return "n/a"
    return f"{seconds * 1e6:,.{1 if seconds < 1e-4 else 0}f}"


def table(rows: Sequence[Row]) -> str:
    engines = [name for name in ENGINES if any(name in row.seconds for row in rows)]
    lines = [
        ["Workload", *(f"{name}, µs" for name in engines), "Speed-up", "Share of peak"],
        ["---", *["--:"] * (len(engines) + 2)],
    ]
    for row in rows:
        times = [_microseconds(row.seconds.get(name)) for name in engines]
        lines.append([row.name, *times, f"{row.speedup:.2f}", row.share])
    mean = statistics.geometric_mean(row.speedup for row in rows)
    lines.append(["Geometric mean", *[""] * len(engines), f"**{mean:.2f}**", ""])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def plot(rows: Sequence[Row], title: str, path: Path) -> None:
    rows = [row for row in rows if BUILTIN not in row.seconds]
    figure = Figure(figsize=(9, 1.2 + 0.27 * len(rows)), layout="constrained")
    axes = figure.subplots()
    colours = ["#2b6cb0" if row.speedup >= 1 else "#c05621" for row in rows]
    bars = axes.barh([row.name for row in rows], [row.speedup for row in rows], color=colours)
    labels = [
        f"{row.speedup:.2f} vs {row.rival}" + (f", {row.share} of peak" if row.share else "")
        for row in rows
    ]
    axes.bar_label(bars, labels, padding=4, fontsize=8)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set(title=title, xlabel="the fastest peer's time over rnnexport's")
    axes.margins(x=0.55, y=0.01)
    axes.invert_yaxis()
    axes.tick_params(labelsize=8)
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=100)
