"""Collects a report's sections, saving each figure and table as it comes, and writes the page."""

import re
from base64 import b64encode
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, Literal

import pandas as pd
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from pandas.api.types import is_integer_dtype, is_numeric_dtype

from emeraldlab import __version__
from emeraldlab.core.formatting import MISSING, interval, number
from emeraldlab.core.paths import TEMPLATES
from emeraldlab.data.result_tables import write_table
from emeraldlab.report import statistics as show
from emeraldlab.report.figures import GREY, PAGE_WIDTH, drawing

Rows = pd.DataFrame | Sequence[Mapping[str, Any]]
TextKind = Literal["text", "note", "heading", "prose", "pay", "reference"]
MAX_ROWS_SHOWN = 300
MAX_ROWS_UNFOLDED = 20

HEADINGS = {
    "n": "N",
    "sd": "SD",
    "ci_low": "95% CI",
    "df1": "df₁",
    "df2": "df₂",
    "p_holm": "p (Holm)",
    "log10_bf10": "BF₁₀",
    "curve_r": "Curve’s r",
    "curve_p": "Its p",
    "p_against_chance": "p against chance",
    "r_with_trial": "r with trial",
    "p_of_r": "Its p",
    "cronbachs_alpha": "Cronbach’s α",
    "spearman": "Spearman’s ρ",
    "bic": "BIC",
    "bic_difference": "ΔBIC",
    "ibic": "iBIC",
    "ibic_difference": "ΔiBIC",
    "ess": "Bulk ESS",
    "ess_tail": "Tail ESS",
    "r_hat": "R-hat",
    "pseudo_r2": "Pseudo-R²",
    "pseudo_r2_se": "SE",
    "pseudo_r2_floored": "Floored pseudo-R²",
    "pseudo_r2_floored_se": "SE",
} | {symbol: symbol for symbol in ("t", "df", "p", "d", "r", "ucb", "poi", "exi", "pmu")}

_FORMATS: dict[str, Callable[[Any], str]] = {
    **dict.fromkeys(("p", "p_holm", "curve_p", "p_against_chance", "p_of_r"), show.p_value),
    **dict.fromkeys(("df", "df1", "df2"), show.degrees),
    "t": lambda t: f"{t:.2f}".replace("-", "−") if 100 <= abs(t) < 1e6 else number(t),
    "log10_bf10": show.bayes_factor,
    **dict.fromkeys(("at_a_bound", "ess", "ess_tail", "rank", "best_for"), "{:.0f}".format),
    **dict.fromkeys(("r_hat", "frequency", "protected_exceedance"), "{:.3f}".format),
}


Column = tuple[str, bool, list[str]]
"""Its heading, whether it holds numbers, and the cells that are shown."""


@dataclass(frozen=True)
class Block:
    """A paragraph, a figure or a table. The last two have `text` as their caption."""

    kind: TextKind | Literal["figure", "table"]
    text: str
    name: str = ""
    number: int = 0
    title: str = ""
    encoded: str = ""
    wide: bool = False
    columns: Sequence[Column] = ()
    rows: int = 0
    folded: bool = False


def _columns(frame: pd.DataFrame, credible: bool) -> Iterator[Column]:
    headings = HEADINGS | ({"ci_low": "95% credible interval"} if credible else {})
    # Naming the only group on every row would add nothing.
    only_group = "group" in frame and frame["group"].nunique() == 1
    labelled = sum(not is_numeric_dtype(kind) for kind in frame.dtypes) > 1
    shown = frame.head(MAX_ROWS_SHOWN)
    for name in frame.columns.drop(["ci_high", *["group"] * (only_group and labelled)], "ignore"):
        is_number = is_numeric_dtype(column := shown[name])
        write = _FORMATS.get(name, number if is_number and not is_integer_dtype(column) else str)
        cells = [MISSING if pd.isna(value) else write(value) for value in column]
        cells = list(map(interval, column, shown["ci_high"])) if name == "ci_low" else cells
        # A name with spaces is already in words.
        words = name if " " in name else name.replace("_", " ").capitalize()
        yield headings.get(name, words), is_number, cells


@dataclass
class Section:
    anchor: str
    title: str
    apart: bool
    part: str
    blocks: list[Block] = field(default_factory=list)


class Page:
    def __init__(
        self, folder: Path, title: str, subtitle: str, stamp: str, parts: Sequence[str]
    ) -> None:
        """`stamp` is printed on every figure, so that it stays with a figure that travels."""
        self.folder = folder
        self.title = title
        self.subtitle = subtitle
        self.stamp = stamp
        self.part = ""
        """In a report of several parts, the one that whatever is added now belongs to."""

        self.warnings: list[str] = []
        self.findings: dict[str, list[str]] = {}
        self.sections: list[Section] = []
        self._prefixes = file_names(parts)
        (folder / "tables").mkdir()

    def section(self, title: str, *, apart: bool = False) -> None:
        self.sections.append(Section(f"section-{len(self.sections) + 1}", title, apart, self.part))

    def text(self, text: str, kind: TextKind = "text") -> None:
        if text:
            self.sections[-1].blocks.append(Block(kind, text))

    def finding(self, topic: str, text: str) -> None:
        """Adds a line to the summary at the top."""
        self.findings.setdefault(f"{self.part}: {topic}" if self.part else topic, []).append(text)

    def table(
        self,
        name: str,
        title: str,
        rows: Rows,
        caption: str = "",
        *,
        folded: bool = False,
        credible: bool = False,
    ) -> None:
        """Its intervals are `credible` if they come from a posterior."""
        if len(frame := pd.DataFrame(rows)):
            shape = {"rows": len(frame), "folded": folded or len(frame) > MAX_ROWS_UNFOLDED}
            columns = list(_columns(frame, credible))
            self._add("table", self._unique(name), title, caption, frame, columns=columns, **shape)

    @contextmanager
    def figure(
        self, name: str, title: str, caption: str, values: Rows, wide: bool = False, **layout: Any
    ) -> Iterator[tuple[Figure, list[Axes]]]:
        """Yields a figure to draw `values` on. Its `layout` is as `drawing` takes it."""
        stem = self.folder / "figures" / (name := self._unique(name))
        layout |= {"width": PAGE_WIDTH} if wide else {}
        with drawing(stem, **layout) as (figure, axes):
            yield figure, axes
            if self.stamp:
                figure.suptitle(self.stamp, x=0.99, ha="right", size=7, color=GREY)
        encoded = b64encode(stem.with_suffix(".svg").read_bytes()).decode()
        wide = wide or len(axes) > 1
        self._add("figure", name, title, caption, values, encoded=encoded, wide=wide)

    def _add(
        self, kind: Any, name: str, title: str, caption: str, rows: Rows, /, **look: Any
    ) -> None:
        write_table(self.folder / "tables" / f"{name}.csv", pd.DataFrame(rows))
        earlier = sum(block.kind == kind for section in self.sections for block in section.blocks)
        self.sections[-1].blocks.append(Block(kind, caption, name, earlier + 1, title, **look))

    def _unique(self, name: str) -> str:
        """A name for a file that no other part has."""
        return f"{self._prefixes[self.part]}-{name}" if self.part else name

    def write(self, name: str = "index.html", *, with_pay: bool = True) -> None:
        templates = Environment(
            loader=FileSystemLoader(TEMPLATES / "report"),
            autoescape=True,
            undefined=StrictUndefined,
            trim_blocks=True,
        )
        # A statistic stays on one line with its value.
        templates.filters["unbroken"] = partial(re.sub, " ([=<×]) ", "\xa0\\1\xa0")
        template = templates.get_template("index.html")
        html = template.render(page=self, version=__version__, with_pay=with_pay)
        (self.folder / name).write_text(html.lstrip(), encoding="utf-8")


def file_names(names: Sequence[str]) -> dict[str, str]:
    """Such as `gp-rbf-ucb`, or numbers where users' names would give two of them one file."""
    safe = [re.sub("[^a-z0-9_]+", "-", name.lower())[:40] for name in names]
    distinct = len(set(safe)) == len(safe)
    return {name: safe[n] if distinct else str(n + 1) for n, name in enumerate(names)}
