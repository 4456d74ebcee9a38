"""Checks a fit's arguments against its data, and says what is to be fitted. It compiles nothing."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from emeraldlab.agents.model_lookup import StudyReference, check_seed, several_models
from emeraldlab.core.errors import UserError
from emeraldlab.core.formatting import listing
from emeraldlab.core.trials import Trials
from emeraldlab.data.sources.opening import Data
from emeraldlab.fitting.hierarchy.model import Hierarchy
from emeraldlab.fitting.hierarchy.predictors import Predictor, cells_of, is_within, predictor_of
from emeraldlab.fitting.hierarchy.settings import Effects, Priors, Settings, checked_settings
from emeraldlab.fitting.likelihood import Bounds
from emeraldlab.fitting.maximum_likelihood.estimation import Cuts, Plan, held_out_rows, plans_for
from emeraldlab.fitting.people import JOIN, people_in
from emeraldlab.fitting.visits import VISIT, Visits
from emeraldlab.models.registry import ModelReference
from emeraldlab.models.splits import with_splits
from emeraldlab.models.traits import profile

FEWEST_CHOICES = 2


class Work(NamedTuple):
    people: list[Trials]
    left_out: dict[str, str]
    plans: list[Plan]
    settings: Settings | None
    """None stands for a fit to each person alone."""

    predictors: dict[str, Predictor]

    def hierarchies(self, people: Sequence[Trials]) -> list[Hierarchy]:
        """For `people`, who may since have got a language model's scores."""
        assert self.settings
        return [Hierarchy(plan, people, self.predictors, self.settings) for plan in self.plans]


def prepare(
    data: Data,
    models: ModelReference | Sequence[ModelReference] | None,
    study: StudyReference | None,
    seed: int,
    params: Mapping[str, float],
    bounds: Bounds,
    split: Mapping[str, str] | None,
    cuts: Cuts,
    hierarchical: bool,
    effects: Effects | None,
    priors: Priors | None,
    max_draws: int | None,
) -> Work:
    """The arguments are those of `fit`. Two visits come as `joined_visits`."""
    check_seed(seed)
    settings = checked_settings(hierarchical, effects, priors, max_draws)
    if settings and isinstance(data, Visits):
        settings = replace(settings, effects=[*settings.effects, ("all", VISIT)])
    chosen, split = several_models(models, data.task, study), with_splits(split, ())
    cells = {column: cells_of(data, column) for _, column in (settings.effects if settings else ())}
    within = [column for column in cells if is_within(column, cells[column])]
    # An effect within people is a split whose two levels are correlated.
    free = {p.name for model in chosen for p in model.unsplit if p.bounds or p.name in bounds}
    for name in free - params.keys():
        if settings and (columns := [k for k in settings.columns_for(name) if k in within]):
            others = [k for k in split.get(name, "").split(JOIN) if k not in ("", *columns)]
            split[name] = JOIN.join([*others, *columns])
    split = with_splits(split, [*params, *bounds])

    left_out, everyone = dict(data.left_out), list(people_in(data, split.values()))
    for column, values in cells.items():
        gaps = values.isna().groupby(level=0).agg("any" if column in within else "all")
        left_out |= dict.fromkeys(gaps.index[gaps], f"no value of {column}")
    few = (person.participant for person in everyone if len(person) < FEWEST_CHOICES)
    left_out |= dict.fromkeys(few, f"fewer than {FEWEST_CHOICES} choices")
    if not (people := [person for person in everyone if person.participant not in left_out]):
        reasons = dict.fromkeys(left_out[person.participant] for person in everyone)
        raise UserError(f"Nobody is left to fit. People have {listing(reasons)}.")
    codes = [person.participant for person in people]
    between = {k: values.groupby(level=0).first() for k, values in cells.items() if k not in within}
    predictors = {column: predictor_of(column, values[codes]) for column, values in between.items()}
    if isinstance(cuts, str) and cuts == "auto":
        has_games = any(len(person.games) > 1 for person in people)
        cuts = profile(people[0].games[0].design).briefing.cuts if has_games else "paper"
        cuts = None if settings else cuts
    plans = plans_for(chosen, params, bounds, cuts, seed, split, people)
    _check_cuts(plans[0].cuts, people, bool(settings))
    work = Work(people, left_out, plans, settings, predictors)
    if settings:
        settings.check_names(
            [name for each in work.hierarchies(people) for name in each.parameters]
        )
        if not predictors and any(key.endswith("effect") for key in settings.priors):
            raise UserError(
                "--prior: an effect's prior is for a column that differs between people. Levels "
                "within people each have a mu, with the prior of mu."
            )
    return work


def _check_cuts(cuts: str | tuple[int, ...], people: list[Trials], hierarchical: bool) -> None:
    if hierarchical and cuts:
        raise UserError("A hierarchical fit holds nothing out, so --cuts can only be none.")
    if cuts in ((), "paper", "all") or any(len(held_out_rows(person, cuts)) for person in people):
        return
    if cuts == "games":
        raise UserError("cuts: nobody made choices in more than one game. Give paper, all or none.")
    raise UserError(f"cuts: nobody made a choice on or after trial {cuts[0]}.")
