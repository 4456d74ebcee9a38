"""Sorts what a report is given into a chapter for each part: data, task's analyses and fits."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from pathlib import Path

import pandas as pd

from emeraldlab.core.errors import UserError
from emeraldlab.core.formatting import listing
from emeraldlab.core.limits import MAX_REPORTED_CONDITIONS
from emeraldlab.data.sources.opening import Data
from emeraldlab.fitting.results import by_bic, read_results
from emeraldlab.fitting.visits import VISIT, joined_visits
from emeraldlab.models.registry import model_types
from emeraldlab.report.datasets import Dataset, all_groups, arrange, names_of
from emeraldlab.report.models.fits import Fits, attach
from emeraldlab.report.sections import behaviour
from emeraldlab.report.sections.kinds import Split
from emeraldlab.report.task_report import Analysis, TaskReport, Window, check_windows
from emeraldlab.report.tasks import report_for


@dataclass(frozen=True)
class Wishes:
    fits: Sequence[Path] = ()
    """Folders that `fit` wrote."""

    model_files: Sequence[Path] = ()
    """Python files that define some of the fitted models."""

    models: Sequence[str] = ()
    """Those whose parameters and agents are drawn."""

    windows: Mapping[str, Window] = field(default_factory=dict)
    retest: bool = False
    """Whether the two DATA are two visits of the same people."""

    seed: int = 0
    copy_without_pay: str | None = None
    """The name of a second page, for readers who may not know what was paid."""


@dataclass(frozen=True)
class Chapter:
    part: str
    """Empty where it is the only one."""

    report: TaskReport
    datasets: list[Dataset]
    fitted: Sequence[Fits] = ()
    shown: Sequence[str] = ()
    """The models whose parameters and agents are drawn."""

    schedules: set[str] = field(default_factory=set)
    """What those agents met, in words, once they have played."""

    @cached_property
    def analyses(self) -> list[tuple[Analysis, list[Dataset]]]:
        """The task's and then everyone's, each with the datasets that it applies to."""
        varied = {dataset.name: self.report.within(dataset) for dataset in self.datasets}
        within = list(dict.fromkeys(chain(*varied.values())))
        every = [
            *self.report.analyses(self.datasets),
            Analysis(
                "Conditions within people",
                [Split("within", within, self.datasets[0].data.task)],
                "Conditions within participants were compared with paired t tests.",
                lambda dataset: bool(varied[dataset.name]),
            ),
            Analysis(
                "Response times",
                [behaviour.TIMES],
                applies=lambda dataset: len(behaviour.time_quantiles(dataset.trials)) > 0,
            ),
            Analysis(
                "Ratings between trials",
                behaviour.RATINGS,
                applies=lambda dataset: len(behaviour.ratings(dataset.trials).columns) > 0,
            ),
        ]
        found = ((each, list(filter(each.applies, self.datasets))) for each in every)
        return [(analysis, datasets) for analysis, datasets in found if datasets]


Sources = Sequence[Sequence[Data]]
Session = list[tuple[Dataset, Chapter]]
"""The parts of one DATA, which share their people."""


def chapters_of(sources: Sources, wishes: Wishes) -> list[Chapter]:
    several = any(len(parts) > 1 for parts in sources)
    by_part: dict[str, list[tuple[Data, str, str]]] = {}
    for parts, names in zip(sources, names_of([parts[0] for parts in sources]), strict=True):
        for data in parts:
            by_part.setdefault((data.part or data.task.name) * several, []).append((data, *names))
    chapters = [_chapter(part, named, wishes) for part, named in by_part.items()]
    check_windows(wishes.windows, [chapter.report for chapter in chapters])
    datasets = [dataset for chapter in chapters for dataset in chapter.datasets]
    every = attach(wishes.fits, datasets, wishes.model_files)
    asked = [_name_meant(model, every, wishes) for model in wishes.models]
    return [_with_fits(chapter, every, asked) for chapter in chapters]


def visits_joined(sources: Sources, wishes: Wishes) -> tuple[Sources, int]:
    """Two visits of the same people become one DATA, in which the visit varies within each.

    Also gives the number of codes that two DATA share, if they are taken for different people.
    """
    codes = [set(parts[0].trials["participant"].unique()) for parts in sources]
    if not (shared := len(codes[0] & codes[1]) if len(codes) == 2 else 0):
        if wishes.retest:
            raise UserError("--retest takes two DATA, in which a person has the same code.")
        return sources, 0
    # Other labs number their people from 1, so only our random codes tell that they are shared.
    origins = pd.concat(parts[0].trials.reindex(columns=["source"]) for parts in sources)["source"]
    are_ours = origins.isin(["person", "bot"]).all() and sources[0][0].name != sources[1][0].name
    effects = (folder / "group_effects.csv" for folder in wishes.fits)
    columns = (read_results(f, "--fits", ["column"]).rows["column"] for f in effects if f.exists())
    if not (wishes.retest or are_ours or any(VISIT in set(each) for each in columns)):
        return sources, shared
    first, second = ({d.part if len(parts) > 1 else "": d for d in parts} for parts in sources)
    both = {part: joined_visits(first[part], second[part]) for part in first.keys() & second.keys()}
    if not both:
        raise UserError("The two visits have no part in common. Name one with --part.")
    return [list((first | second | both).values())], 0


def sessions_of(chapters: Sequence[Chapter]) -> list[Session]:
    sessions: dict[str, Session] = {}
    for chapter in chapters:
        for dataset in chapter.datasets:
            sessions.setdefault(dataset.name, []).append((dataset, chapter))
    return list(sessions.values())


def _chapter(part: str, named: Sequence[tuple[Data, str, str]], wishes: Wishes) -> Chapter:
    if len(tasks := dict.fromkeys(data.task.name for data, _, _ in named)) > 1:
        raise UserError(f"A report is of one task, but the data hold {listing(tasks)}.")
    report = report_for(named[0][0].task, wishes.windows)
    datasets = [arrange(*each, report.score) for each in named]
    if (groups := len(all_groups(datasets))) > MAX_REPORTED_CONDITIONS:
        raise UserError(
            f"A report compares at most {MAX_REPORTED_CONDITIONS} conditions, but the data hold "
            f"{groups}. Report on some of the rows at a time, or merge values of `condition`."
        )
    return Chapter(part, report, datasets)


def _name_meant(model: str, every: Sequence[Fits], wishes: Wishes) -> str:
    """`model` may be a Python file, or spelt otherwise than the fits spell it."""
    fitted = list(dict.fromkeys(name for fits in every for name in fits.table["model"]))
    for fits in every:
        with suppress(UserError):
            name = model_types([model], fits.dataset.data.task, wishes.model_files)[0].name
            if name in fitted:
                return name
    others = f", only of {listing(fitted)}" * bool(fitted)
    raise UserError(f"--model: no folder given with --fits holds fits of {model}{others}.")


def _with_fits(chapter: Chapter, every: Sequence[Fits], asked: Sequence[str]) -> Chapter:
    """It shows the models asked for; else the leader and, across groups, the paper's model."""
    fitted = [fits for dataset in chapter.datasets for fits in every if fits.dataset is dataset]
    if not fitted:
        return chapter
    if len({fits.group is None for fits in fitted}) > 1:
        raise UserError(
            "--fits: some of these fits are hierarchical and some are not, so their estimates "
            "cannot be set side by side. Fit all alike, or write a report for each."
        )
    names = [set(fits.table["model"]) for fits in fitted]
    shared = set.intersection(*names) or set.union(*names)
    ranked = [name for name in by_bic(pd.concat(f.table for f in fitted)) if name in shared]
    several = sum(len(fits.dataset.groups) for fits in fitted) > 1
    usual = [ranked[0], *(n for n in ranked[1:] if several and n == chapter.report.paper_model)]
    shown = [name for name in dict.fromkeys(asked) if name in set.union(*names)]
    return replace(chapter, fitted=fitted, shown=shown or usual)
