"""Lets many agents play in batches, fits or sums up each batch, and writes the results."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from math import inf, nan
from pathlib import Path
from typing import Any
from zlib import crc32

import numpy as np
import pandas as pd
from numpy.random import Generator

from emeraldlab.agents.parallel import parallel_map
from emeraldlab.agents.simulation import MAX_SIMULATED_TRIALS, simulate
from emeraldlab.core.errors import UserError
from emeraldlab.core.task import Task
from emeraldlab.data.result_tables import write_table
from emeraldlab.data.sources.opening import Data, open_data
from emeraldlab.fitting.hierarchy.run import Unfittable
from emeraldlab.fitting.hierarchy.settings import Settings
from emeraldlab.fitting.hierarchy.verdicts import Untrustworthy, serious_lines
from emeraldlab.fitting.likelihood import Bounds
from emeraldlab.fitting.run import fit
from emeraldlab.models.bound import BoundModel
from emeraldlab.models.parameters import meant_for
from emeraldlab.models.splits import SplitName, names_in, with_splits
from emeraldlab.planning.population import Population
from emeraldlab.study.schema.frozen import Study

# Each batch has a seed of its own, so another size would give other agents.
TRIALS_PER_BATCH = 40_000
# Fitting takes far longer than playing, so small batches keep every core busy to the end.
TRIALS_PER_FITTED_BATCH = 2_000
Row = dict[Any, Any]
Summary = Callable[["Cohort", pd.DataFrame], pd.DataFrame]


@dataclass(frozen=True)
class Run:
    """How the work is done."""

    seed: int = 0
    jobs: int | None = 1
    """Processes. None is one for each core."""

    scheduler: str | None = None
    """The address of a Dask cluster, which then does the work."""

    shown: bool = False
    """Whether progress is shown."""

    def stream(self, *names: str) -> Generator:
        """Random numbers that depend on these names, and not on what else a run includes."""
        return np.random.default_rng([self.seed, *(crc32(name.encode()) for name in names)])


@dataclass(frozen=True)
class Cohort:
    """Agents of one model in one condition."""

    model: BoundModel
    condition: str
    study: Study
    """Their part, in their condition alone."""

    values: Sequence[Mapping[str, float]]
    """Each agent's parameters."""

    first: int = 0
    """How many of the condition's agents come before these."""

    @classmethod
    def of(cls, people: Population, study: Study, agents: int, run: Run) -> "Cohort":
        """So many `agents`, drawn from these `people` of a `study` of one part."""
        model, condition = people.model, people.condition
        values = people.draw(agents, run.stream("values", model.name, condition))
        return cls(model, condition, in_condition(study, condition), values)

    def some(self, start: int, stop: int) -> "Cohort":
        return replace(self, values=self.values[start:stop], first=self.first + start)

    @property
    def task(self) -> Task:
        return self.study.tasks[self.condition]

    def trials(self, run: Run, occasion: str = "play") -> pd.DataFrame:
        """With participants in the order of `values`. Another `occasion` gives other draws."""
        rng = run.stream(occasion, self.model.name, self.condition, str(self.first))
        seed = int(rng.integers(2**62))
        return simulate(self.study, self.model, self.values, len(self.values), seed)


def in_condition(study: Study, condition: str) -> Study:
    part = study.main.model_copy(update={"cells": {condition: study.main.cells[condition]}})
    fields = {key: getattr(study, key) for key in Study.model_fields if key != "format"}
    alone = Study(**fields | {"levels": {condition: study.levels[condition]}, "parts": [part]})
    # A worker could not look up a user's own task by its name, so the tasks travel with it.
    alone.tasks_of(part, condition)
    return alone


def check_size(option: str, agents: int, study: Study, models: int = 1) -> None:
    """Refuses more `agents` of so many `models` than can be simulated, naming the `option`."""
    most = MAX_SIMULATED_TRIALS // (models * sum(map(study.trials, study.levels)))
    if agents > most:
        raise UserError(f"{option}: this study allows at most {most:,} agents, not {agents:,}.")


def summarised(
    cohorts: Sequence[Cohort],
    summary: Summary,
    run: Run,
    label: str = "Simulating",
    batch_trials: int = TRIALS_PER_BATCH,
) -> pd.DataFrame:
    """All batches' summaries, with the columns `simulated` (the model) and `condition`.

    Args:
        cohorts: Those that play.
        summary: Makes a table from a batch and its trials, which are then dropped.
        run: The seed and the workers.
        label: What the progress is called.
        batch_trials: About how many trials a batch has.
    """
    batches = []
    for cohort in cohorts:
        size = max(batch_trials // cohort.study.trials(cohort.condition), 1)
        batches += [cohort.some(n, n + size) for n in range(0, len(cohort.values), size)]
    work, shown = partial(_summarise, summary, run), label if run.shown else None
    tables = parallel_map(work, batches, jobs=run.jobs, scheduler=run.scheduler, label=shown)
    return pd.concat(tables, ignore_index=True)


def _summarise(summary: Summary, run: Run, batch: Cohort) -> pd.DataFrame:
    table = summary(batch, batch.trials(run))
    return table.assign(simulated=batch.model.name, condition=batch.condition)


def short_name(name: str, study: Study) -> str:
    """Leaves out the names of settings whose values are words, which speak for themselves."""
    for setting in study.main.varied:
        if all(isinstance(settings[setting], str) for settings in study.conditions.values()):
            name = name.replace(f"{setting}=", "")
    return name


def write_results(folder: Path, summary: str, tables: Mapping[str, pd.DataFrame]) -> None:
    for name, table in tables.items():
        write_table(folder / f"{name}.csv", table)
    (folder / "summary.txt").write_text(summary + "\n", encoding="utf-8")


@dataclass(frozen=True)
class Fitter:
    """Fits the model of these people, knowing what they share and which parameters are split."""

    people: Population
    seed: int
    bounds: Bounds = field(default_factory=dict)

    @property
    def free(self) -> list[str]:
        fitted = (p.name for p in self.people.model.unsplit if p.bounds or p.name in self.bounds)
        return [name for name in fitted if name not in self.people.fixed]

    def fits(self, data: Data, group: Settings | None = None) -> list[Row]:
        """Each agent's row of fits.csv: from a fit of its own, or from one of the `group`."""
        settings: dict[str, Any] = {
            "params": self.people.fixed,
            "bounds": meant_for(self.people.model, self.bounds),
            "split": with_splits(None, self.people.varied),
        }
        if group:
            meant = ("", *self.free)
            priors = {key: x for key, x in group.priors.items() if key.rpartition(".")[0] in meant}
            settings |= {"hierarchical": True, "priors": priors, "max_draws": group.max_draws}
        try:
            # The summary says which fits did not converge.
            with warnings.catch_warnings(action="ignore", category=Untrustworthy):
                result = fit(data, self.people.model, self.seed, jobs=1, cuts=None, **settings)
        except Unfittable:
            ruled_out = {"log_likelihood": -inf, "ibic": inf, "converged": 1, "fitted": ""}
            return [ruled_out] * data.trials["participant"].nunique()
        is_torn = result.cautions is not None and serious_lines(result.cautions)
        return (result.fits.assign(converged=0) if is_torn else result.fits).to_dict("records")


def as_data(cohort: Cohort, trials: pd.DataFrame) -> Data:
    return replace(open_data(trials, study=cohort.study), task=cohort.task)


def estimates(values: Mapping[str, float], found: Row) -> list[Row]:
    """A row for each parameter that was fitted to an agent with these true `values`."""
    return [
        {
            "parameter": name,
            "true": values.get(name, values.get(SplitName.parse(name).parameter, nan)),
            "recovered": found[name],
            "at_bound": int(name in names_in(found["at_bound"])),
        }
        for name in names_in(found["fitted"])
    ]
