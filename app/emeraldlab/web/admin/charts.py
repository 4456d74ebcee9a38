"""The geometry of the plots, in per cent of the frame, so that text keeps its size on a phone."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from math import ceil, floor, log10

from emeraldlab.core.columns import FORCED
from emeraldlab.lab.researcher.export.files import PlayedPart
from emeraldlab.lab.researcher.overview import Curves
from emeraldlab.web.admin.formats import figure


@dataclass(frozen=True)
class Axis:
    start: float
    end: float
    labels: dict[float, str]

    def at(self, value: float) -> float:
        return round(100 * (value - self.start) / (self.end - self.start), 2)

    @property
    def ticks(self) -> list[tuple[float, str]]:
        return [(self.at(value), label) for value, label in self.labels.items()]


@dataclass(frozen=True)
class Frame:
    x: Axis
    y: Axis
    """It starts at the top, as SVG does."""

    def line(self, points: Iterable[tuple[float, float]]) -> str:
        places = [f"{self.x.at(x)},{self.y.at(y)}" for x, y in points]
        # A lone point is drawn as a line to itself, which shows as a dot.
        return " ".join(places * 2 if len(places) == 1 else places)


class CurvePlots:
    """One panel for each group, on common axes. `measure` is a field of Point."""

    def __init__(self, curves: Curves, measure: str) -> None:
        pooled, *lines = (
            [(point.trial, getattr(point, measure)) for point in points]
            for points in (curves.pooled, *curves.by_group.values())
        )
        shares = Axis(1, 0, {share: f"{share:.0%}" for share in (0, 0.25, 0.5, 0.75, 1)})
        y = shares if measure == "best" else _value_axis(y for line in lines for _, y in line)
        self.frame = Frame(_trial_axis(1, curves.trials), y)
        self.pooled = self.frame.line(pooled)
        self.panels = [
            (group, line, _describe(line, measure))
            for group, line in zip(curves.by_group, lines, strict=True)
        ]


class Mark:
    def __init__(self, row: dict[str, str], may_force: bool) -> None:
        self.trial, missed = int(row["trial"]), not row["reward"]
        self.choice = None if missed else int(row["choice"])
        self.reward = None if missed else float(row["reward"])
        forced = may_force and row[FORCED.name] == "1"
        kind = "forced" if forced else "best" if row["best"] == "1" else "other"
        self.kind = "missed" if missed else kind


class PartPlots:
    def __init__(self, played: PlayedPart) -> None:
        self.played, part, count = played, played.part, played.options
        self.marks = [Mark(row, FORCED in part.columns) for row in played.rows]
        trials = _trial_axis(played.game_starts[0], played.last_trial)
        options = Axis(0.5, count + 0.5, {n: str(n) for n in range(1, count + 1, ceil(count / 5))})
        self.choices = Frame(trials, options)
        self.rewards = Frame(trials, _value_axis([0, *(mark.reward or 0 for mark in self.marks)]))
        chosen = [c.name for c in part.columns if re.fullmatch(r"choice(\d*|_name)", c.name)]
        self.columns = [
            *(("game", "game_trial") if part.rounds > 1 else ()),
            *(*part.within, *dict.fromkeys(["choice", *chosen]), "reward", "rt_ms"),
            *(f"probe_{probe.id}" for probe in part.probe),
            "input",
        ]
        """Those worth a place in its table."""


def _describe(line: list[tuple[float, float]], measure: str) -> str:
    if not line:
        return "no trials yet"
    first, last = (f"{y:.0%}" if measure == "best" else figure(y) for _, y in (line[0], line[-1]))
    return f"{first} at first, {last} at last"


def _trial_axis(first: int, last: int) -> Axis:
    step = max(int(_round_step(last - first + 1)), 1)
    round_ones = (n for n in range(0, last + 1, step) if n >= first + step / 3)
    return Axis(first - 0.5, last + 0.5, {n: str(n) for n in (first, *round_ones)})


def _value_axis(values: Iterable[float]) -> Axis:
    ordered = sorted(values) or [0]
    low, high = ordered[0], ordered[-1]
    step = _round_step(high - low or 1)
    bottom = floor(low / step)
    top = max(ceil(high / step), bottom + 1)
    labels = {n * step: f"{n * step:g}" for n in range(bottom, top + 1)}
    return Axis(top * step, bottom * step, labels)


def _round_step(span: float) -> float:
    """1, 2 or 5 times a power of ten, giving at most five steps."""
    power: float = 10.0 ** floor(log10(span / 5))
    return next(size * power for size in (1, 2, 5, 10) if span / (size * power) <= 5.000001)
