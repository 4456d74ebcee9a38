"""The tests whose power is wanted, and their power curves from a pool of simulated agents.

Each simulated study takes its people from the pool without replacement. They are then exactly an
independent sample of the population, so the share of significant studies is an unbiased estimate
of power. Drawing with replacement would add the pool's own chance effect to every study, and the
curve would climb with the sample size where there is no effect at all.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from math import ceil, isnan, sqrt
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy.special import betaincinv, chdtri, ndtr, ndtri, stdtr

from emeraldlab.core.columns import setting_cell
from emeraldlab.core.errors import UserError
from emeraldlab.core.model import Floats
from emeraldlab.core.records import Cell
from emeraldlab.models.registry import ModelReference
from emeraldlab.planning.cohorts import Cohort
from emeraldlab.planning.population import Assumption, Pilot, conditions_meant
from emeraldlab.report import statistics
from emeraldlab.report.datasets import stem
from emeraldlab.report.statistics import ALPHA, Estimate, Omnibus, one_sample, two_groups
from emeraldlab.report.task_report import Window, check_windows
from emeraldlab.report.tasks import report_for
from emeraldlab.study.loading.task_parts import ONLY_CONDITION
from emeraldlab.study.schema.frozen import Study

MOST_PEOPLE = 100_000
Scores = Mapping[str, Floats]
"""Each condition's agents on one measure."""

CORRELATION = "correlation"
TITLES = {
    "above_chance": "Performance against chance",
    "difference": "Difference between conditions",
    "interaction": "Interaction",
    "within": "Difference within people",
    "effect": "The task’s own effect",
    CORRELATION: "Correlation with an outside score",
}

Group = tuple[str, ...]
"""Conditions whose people are pooled."""

Contrast = tuple[Group, ...]
"""One group's mean, or the first of two groups' means minus the second's."""


@dataclass(frozen=True)
class Question:
    """What the researcher wants to know, and how carefully. Each field is a flag of `power`."""

    sizes: Sequence[int] = (3, 5, 10, 15, 20, 30, 40, 60, 80, 100, 150)
    power: float = 0.8
    alpha: float = ALPHA
    compare: Sequence[tuple[str, str]] = ()
    correlation: Mapping[str, float] = field(default_factory=dict)
    """By parameter, its true correlation with an outside score."""

    measure: str | None = None
    windows: Mapping[str, Window] = field(default_factory=dict)
    fee: float | None = None
    agents: int | None = None
    studies: int = 1_000
    part: str | None = None
    assumptions: Sequence[Assumption] = ()
    pilot: Pilot | None = None
    model: ModelReference | None = None
    """Who plays. By default the pilot's best model, or else the task's usual one."""


@dataclass(frozen=True)
class Hypothesis:
    """That one contrast is not zero, or that several are not all equal."""

    test: str
    name: str
    measure: str
    contrasts: Mapping[str, Contrast]

    @property
    def column(self) -> str:
        """In a paired test, each agent scores the difference of the two levels in its name."""
        return f"{self.measure}: {self.name}" if self.test == "within" else self.measure

    @property
    def title(self) -> str:
        return "everyone" if self.name == ONLY_CONDITION else self.name

    @property
    def conditions(self) -> list[str]:
        return [name for groups in self.contrasts.values() for group in groups for name in group]


class Design:
    """The tests of a task's report, on the conditions of a study of one part."""

    def __init__(self, study: Study, windows: Mapping[str, Window] | None = None) -> None:
        self.tasks = study.tasks
        self.report = report_for(next(iter(self.tasks.values())), windows)
        self.within = {
            setting: list(map(setting_cell, levels))
            for setting, levels in study.main.within.items()
        }
        self.within |= self.report.factors(next(iter(self.tasks.values())))
        check_windows(self.report.windows, [self.report])
        for task in self.tasks.values():
            self.report.check(task)

    def scores(
        self, measures: Collection[str], cohort: Cohort, trials: pd.DataFrame
    ) -> pd.DataFrame:
        """A row per agent: these measures, their gaps between levels, and its `total` reward."""
        trials = trials.assign(
            game=trials.get("game", 1),
            trial=trials.get("game_trial", trials["trial"]),
            is_forced=(trials["forced"] == 1).to_numpy(bool) if "forced" in trials else False,
        )
        trials = self.report.score(trials, cohort.task.options)
        # With very many options, files do not say how many of them tie for the best.
        trials["best_chance"] = trials["best_chance"].fillna(1 / cohort.task.options)
        known, total = self.report.scores(), trials.groupby("participant")["reward"].sum()

        def measured(rows: pd.DataFrame) -> pd.DataFrame:
            return pd.DataFrame({name: known[name].of(rows) for name in measures}, total.index)

        scores = [measured(trials)]
        for setting, within in self.within.items():
            levels = {level: measured(trials[trials[setting] == level]) for level in within}
            scores += [
                (levels[second] - levels[first]).add_suffix(f": {name}")
                for name, (first, second) in self._pairs(setting).items()
            ]
        return pd.concat(scores, axis=1).assign(total=total)

    def hypotheses(self, pairs: Sequence[tuple[str, str]], asked: str | None) -> list[Hypothesis]:
        known = self.report.scores()
        if asked and asked not in known:
            raise UserError(f"--measure: expected {' or '.join(known)}, not '{asked:.40}'.")
        measures = [asked] if asked else self.report.compared(list(self.tasks.values()))
        compared = {f"{a} against {b}": self._contrast(a, b) for a, b in pairs}
        everyone: Contrast = (tuple(self.tasks),)
        effects = [name for name, score in known.items() if score.is_effect]
        crossed = self._crossed()
        return [
            *(Hypothesis("above_chance", key, "reward", {key: ((key,),)}) for key in self.tasks),
            *(Hypothesis("effect", ONLY_CONDITION, name, {name: everyone}) for name in effects),
            *(
                Hypothesis("difference", name, measures[0], {name: contrast})
                for name, contrast in (compared or self._usual_contrasts()).items()
            ),
            *[Hypothesis("interaction", " × ".join(self.report.crossed), measures[0], crossed)]
            * (len(crossed) > 1),
            *(
                Hypothesis("within", pair, measure, {pair: everyone})
                for measure in measures
                for setting in self.within
                for pair in self._pairs(setting)
            ),
        ]

    def _pairs(self, setting: str) -> dict[str, tuple[Cell, Cell]]:
        pairs = combinations(self.within[setting], 2)
        return {f"{setting} {stem(str(b))} against {stem(str(a))}": (a, b) for a, b in pairs}

    def _usual_contrasts(self) -> dict[str, Contrast]:
        if crossed := self._crossed():
            pair = " against ".join(next(iter(self.report.crossed.values())))
            return {f"{pair}, {level}": contrast for level, contrast in crossed.items()}
        first, *others = self.tasks
        return {f"{first} against {other}": ((first,), (other,)) for other in others}

    def _crossed(self) -> dict[str, Contrast]:
        """The task's own contrast at each level of its second setting, pooling any others."""
        if not self.report.crossed or self.report.crossed.keys() & self.within.keys():
            return {}
        (compared, pair), (moderator, _) = self.report.crossed.items()
        cells: dict[str, dict[str, Group]] = {}
        for name, task in self.tasks.items():
            groups = cells.setdefault(getattr(task, moderator), dict.fromkeys(pair, ()))
            groups[getattr(task, compared)] += (name,)
        return {level: tuple(both.values()) for level, both in cells.items() if all(both.values())}

    def _contrast(self, *sides: str) -> Contrast:
        first, second = (tuple(conditions_meant(side, self.tasks)) for side in sides)
        if both := [name for name in first if name in second]:
            raise UserError(f"--compare: the condition '{both[0]}' would be on both sides.")
        return first, second


@dataclass(frozen=True)
class Curve:
    hypothesis: Hypothesis
    effects: list[Estimate]
    """Each contrast in the whole pool."""

    points: pd.DataFrame
    """`n` per condition, `power`, `ci_low` and `ci_high`."""

    def size_for(self, wanted: float, column: str = "power") -> int | None:
        """The size from which the curve stays at or above the wanted power, if it gets there."""
        sizes, power = self.points["n"].to_numpy(), self.points[column].to_numpy()
        short = np.flatnonzero(power < wanted)
        if not len(short):
            return int(sizes[0])
        if short[-1] == len(sizes) - 1:
            return None
        # Between two sizes, the probit of power is all but linear in √n.
        around = slice(short[-1], short[-1] + 2)
        probits = ndtri(power[around].clip(1e-4, 1 - 1e-4))
        root = np.interp(ndtri(wanted), probits, sizes[around] ** 0.5)
        return ceil(round(float(root) ** 2, 6))


def outcome(estimates: Sequence[Estimate]) -> Estimate | Omnibus:
    """The report's test: Student's or Welch's t, or Welch–James for an interaction."""
    return estimates[0] if len(estimates) == 1 else statistics.any_difference(estimates)


def power_curve(hypothesis: Hypothesis, pool: Scores, asked: Question, rng: Generator) -> Curve:
    """The band joins two doubts: the pool's about the effect, and that of so few studies."""
    sizes, studies, alpha = asked.sizes, asked.studies, asked.alpha
    drawn = {
        name: np.array([rng.choice(agents, max(sizes), replace=False) for _ in range(studies)])
        for name, agents in pool.items()
    }
    effects, found = [], []
    for contrast in hypothesis.contrasts.values():
        whole = [np.concatenate([pool[name] for name in group]) for group in contrast]
        effects.append(one_sample(*whole) if len(whole) == 1 else two_groups(*whole))
        found.append(_in_studies([[drawn[name] for name in group] for group in contrast], sizes))
    values, errors, dfs = np.stack(found, axis=1)
    moved = (values + np.reshape(nudge, (-1, 1, 1)) for nudge in _nudges(effects))
    significant = np.transpose([(_p(each, errors, dfs) < alpha).sum(axis=0) for each in moved])
    fewest, most = significant.min(axis=1), significant.max(axis=1)
    points = {
        "n": sizes,
        "power": significant[:, 0] / studies,
        # Clopper–Pearson limits.
        "ci_low": np.where(fewest > 0, betaincinv(fewest, studies - fewest + 1, ALPHA / 2), 0),
        "ci_high": np.where(most < studies, betaincinv(most + 1, studies - most, 1 - ALPHA / 2), 1),
    }
    return Curve(hypothesis, effects, pd.DataFrame(points))


def _in_studies(groups: Sequence[Sequence[Floats]], sizes: Sequence[int]) -> list[Floats]:
    """A contrast's value, SE and df by study and size, from each group's conditions' people.

    A smaller study is the start of a larger one, which keeps the curve smooth.
    """
    means, last = [], np.subtract(sizes, 1)
    with np.errstate(all="ignore"):
        for people in map(np.array, groups):
            powers = (~np.isnan(people), people, people**2)
            n, total, squares = (np.nansum(x, axis=0).cumsum(axis=1)[:, last] for x in powers)
            spread = squares - total**2 / n
            means.append((total / n, spread * (spread > 1e-12 * squares) / (n - 1) / n, n - 1))
        mean, variance, df = np.stack(means, axis=1)
        both = variance.sum(axis=0)
        # With one group, Satterthwaite's df is that group's own.
        return [mean[0] - mean[1:].sum(axis=0), both**0.5, both**2 / (variance**2 / df).sum(axis=0)]


def _p(values: Floats, errors: Floats, dfs: Floats) -> Any:
    """As `outcome` gives it."""
    if len(values) == 1:
        return 2 * stdtr(dfs[0], -abs(values[0]) / np.where(errors[0] > 0, errors[0], np.nan))
    return statistics.welch(values, errors, dfs).p


def correlation_curve(hypothesis: Hypothesis, observed: Sequence[float], asked: Question) -> Curve:
    """By Fisher's z, with all conditions' people pooled.

    Args:
        hypothesis: What is tested, and in which conditions.
        observed: The correlation that the noisy measure leaves, and the ends of its interval.
        asked: The curve goes on past its sizes until it reaches its power.
    """
    sizes, power, alpha = asked.sizes, asked.power, asked.alpha
    groups, edge = len(hypothesis.conditions), ndtri(1 - alpha / 2)
    needed = [statistics.people_for(r, power, alpha) / groups for r in observed]
    needed = [ceil(size) for size in needed if size * groups <= MOST_PEOPLE]
    between = np.linspace(0, max(needed, default=0), 9).astype(int)
    n = np.unique([*sizes, *needed, *between[between > max(sizes)]])
    shifts = np.outer(np.arctanh(np.abs(observed)), np.sqrt((n * groups - 3).clip(0)))
    found = ndtr(shifts - edge) + ndtr(-shifts - edge)
    points = pd.DataFrame(dict(zip(("n", "power", "ci_low", "ci_high"), (n, *found), strict=True)))
    se = abs(observed[2] - observed[1]) / (2 * ndtri(1 - ALPHA / 2))
    return Curve(hypothesis, [Estimate(0, observed[0], se, np.inf)], points)


def _nudges(effects: Sequence[Estimate]) -> list[list[float]]:
    """What to add to each contrast: nothing, then what takes the effect to either 95% limit."""
    test, values = outcome(effects), np.array([effect.value for effect in effects])
    if isnan(test.p):
        return [[0.0] * len(effects)]
    if isinstance(test, Estimate):
        directions, df, se = 1.0, test.df, np.array([test.se])
    else:
        directions, df = test.df1, test.df2
        se = np.array([effect.se or np.inf for effect in effects])
        values = values - np.average(values, weights=se**-2)
    if not (values / se).any():
        values = se * 1e-6 * (-1) ** np.arange(len(se))
    size = float(np.linalg.norm(values / se))
    # Scheffé's margin on the noncentrality, widened because the SD is estimated too.
    margin = sqrt(chdtri(directions, ALPHA) * (1 + size**2 / (2 * df))) / size
    return [(values * by).tolist() for by in (0, -min(margin, 1), margin)]
