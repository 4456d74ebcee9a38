"""One look for every figure, fit for a journal, and the marks that several of them draw."""

import re
import textwrap
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import product
from math import ceil
from pathlib import Path
from typing import Any

import matplotlib.style
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter

from emeraldlab.core.paths import TEMPLATES
from emeraldlab.report.statistics import one_sample

MARKERS = "os^Dv<>"
FEW_PEOPLE = 3
LETTERS_PER_INCH = 18
# Inches: the usual 89 mm column and 183 mm page of a journal.
COLUMN_WIDTH = 3.5
PAGE_WIDTH = 7.2
FORMATS = ("svg", "pdf")

# Okabe–Ito, without the yellow that vanishes on white.
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
INK = "#222222"
GREY = "#767676"

_STYLE: Any = ["default", TEMPLATES / "report" / "figures.mplstyle"]
# Without a date, the same data give the same bytes.
_METADATA = {"svg": {"Date": None, "Creator": None}, "pdf": {"CreationDate": None}}


@contextmanager
def drawing(
    stem: Path, panels: int = 1, across: int = 3, height: float = 2.4, **subplots: Any
) -> Iterator[tuple[Figure, list[Axes]]]:
    """Yields a figure of so many `panels`, in even rows of at most `across`, saved as `stem`.

    `height` is that of a row, in inches. Unless a `width` is given, several panels fill the page.
    """
    rows = ceil(panels / across)
    size = subplots.pop("width", PAGE_WIDTH if panels > 1 else COLUMN_WIDTH), height * rows
    with matplotlib.style.context(_STYLE), warnings.catch_warnings():
        # The SVG keeps text as text, so a viewer draws scripts that the fonts here lack.
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        figure = Figure(figsize=size, layout="constrained")
        axes = list(figure.subplots(rows, ceil(panels / rows), squeeze=False, **subplots).flat)
        for spare in axes[panels:]:
            spare.remove()
        yield figure, axes[:panels]
        stem.parent.mkdir(parents=True, exist_ok=True)
        # With a layout engine, each format would be drawn once more, just to be measured.
        ConstrainedLayoutEngine().execute(figure)
        figure.set_layout_engine(None)
        for ending in FORMATS:
            figure.savefig(f"{stem}.{ending}", metadata=_METADATA.get(ending))


def is_leftmost(axis: Axes) -> bool:
    return axis.get_subplotspec().is_first_col()  # type: ignore[union-attr]


def colour(index: int) -> str:
    return PALETTE[index % len(PALETTE)]


def label(text: str, width: int = 30) -> str:
    """A user's text, wrapped to at most three lines and without characters that XML forbids."""
    printable = "".join(letter if letter.isprintable() else " " for letter in text)
    wrapped = textwrap.TextWrapper(width, max_lines=3, placeholder="…").fill
    if len(printable) <= width or " " in printable:
        return wrapped(printable)
    # A long name of a model or a parameter breaks between its parts.
    return wrapped(re.sub(r"([+\[])", r" \1", printable)).replace(" ", "")


def log_scale(panel: Axes, which: str = "y") -> None:
    """Makes the x axis, the y axis or both ("xy") logarithmic. Call it after plotting."""
    for name in which:
        panel.set(**{f"{name}scale": "log"})
        axis = panel.xaxis if name == "x" else panel.yaxis
        low, high = sorted(axis.get_view_interval())
        if high / low < 8:
            axis.set_major_locator(MaxNLocator(4))
        elif high / low < 300:
            axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high / low < 20 else (1, 3)))
        # The default labels are formulas, which this style does not parse.
        axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        axis.set_minor_formatter(NullFormatter())


def reference_line(axis: Axes, level: float, shade: str = GREY) -> None:
    if np.isfinite(level):
        axis.axhline(level, color=shade, linestyle=(0, (4, 3)), linewidth=0.7, zorder=1)


def draw_band(axis: Axes, points: pd.DataFrame, x: str, y: str, shade: str, **look: Any) -> None:
    """A line through `points`, over the band from their `ci_low` to their `ci_high`."""
    ends = points["ci_low"], points["ci_high"]
    axis.fill_between(points[x], *ends, color=shade, alpha=0.15, linewidth=0)
    axis.plot(points[x], points[y], color=shade, **look)


def draw_shares(axis: Axes, shares: pd.DataFrame, **column_labels: Any) -> None:
    """A table of shares as shaded cells, under its own names for rows and columns."""
    axis.pcolormesh(shares, cmap="Blues", vmin=0, vmax=1, edgecolors="white", linewidth=1)
    for (row, column), share in np.ndenumerate(shares.to_numpy()):
        ink = "white" if share > 0.62 else INK
        axis.text(column + 0.5, row + 0.53, f"{share:.2f}", ha="center", va="center", color=ink)
    axis.set_yticks(np.arange(len(shares)) + 0.5, map(label, shares.index))
    axis.set_xticks(np.arange(shares.shape[1]) + 0.5, map(label, shares.columns), **column_labels)
    axis.set_ylim(len(shares), 0)
    axis.spines[:].set_visible(False)
    axis.tick_params(length=0)


def legend_below(figure: Figure, axes: Sequence[Axes]) -> None:
    """One legend for the lines of all panels that have a label."""
    lines = {str(line.get_label()): line for axis in axes for line in axis.lines}
    lines = {name: lines[name] for name in lines if not re.fullmatch(r"_child\d+|_nolegend_", name)}
    widest = max(len(part) for name in lines for part in name.split("\n"))
    fitting = max(1, int(figure.get_figwidth() * LETTERS_PER_INCH / (widest + 8)))
    across = min(len(lines), fitting)
    figure.legend(lines.values(), lines, loc="outside lower center", ncols=across)
    figure.set_figheight(figure.get_figheight() + 0.17 * ((len(lines) - 1) // across))


def dots_legend(figure: Figure, axis: Axes, names: Sequence[str]) -> None:
    """Names the colours and markers of groups, if they are several and each has its own."""
    if 1 < len(names) <= len(PALETTE):
        for index, name in enumerate(names):
            axis.plot([], MARKERS[index], color=colour(index), label=label(name))
        legend_below(figure, [axis])


def levels_of(people: pd.DataFrame | pd.Series) -> list[Any]:
    """Those that follow group and participant in the index, in order. Without any, just None."""
    return list(people.index.unique(-1).sort_values()) if people.index.nlevels > 2 else [None]


def draw_dots(axis: Axes, people: pd.Series, agents: pd.Series, logarithmic: bool) -> None:
    """Values by group, participant and perhaps level: a place per level, and a colour per group.

    Groups that outnumber the colours get a place each or, where there are levels, are pooled.
    """
    groups, levels = list(people.index.unique("group")), levels_of(people)
    has_levels = levels != [None]
    if has_levels and len(groups) > len(PALETTE):
        groups = [None]
    width = 0.85 / len(groups) if has_levels else 1
    for (centre, level), (index, group) in product(enumerate(levels), enumerate(groups)):
        place = centre + (index - (len(groups) - 1) / 2) * width if has_levels else index
        _draw_people(axis, place, cell_of(people, group, level), index, width, logarithmic)
        if len(agents):
            mean = cell_of(agents, group, level).mean()
            axis.plot(place + 0.36 * width, mean, "D", color=INK, fillstyle="none", markersize=4)
    names = levels if has_levels else groups
    axis.set(xlim=(-0.6, len(names) - 0.4), xticks=[])
    if has_levels:
        axis.set_xlabel(label(str(people.index.names[-1])))
    if has_levels or len(groups) > len(PALETTE):
        name_ticks(axis, list(map(str, names)))
    if logarithmic:
        log_scale(axis)


def cell_of(values: pd.Series, group: Any, level: Any = None) -> pd.Series:
    """The `values` of one `group` at one `level`. None takes them all."""
    for position, key in ((0, group), (-1, level)):
        values = values if key is None else values[values.index.get_level_values(position) == key]
    return values.dropna()


def _draw_people(
    axis: Axes, place: float, values: pd.Series, index: int, width: float, logarithmic: bool
) -> None:
    """A dot for each person, and beside them the mean with its interval."""
    # Steps of the golden ratio spread the dots evenly, and alike on every run.
    offsets = (np.arange(len(values)) * 0.618034 + 0.5) % 1
    axis.scatter(
        place + width * (0.3 * offsets - 0.26),
        values,
        s=10 if len(values) < 100 else 4,
        color=colour(index),
        marker=MARKERS[index % len(MARKERS)],
        alpha=0.65,
        linewidths=0,
    )
    mean = one_sample(np.log(values) if logarithmic else values)
    ends = np.array([mean.low, mean.value, mean.high])
    low, middle, high = np.exp(ends) if logarithmic else ends
    beside = place + 0.17 * width
    axis.plot(beside, middle, "o", color=INK, markersize=3.2)
    # Two people's interval would stretch the axis until it showed nothing else.
    line = Line2D([beside, beside], [low, high], color=INK)
    (axis.add_line if len(values) > FEW_PEOPLE else axis.add_artist)(line)


def name_ticks(axis: Axes, names: Sequence[str]) -> None:
    """Names the positions 0, 1, … of the x axis, upright where they would collide."""
    figure = axis.figure.figure
    inches = figure.get_figwidth() * axis.get_position().width
    room = max(int(inches * LETTERS_PER_INCH / len(names)), 1)
    words = [word for name in names for word in re.split("[ -]", name)]
    if max(map(len, words)) <= room and max(map(len, names)) <= 2.5 * room:
        axis.set_xticks(range(len(names)), [label(name, room) for name in names])
        return
    width = 30 if room > 5 else 70
    axis.set_xticks(range(len(names)), [label(name, width) for name in names], rotation=90)
    length = min(max(map(len, names)), width) / LETTERS_PER_INCH
    figure.set_figheight(figure.get_figheight() + length)
