"""Writes the benchmark's results as a Markdown table and a plot."""

import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from engines import BUILTIN, BY_HAND, ENGINES, FLOAT32, OURS
from matplotlib.figure import Figure


@dataclass(frozen=True)
class Row:
    name: str
    seconds: Mapping[str, float]
    flops: int | None

    @property
    def rival(self) -> str:
        return min(self.seconds.keys() - {OURS, FLOAT32}, key=self.seconds.__getitem__)

    @property
    def speedup(self) -> float:
        return self.seconds[self.rival] / self.seconds[OURS]

    def share_of(self, peak: float) -> float | None:
        return None if self.flops is None else self.flops / self.seconds[OURS] / peak


def _share(row: Row, peak: float) -> str:
    return "" if (share := row.share_of(peak)) is None else f"{share:.0%}"


def _microseconds(seconds: float | None) -> str:
    if seconds is None:
        return "n/a"
    return f"{seconds * 1e6:,.{1 if seconds < 1e-4 else 0}f}"


def table(rows: Sequence[Row], peak: float) -> str:
    engines = [name for name in ENGINES if any(name in row.seconds for row in rows)]
    lines = [
        ["Workload", *(f"{name}, µs" for name in engines), "Speed-up", "Share of peak"],
        ["---", *["--:"] * (len(engines) + 2)],
    ]
    for row in rows:
        times = [_microseconds(row.seconds.get(name)) for name in engines]
        lines.append([row.name, *times, f"{row.speedup:.2f}", _share(row, peak)])
    mean = statistics.geometric_mean(row.speedup for row in rows)
    lines.append(["Geometric mean", *[""] * len(engines), f"**{mean:.2f}**", ""])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def plot(rows: Sequence[Row], peak: float, title: str, path: Path) -> None:
    rows = [row for row in rows if not row.seconds.keys() & {BUILTIN, BY_HAND}]
    figure = Figure(figsize=(9, 1.2 + 0.27 * len(rows)), layout="constrained")
    axes = figure.subplots()
    colours = ["#2b6cb0" if row.speedup >= 1 else "#c05621" for row in rows]
    bars = axes.barh([row.name for row in rows], [row.speedup for row in rows], color=colours)
    labels = [
        f"{row.speedup:.2f} vs {row.rival}"
        + (f", {_share(row, peak)} of peak" if row.flops else "")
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


class Results:
    """The rows for one number of threads. Each `peak` is that of one core."""

    def __init__(self, threads: int, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.threads, self._stem = threads, folder / f"threads-{threads}"
        self._suites: dict[str, list[Row]] = {}

    @property
    def rows(self) -> list[Row]:
        return [row for rows in self._suites.values() for row in rows]

    def add(self, suite: str, row: Row, peak: float) -> None:
        """Writes the tables each time, so that a run that is cut short leaves them."""
        self._suites.setdefault(suite, []).append(row)
        self._write_tables(peak)

    def finish(self, peak: float) -> str:
        plot(self.rows, self.threads * peak, self._title(peak), self._stem.with_suffix(".png"))
        return self._write_tables(peak)

    def _title(self, peak: float) -> str:
        total = self.threads * peak / 1e9
        return f"threads = {self.threads}, float32 FMA peak = {total:.0f} GFLOP/s"

    def _write_tables(self, peak: float) -> str:
        tables = (
            f"### {suite}\n{table(rows, self.threads * peak)}"
            for suite, rows in self._suites.items()
        )
        text = "\n\n".join([self._title(peak), *tables]) + "\n"
        self._stem.with_suffix(".md").write_text(text, encoding="utf-8")
        return text
