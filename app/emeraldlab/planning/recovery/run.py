"""Lets each model's agents play a study, and fits every model to every agent."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import pandas as pd

from emeraldlab.agents.model_lookup import StudyReference, several_models
from emeraldlab.agents.simulation import MAX_SIMULATED_TRIALS
from emeraldlab.core.errors import UserError
from emeraldlab.data.sources.opening import Data
from emeraldlab.fitting.hierarchy.settings import Settings
from emeraldlab.fitting.likelihood import Bounds
from emeraldlab.fitting.maximum_likelihood.estimation import check_times
from emeraldlab.fitting.preparation import FEWEST_CHOICES
from emeraldlab.models.bound import BoundModel
from emeraldlab.models.parameters import check_names
from emeraldlab.models.registry import ModelReference
from emeraldlab.planning import cohorts as batches
from emeraldlab.planning.cohorts import Cohort, Fitter, Row, Run, as_data, check_size, summarised
from emeraldlab.planning.population import Assumption, Pilot, Population, populations
from emeraldlab.planning.power.curves import Design
from emeraldlab.study.loading.loader import load_study
from emeraldlab.study.schema.frozen import Study

AGENT = ["simulated", "condition", "agent"]
ESTIMATE = ["model", "parameter", "true", "recovered", "at_bound", "condition", "agent"]
OTHER_LENGTHS = (0.25, 0.5, 2)
"""Of the planned session. One that is twice as long plays the design again, afresh."""


@dataclass(frozen=True)
class Recovery:
    study: Study
    models: list[BoundModel]
    people: list[Population]
    agents: int
    """Of each model in each condition."""

    fits: pd.DataFrame
    """A row per agent and fitted model: AGENT, `fitted`, `log_likelihood`, `bic`, and the agent's
    mean reward above chance, `gain`. Hierarchical fits have `ibic` for `bic`, and `converged`,
    which is 0 too where they found two answers."""

    parameters: pd.DataFrame
    """A row per agent and fitted parameter of its own model. After hierarchical fits,
    `recovered_alone` is from a fit to that agent alone."""

    by_length: pd.DataFrame
    """The same from separate fits to sessions of each `length`, with the `trials` fitted."""

    def marked(self, table: pd.DataFrame) -> pd.DataFrame:
        """With `converged`: whether all hierarchical fits to that row's model's agents did."""
        if "converged" not in self.fits:
            return table
        # A share among models rests on every model's fit, and a parameter on its own model's.
        is_own = "simulated" not in table
        fits = self.fits[self.fits["fitted"] == self.fits["simulated"]] if is_own else self.fits
        sound = fits.groupby("simulated")["converged"].min()
        return table.assign(converged=table["model" if is_own else "simulated"].map(sound))


def recover(
    reference: StudyReference,
    models: Sequence[ModelReference],
    agents: int,
    run: Run,
    assumptions: Sequence[Assumption] = (),
    pilot: Pilot | None = None,
    bounds: Bounds | None = None,
    part: str | None = None,
    group: Settings | None = None,
) -> Recovery:
    """Parameter recovery and model recovery.

    Args:
        reference: The study.
        models: Those to simulate and fit. With none, the pilot's or else the task's usual ones.
        agents: Of each model in each condition.
        run: The seed and the workers.
        assumptions: Ranges and values of the parameters. A value is not fitted.
        pilot: Fits whose people replace the usual ranges.
        bounds: The ranges that fits search.
        part: The one to play, where the study has several.
        group: With these, one model's agents in one condition are fitted hierarchically.
    """
    study = (reference if isinstance(reference, Study) else load_study(reference)).select(part)
    task, design = next(iter(study.tasks.values())), Design(study)
    chosen = several_models(pilot.models() if pilot and not models else models, task, reference)
    if min(map(study.trials, study.levels)) < FEWEST_CHOICES:
        raise UserError(f"A fit needs at least {FEWEST_CHOICES} trials, and this study has fewer.")
    check_size("--agents", agents, study, len(chosen))
    check_names(chosen, bounds or {})
    check_times(chosen, ())
    people = populations(study, chosen, assumptions, pilot, design.within)
    fitters = [Fitter(each, run.seed, bounds or {}) for each in people]
    if group:
        group.check_names({name: 0 for fitter in fitters for name in fitter.free})
    cohorts = [Cohort.of(each, study, agents, run) for each in people]
    size = MAX_SIMULATED_TRIALS if group else batches.TRIALS_PER_FITTED_BATCH
    rows = summarised(cohorts, partial(_refit, design, fitters, group, run), run, "Fitting", size)
    scores = ["ibic", "converged"] if group else ["bic"]
    fits = rows.loc[rows["fitted"].notna(), [*AGENT, "fitted", "log_likelihood", *scores, "gain"]]
    columns = [*ESTIMATE, "recovered_alone", "converged", "length", "trials"]
    found = rows.rename(columns={"simulated": "model"}).reindex(columns=columns)
    found = found.dropna(subset="parameter").astype({"at_bound": int})
    planned = found.loc[found["length"] == 1, columns[:-2] if group else ESTIMATE]
    alone = found.assign(recovered=found["recovered_alone"].fillna(found["recovered"]))
    return Recovery(study, chosen, people, agents, fits, planned, alone)


def _refit(
    design: Design,
    fitters: Sequence[Fitter],
    group: Settings | None,
    run: Run,
    batch: Cohort,
    trials: pd.DataFrame,
) -> pd.DataFrame:
    """A row for each agent and `fitted` model, and one for each estimate of a `parameter`."""
    data, rows = as_data(batch, trials), []
    gains = design.scores(["reward"], batch, trials)["reward"]
    for fitter in (each for each in fitters if each.people.condition == batch.condition):
        fits = fitter.fits(data, group)
        for agent, (found, gain) in enumerate(zip(fits, gains, strict=True), batch.first + 1):
            scores = {key: found.get(key) for key in ("log_likelihood", "bic", "ibic", "converged")}
            rows.append({"agent": agent, "fitted": fitter.people.model.name, "gain": gain} | scores)
        if fitter.people.model.name != batch.model.name:
            continue
        rows += _estimates(batch, 1, fits, fitter.fits(data) if group else fits)
        for length in OTHER_LENGTHS if fitter.free else ():
            # A short session may lack the choices, or a split parameter's level, that a fit needs.
            with suppress(UserError):
                fits = fitter.fits(_resized(data, length, batch, run))
                rows += _estimates(batch, length, fits, fits) if len(fits) == len(gains) else []
    return pd.DataFrame(rows)


def _estimates(batch: Cohort, length: float, fits: list[Row], alone: list[Row]) -> Iterator[Row]:
    for index, (values, found) in enumerate(zip(batch.values, fits, strict=True)):
        shared: Row = {"agent": batch.first + index + 1, "length": length}
        shared |= {key: found.get(key) for key in ("trials", "converged")}
        for row in batches.estimates(values, found):
            yield row | shared | {"recovered_alone": alone[index][row["parameter"]]}


def _resized(data: Data, length: float, batch: Cohort, run: Run) -> Data:
    trials = data.trials
    if length < 1:
        people = trials.groupby("participant")["trial"]
        return replace(data, trials=trials[people.cumcount() < length * people.transform("size")])
    again = as_data(batch, batch.trials(run, "play again")).trials
    codes = pd.Series(trials["participant"].unique(), again["participant"].unique())
    again = again.assign(
        participant=again["participant"].map(codes),
        **{name: again[name] + trials[name].max() for name in ("game", "trial")},
    )
    both = pd.concat([trials, again]).sort_values("participant", kind="stable", ignore_index=True)
    return replace(data, trials=both)
