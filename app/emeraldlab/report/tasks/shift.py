"""The shift task's report, after Malloy et al. (2025): transfer within and across dimensions."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import combinations
from math import nan
from typing import Any, ClassVar, cast, get_args

import pandas as pd
from matplotlib.axes import Axes

from emeraldlab.core.errors import UserError
from emeraldlab.core.formatting import listing
from emeraldlab.core.records import FeedbackKind
from emeraldlab.core.task import Task
from emeraldlab.report.curves import over_trials
from emeraldlab.report.datasets import Dataset, Group, ordered
from emeraldlab.report.measures import Measure, stacked
from emeraldlab.report.page import Page
from emeraldlab.report.scoring import GAME, or_reward
from emeraldlab.report.sections import behaviour
from emeraldlab.report.sections.behaviour import WORDS
from emeraldlab.report.statistics import Estimate
from emeraldlab.report.task_report import Analysis, Contrasts, Score, TaskReport, Window
from emeraldlab.tasks.shift.task import VALUE_SETS, Shift

PLACES = {
    "intra": "the same dimension (intra-dimensional shift)",
    "extra": "another dimension (extra-dimensional shift)",
}
FAMILIES = {
    "Instance-based against reinforcement learning": ("ibl wibl", "frl wrl frl-shared drl"),
    "wibl against ibl": ("wibl", "ibl"),
    "wrl against frl": ("wrl", "frl"),
    "drl against frl": ("drl", "frl"),
    "frl-shared against frl": ("frl-shared", "frl"),
}


FEEDBACK, JUMPSTART = get_args(FeedbackKind), "Jumpstart"
TRANSFER = Measure(
    "transfer",
    "Transfer by shift, under each kind of feedback",
    caption="Intra − extra above 0 means better transfer within a dimension, pooling any other "
    "varied settings. Its difference between kinds of feedback is the interaction. The delayed "
    "jumpstart is taken from other trials, so its contrasts mix feedback with time.",
)
DESIGN = ["trials", "shift_trial", "feedback", "delay"]
SHIFTS = ("intra", "extra")
WINDOWS = ("jumpstart", "asymptote")
MOVABLE = {
    "jumpstart": "Shift task: the trials of the jumpstart. Of 100: 51-55.",
    "delayed_jumpstart": "The same under delayed feedback. Of 100: 61-80.",
    "asymptote": "Shift task: the trials of the asymptote. Of 100: 91-100.",
}
Windows = Mapping[str, Window]


def windows_for(
    moved: Windows, trials: int, shift_trial: int, feedback: str, delay: int
) -> Windows:
    """One design's windows. Any that was not `moved` scales with the trials after the shift."""
    trials, shift_trial = int(trials), int(shift_trial)
    name, start, tenths = "jumpstart", shift_trial, 1
    if feedback == "delayed":
        # Nothing about the new features is shown until their first block ends.
        name, start, tenths = "delayed_jumpstart", int((shift_trial // delay + 1) * delay), 4
    for window in filter(None, (moved.get(name), moved.get("asymptote"))):
        if not shift_trial < window.first <= window.last <= trials:
            raise UserError(
                f"The window {window.first}-{window.last} must lie after the shift, within "
                f"trials {shift_trial + 1}-{trials}."
            )
    early, late = (-((shift_trial - trials) * share // 10) for share in (tenths, 2))
    return {
        "jumpstart": moved.get(name, Window(start + 1, min(start + early, trials))),
        "asymptote": moved.get("asymptote", Window(trials - late + 1, trials)),
    }


def designs(trials: pd.DataFrame, moved: Windows) -> list[tuple[pd.DataFrame, Windows]]:
    """The trials of each design with a shift, and its windows.

    A `trials` column gives the planned length; without it, the longest session does.
    """
    rows = trials if "trials" in trials else trials.assign(trials=trials["trial"].max())
    parts: Any = rows[rows["shift_trial"] > 0].groupby(DESIGN, observed=True)
    return [(part, windows_for(moved, *design)) for design, part in parts]


def transfer_scores(trials: pd.DataFrame, moved: Windows, column: str = "best") -> pd.DataFrame:
    """By participant, the mean `jumpstart` and `asymptote` of each `shift` and `feedback` met."""
    inside = pd.DataFrame(nan, index=trials.index, columns=list(WINDOWS))
    for rows, windows in designs(trials[trials["choice"].notna()], moved):
        for name, window in windows.items():
            values = rows.loc[rows["trial"].between(*window), column].astype(float)
            inside.loc[values.index, name] = values
    cells = [trials[name] for name in ("participant", "shift", "feedback")]
    return inside.groupby(cells, observed=True).mean().reset_index(["shift", "feedback"])


class ShiftReport(TaskReport):
    description = (
        "The task had the form of the dimensional-shift task that Malloy et al. (2025) simulated: "
        "on each trial participants chose among three options."
    )
    settings = (
        "The option with the target feature paid 1 with probability {target_chance} and each other "
        "with probability {other_chance}, plus normal noise (SD {noise_sd}); outcomes were shown "
        f"as points, multiplied by {Shift.points_per_reward}. After trial "
        "{shift_trial} all features were replaced without warning, and the new target lay in"
    )
    open_points = (
        "The paper leaves the stimuli, the third dimension and the display of points open, and "
        "tested no people; these are emeraldlab’s choices."
    )
    paper_model = "wibl"
    curve_column = "best"
    window_names = tuple(MOVABLE)
    crossed: ClassVar[Mapping[str, Sequence[str]]] = {"shift": SHIFTS, "feedback": ()}

    def score(self, trials: pd.DataFrame, options: int) -> pd.DataFrame:
        shift = trials.reindex(columns=["shift"])["shift"].astype(object).fillna("unknown")
        last = _shift_trials(trials)
        rows = super().score(trials, options)
        return rows.assign(shift=shift, shift_trial=last, last_before_change=last.where(last > 0))

    def scores(self) -> dict[str, Score]:
        def mean(window: str, trials: pd.DataFrame) -> pd.Series:
            people = transfer_scores(trials, self.windows).groupby("participant")
            return people[window].mean()

        windows = {w: Score(f"Share of best choices in the {w}", partial(mean, w)) for w in WINDOWS}
        return windows | super().scores()

    def check(self, task: Task) -> None:
        windows_for(self.windows, *(getattr(task, name) for name in DESIGN))

    def analyses(self, datasets: Sequence[Dataset]) -> list[Analysis]:
        column = or_reward("best", *(dataset.trials for dataset in datasets))
        items = [
            "The file does not say which choices were best, so reward is shown."
            * (column != "best"),
            partial(self._curves, column),
            partial(self._transfer, column),
        ]
        if not any(designs(dataset.trials, self.windows) for dataset in datasets):
            items.append(partial(behaviour.trends, {column: WORDS[column]}))
        return [
            Analysis("Learning and transfer", items, self._method),  # type: ignore[arg-type]
            Analysis("Overall performance", [behaviour.performance]),
        ]

    def main_results(self, trials: pd.DataFrame) -> dict[str, Estimate]:
        found: dict[str, Estimate] = {}
        people = stacked(self._by_feedback(trials))
        measure = replace(TRANSFER, shared_people=True)
        for effect in measure.effects(people.filter([JUMPSTART])) if len(people) else ():
            found |= {f"Jumpstart, intra − extra: {k}": effect.test(k) for k in effect.groups}
            pairs = combinations(effect.groups, 2)
            found |= {f"Interaction: {a} − {b}": effect.test(a, b) for a, b in pairs}
        return found

    def contrasts(self, models: Sequence[str]) -> Contrasts:
        return {
            name: ([m for m in a.split() if m in models], [m for m in b.split() if m in models])
            for name, (a, b) in FAMILIES.items()
        }

    def settings_sentences(self, tasks: Sequence[Task]) -> str:
        places = dict.fromkeys(PLACES[cast(Shift, task).shift] for task in tasks)
        features = f"Each had a {listing(cast(Shift, tasks[0]).dimensions)}."
        return f"{features} {super().settings_sentences(tasks)} {' or '.join(places)}."

    def _curves(self, column: str, page: Page, datasets: Sequence[Dataset]) -> None:
        """A panel for each pair of conditions that differ only in the kind of shift."""
        curve = over_trials(column, "Learning curves", WORDS[column])
        tables, shaded = [], {}
        for dataset in datasets:
            for title, cell in _cells(dataset):
                tables.append(curve.points(cell).assign(panel=title, line=cell.label))
                if len(found := designs(cell.trials, self.windows)) == 1:
                    shaded[title] = found[0][1]
        caption = "A line marks the shift, and shading the jumpstart (J) and the asymptote (A)."
        curve = replace(curve, name="learning-curves", caption=caption * bool(shaded))
        curve.show(page, tables, lambda axis, title: _shade(axis, shaded.get(title, {})))

    def _transfer(self, column: str, page: Page, datasets: Sequence[Dataset]) -> None:
        for dataset in datasets:
            page.text(dataset.heading, "heading")
            if not stacked(values := self._by_feedback(dataset.trials, column)).size:
                page.text("No trial follows a shift, so there is no transfer to measure.", "note")
            replace(
                TRANSFER,
                name=f"transfer{dataset.suffix}",
                topic=f"{dataset.prefix}Transfer",
                caption=f"{self._method(dataset)} {TRANSFER.caption}",
                axis=WORDS[column],
                shared_people="feedback" in dataset.within,
            ).show(page, values)

    def _by_feedback(self, trials: pd.DataFrame, column: str = "") -> dict[str, pd.DataFrame]:
        scores = transfer_scores(trials, self.windows, column or or_reward("best", trials))
        # A gap is the later level minus the earlier.
        shift = pd.CategoricalIndex(scores["shift"], ["extra", "intra", "unknown"], name="shift")
        values = scores[list(WINDOWS)].rename(columns=str.capitalize).set_index(shift, append=True)
        return {kind: values[(scores["feedback"] == kind).to_numpy()] for kind in FEEDBACK}

    def _spans(self, trials: pd.DataFrame, window: str) -> str:
        found = designs(trials, self.windows)
        return " or ".join(dict.fromkeys(str(windows[window]) for _, windows in found))

    def _method(self, dataset: Dataset) -> str:
        rows = dataset.trials[dataset.trials["shift_trial"] > 0]
        test = "a paired t test" if "shift" in dataset.within else "Welch’s t test"
        paired = "feedback" in dataset.within
        crossed = "t tests of people’s differences" if paired else "the Welch–James test"
        jumpstarts = listing(
            f"{self._spans(rows[rows['feedback'] == kind], 'jumpstart')} under {kind}"
            for kind in FEEDBACK
            if (rows["feedback"] == kind).any()
        )
        return (
            f"The jumpstart was measured on trials {jumpstarts} feedback, and the asymptote on "
            f"trials {self._spans(rows, 'asymptote')}. Shifts were compared with {test}, "
            f"and the shift × feedback interaction with {crossed}."
        ) * bool(len(rows))


def _shift_trials(rows: pd.DataFrame) -> pd.Series:
    """A file without `shift_trial` shows the shift by the first option with all features new."""
    given = rows.reindex(columns=["shift_trial"])["shift_trial"].astype(float)
    if given.notna().all():
        return given
    rows = rows[rows["choice"].notna()]
    games, is_new = [rows[key] for key in GAME], pd.Series(True, index=rows.index)
    for dimension in (name for name in VALUE_SETS if f"option1_{name}" in rows):
        names = [f"option{n}_{dimension}" for n in range(1, Shift.options + 1)]
        first = rows[names].groupby(games).transform("first")
        is_new &= ~first.eq(rows[names[0]], axis=0).any(axis=1)
    latest = rows["trial"].where(is_new).groupby(games).transform("min") - 1
    earliest = rows["trial"].where(rows["trial"] <= latest).groupby(games).transform("max")
    # Missed trials leave a range. The shift is put as near as it allows to most people's.
    usual = pd.Series(latest.mode().min(), index=rows.index, dtype=float)
    return given.fillna(usual.clip(earliest, latest).where(latest.notna()).astype(float))


def _cells(dataset: Dataset) -> Iterator[tuple[str, Group]]:
    """Each panel's title, with the trials of one of its lines."""
    within = [name for name in dataset.within if name != "shift"]
    for group in dataset.groups:
        words = [w for w in group.label.removeprefix(dataset.prefix).split(", ") if w not in SHIFTS]
        words = words if len(dataset.groups) > 1 or not within else []
        keys = [ordered(group.trials[name], Shift()) for name in (*within, "shift")]
        for (*cell, shift), rows in group.trials.groupby(keys, observed=True):
            title = (dataset.prefix + ", ".join([*words, *map(str, cell)])).removesuffix(": ")
            yield title, Group(str(shift), rows, [])


def _shade(axis: Axes, windows: Windows) -> None:
    for name, (first, last) in windows.items():
        if first <= last:
            axis.axvspan(first - 0.5, last + 0.5, color="#ececec", linewidth=0, zorder=0)
            place, foot = ((first + last) / 2, 0.01), axis.get_xaxis_transform()
            axis.text(*place, name[0].upper(), transform=foot, ha="center", va="bottom", size=7)
