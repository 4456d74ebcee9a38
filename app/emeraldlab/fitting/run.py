"""Fits models to each participant by maximum likelihood, or to the group, and compares them."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Unpack

import pandas as pd

from emeraldlab.agents.language_models.scoring import with_scores
from emeraldlab.core.errors import UserError
from emeraldlab.data.result_tables import check_writable, refuse_overwriting, write_table
from emeraldlab.data.sources.opening import Data, DataSource, Reading, as_data, open_visits
from emeraldlab.fitting import cautions, resuming
from emeraldlab.fitting.comparison import compare
from emeraldlab.fitting.hierarchy import run as hierarchy
from emeraldlab.fitting.hierarchy.draws import Draws
from emeraldlab.fitting.hierarchy.settings import Effects, Priors
from emeraldlab.fitting.hierarchy.verdicts import Untrustworthy, serious_lines
from emeraldlab.fitting.likelihood import Bounds
from emeraldlab.fitting.maximum_likelihood import run as separately
from emeraldlab.fitting.maximum_likelihood.estimation import Cuts
from emeraldlab.fitting.preparation import prepare
from emeraldlab.fitting.visits import joined_visits
from emeraldlab.models.registry import ModelReference

TABLES = ("fits", "predictions", "comparison", "left_out")


@dataclass(frozen=True)
class FitResult:
    fits: pd.DataFrame
    """A row per participant and model, fitted to all trials."""

    predictions: pd.DataFrame
    """A row per model and held-out choice."""

    comparison: pd.DataFrame
    """A row per model, best first."""

    left_out: pd.DataFrame
    """A row per participant who was not fitted, with the reason."""

    notes: list[str] = field(default_factory=list)
    """Which models the data do not suit, and which do no better than guessing."""

    group: pd.DataFrame | None = None
    """A row per model and parameter. Like the rest, only a hierarchical fit has it."""

    group_effects: pd.DataFrame | None = None
    cautions: pd.DataFrame | None = None
    draws: dict[str, Draws] = field(default_factory=dict)
    """By model."""


def fit(
    data: DataSource | Data | Sequence[DataSource],
    models: ModelReference | Sequence[ModelReference] | None = None,
    seed: int = 0,
    jobs: int | None = None,
    out: str | Path | None = None,
    *,
    params: Mapping[str, float] | None = None,
    bounds: Bounds | None = None,
    split: Mapping[str, str] | None = None,
    cuts: Cuts = "auto",
    scheduler: str | None = None,
    progress: bool = False,
    hierarchical: bool = False,
    retest: bool = False,
    effects: Effects | None = None,
    priors: Priors | None = None,
    max_draws: int | None = None,
    endpoint: str | None = None,
    **reading: Unpack[Reading],
) -> FitResult:
    """Fits models to each participant or to the group, and compares them.

    Args:
        data: A trials file, a folder, an export URL or a DataFrame. With `retest`, a list of two.
        models: Names, Python files or classes. By default, the usual ones of the data's task.
        seed: The same seed gives the same result, on any number of cores.
        jobs: The number of processes. By default, one a core.
        out: A folder for the tables, from which an interrupted run resumes.
        params: Values that are fixed, by name, in each model that has the parameter.
        bounds: The range (low, high) in which a parameter is fitted, by name.
        split: By parameter, a column for each of whose levels it gets a value. `a+b` joins two.
        cuts: The choices that separate fits hold out: `games`, `paper`, `all`, `none`, or trial
            numbers. `auto` takes what the task asks for.
        scheduler: The address of a Dask cluster to run on.
        progress: Whether to show how far it has come, and the time left.
        hierarchical: Whether to fit the group as a whole. The next four belong to such a fit.
        retest: Whether `data` are two visits of the same people. It implies `hierarchical`.
        effects: By parameter, or by `all`, the column or columns whose effect is estimated.
        priors: An SD or (mean, SD), by `mu`, `sigma`, `effect`, or as in `learning_rate.mu`.
        max_draws: Where a chain stops if it has not converged.
        endpoint: A language model's server.
        **reading: Whom and what to take from `data`: `token`, `include`, `pool_versions`, `study`
            (which also brings your own task and models), and the keywords of `load`.
    """
    folder = None if out is None else Path(out)
    sources = data if isinstance(data, list | tuple) else [data]
    check_sources(sources, retest, folder)
    data = (
        joined_visits(*open_visits(*sources, **reading)) if retest else as_data(*sources, **reading)
    )
    hierarchical |= retest
    asked = params or {}, bounds or {}, split, cuts, hierarchical, effects, priors, max_draws
    work = prepare(data, models, reading.get("study"), seed, *asked)
    chosen, plans = [plan.model for plan in work.plans], work.plans
    journal = folder and folder / "calls.jsonl"
    people = with_scores(chosen, work.people, data, endpoint, journal, progress)
    options, part = data.task.options, data.part
    del data, sources
    notes = cautions.on_scale(chosen, params or {}, people)
    notes += [note for plan in plans for note in cautions.on_code(plan, people)]

    where, estimates, group = resuming.Workplace(folder, jobs, scheduler, progress), [], None
    if work.settings:
        fits, group = hierarchy.fit_group(work.hierarchies(people), where)
    else:
        estimates = separately.estimates_of(people, plans, where)
        fits = separately.fits_table(people, plans, estimates)
    predictions = separately.predictions_table(people, plans, estimates, options)
    comparison = compare(fits, predictions, options).assign(**{"part": part} if part else {})
    notes += [] if chosen[0].uses_times else cautions.on_guessing(fits, people)
    reasons = pd.DataFrame(work.left_out.items(), columns=["participant", "reason"])
    result = FitResult(fits, predictions, comparison, reasons, notes, *group or ())
    if folder:
        for table in TABLES:
            write_table(folder / f"{table}.csv", getattr(result, table))
        hierarchy.write_group(folder, group)
        resuming.forget(folder)
    for line in serious_lines(group.cautions) if group else ():
        warnings.warn(line, Untrustworthy, stacklevel=2)
    return result


def check_sources(sources: Sequence[object], retest: bool, folder: Path | None) -> None:
    """Refuses the wrong number of DATA, and a `folder` whose tables would replace one."""
    if len(sources) != 1 + retest:
        raise UserError(
            "fit takes one DATA, or with --retest two: a first and a second visit of the same "
            f"people. It got {len(sources)}."
        )
    for source in sources if folder else ():
        assert folder
        refuse_overwriting(source, *(folder / f"{t}.csv" for t in (*TABLES, *hierarchy.TABLES)))
        check_writable(folder)
