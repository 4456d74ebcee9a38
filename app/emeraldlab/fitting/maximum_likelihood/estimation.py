"""Fits one model to one person: to all their trials, and to all but those of each fold."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import log
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from emeraldlab.core.errors import UserError
from emeraldlab.core.model import Floats, Integers, Parameter
from emeraldlab.core.trials import Trials
from emeraldlab.fitting.likelihood import Bounds, Fold, Surface
from emeraldlab.fitting.maximum_likelihood.search import best_points
from emeraldlab.models import splits
from emeraldlab.models.bound import BoundModel
from emeraldlab.models.parameters import check_names, checked, meant_for, parameter_values
from emeraldlab.models.splits import MOST_LEVELS, SplitName

Cuts = str | Sequence[int] | None
"""`paper`, `games`, `all`, `none` (or None), or the numbers of the trials to hold out."""

# Trials 10, 30, …, 150 of the paper's 150.
PAPER_CUTS = np.arange(10, 151, 20) / 150
NEAR_BOUND = 1e-3


@dataclass(frozen=True)
class Plan:
    """Everything but the data that decides a model's fits."""

    model: BoundModel
    values: dict[str, float]
    free: dict[str, tuple[float, float]]
    cuts: str | tuple[int, ...]
    seed: int
    fixed: dict[str, float] = field(default_factory=dict)
    """The values that the user set."""

    def for_person(self, person: Trials) -> "Plan":
        """With their task's defaults, and without fitting what has no effect on them."""
        model, unused = self.model.suited(person.designs, person.scale), self.unused(person)
        values = self.values
        if model != self.model:
            values = parameter_values(model, self.fixed, likelihood=True)
        free = {name: ends for name, ends in self.free.items() if name not in unused}
        return replace(self, model=model, values=values, free=free)

    def likelihoods(self, people: Sequence[Trials]) -> Callable[[Floats, Integers], Floats]:
        """Scores person `who[n]` at `values[n]`, in the order of `free`, with no floor."""
        free = {name: low for name, (low, _) in self.free.items()}
        return self.model.likelihoods(people, [free | self.for_person(p).values for p in people])

    def unused(self, person: Trials) -> set[str]:
        """What the feedback leaves without effect, and the levels that they never met."""
        shown = set(person.columns["feedback"])
        met = splits.levels_of([person], splits.columns_of(self.model.levels))
        names = map(SplitName.parse, self.model.levels)
        unmet = {str(name) for name in names if name.level not in met[name.column]}
        return unmet | self.model.unused_parameters(person.designs[0], shown)


class Estimate(NamedTuple):
    """Plain values only, since finished ones are saved as JSON."""

    log_likelihood: float
    values: dict[str, float]
    fitted: list[str]
    at_bound: list[str]
    held_out: list[float]
    """The log-likelihood of each choice in `held_out_rows`."""


def plans_for(
    models: Sequence[BoundModel],
    params: Mapping[str, Any],
    bounds: Bounds,
    cuts: Cuts,
    seed: int,
    split: Mapping[str, str] | None = None,
    people: Sequence[Trials] = (),
) -> list[Plan]:
    """`params`, `bounds` and `split` apply to every model that has a parameter of that name.

    The `people` tell the levels of the columns that parameters are split by.
    """
    columns = splits.with_splits(split, [*params, *bounds])
    check_names(models, [*params, *bounds, *columns])
    if both := sorted(params.keys() & bounds.keys()):
        raise UserError(f"{both[0]} has both a fixed value and bounds. Give one or the other.")
    check_times(models, people)
    levels = splits.levels_of(people, columns.values())
    splits.check_levels([*params, *bounds], levels)
    for column, found in levels.items():
        if len(found) > MOST_LEVELS:
            raise UserError(f"{column} has {len(found):,} levels; split by at most {MOST_LEVELS}.")
    names = dict.fromkeys(
        str(SplitName(k, c, level)) for k, c in columns.items() for level in levels[c]
    )
    plans = []
    for unsplit in models:
        model = replace(unsplit, levels=tuple(meant_for(unsplit, names)))
        fixed, free = meant_for(model, params), {}
        for parameter in model.parameters:
            name, parent = parameter.name, SplitName.parse(parameter.name).parameter
            ends = bounds.get(
                name, None if parent in fixed else bounds.get(parent, parameter.bounds)
            )
            if ends is not None and name not in fixed:
                free[name] = _checked_bounds(model, parameter, ends)
        values = parameter_values(model, fixed, likelihood=True)
        plans.append(Plan(model, values, free, _checked_cuts(cuts), seed, fixed))
    return plans


def check_times(models: Sequence[BoundModel], people: Sequence[Trials]) -> None:
    """A density of times is no probability of choices, so the two are never ranked together."""
    timed = [model.name for model in models if model.uses_times]
    if timed and (others := [model.name for model in models if not model.uses_times]):
        raise UserError(
            f"{timed[0]} explains response times and {others[0]} only choices, so their "
            "likelihoods cannot be compared. Fit them in separate runs, and compare the "
            "pseudo-R² of their held-out choices."
        )
    if timed and people and all(np.isnan(person.seconds).all() for person in people):
        raise UserError(
            f"{timed[0]} needs response times, and these trials have none. Name their column, in "
            "milliseconds, with --column rt_ms=NAME."
        )


def held_out(person: Trials, cuts: str | tuple[int, ...]) -> list[tuple[Fold, Integers]]:
    """Each fold, with the choices that its fit predicts.

    A cut point on a trial that is not scored passes to the next that is.
    """
    scored, steps = np.flatnonzero(person.scored), person.steps
    if cuts == "games":
        folds = [(game.rows.start * steps, game.rows.stop * steps) for game in person.games]
        found = [(fold, scored[slice(*scored.searchsorted(fold))]) for fold in folds]
        return [(fold, rows) for fold, rows in found if 0 < len(rows) < len(scored)]
    trials = np.unique(scored // steps)
    if cuts != "all":
        # Games follow each other, so cut points count through all of them.
        clock, elapsed = person.time.copy(), 0
        for game in person.games:
            clock[game.rows.start : game.rows.stop] += elapsed
            elapsed += game.task.trials
        wanted = np.rint(PAPER_CUTS * clock[-1]) if cuts == "paper" else np.array(cuts)
        places = np.unique(np.append(0, clock[trials].searchsorted(wanted)))
        trials = trials[places[places < len(trials)]]
    return [
        ((row, len(person.scored)), scored[slice(*scored.searchsorted([row, row + steps]))])
        for row in (trials[1:] * steps).tolist()
    ]


def held_out_rows(person: Trials, cuts: str | tuple[int, ...]) -> Integers:
    return np.concatenate([np.empty(0, np.int64), *(rows for _, rows in held_out(person, cuts))])


def estimate(job: tuple[Plan, Trials]) -> Estimate:
    plan, person = job[0].for_person(job[1]), job[1]
    surface = Surface(plan.model, person, plan.values, plan.free)
    tests = held_out(person, plan.cuts)
    folds = [*(fold for fold, _ in tests), (len(person.scored),) * 2]
    *earlier, values = map(surface.values_at, best_points(surface, folds, plan.seed), folds)
    predicted = (
        surface.choice_scores(best)[rows] for best, (_, rows) in zip(earlier, tests, strict=True)
    )
    unused = plan.unused(person)
    return Estimate(
        log_likelihood=float(surface.scores(values).sum()),
        values={name: value for name, value in values.items() if name not in unused},
        fitted=list(plan.free),
        at_bound=list(_at_bound(plan.model, values, plan.free)),
        held_out=[score for scores in predicted for score in scores.tolist()],
    )


def _at_bound(model: BoundModel, values: Mapping[str, float], free: Bounds) -> Iterable[str]:
    for parameter in model.parameters:
        if parameter.name in free:
            numbers = (values[parameter.name], *free[parameter.name])
            value, low, high = map(log, numbers) if parameter.logarithmic else numbers
            if min(value - low, high - value) <= NEAR_BOUND * (high - low):
                yield parameter.name


def _checked_bounds(model: BoundModel, parameter: Parameter, ends: Any) -> tuple[float, float]:
    name = parameter.name
    if not isinstance(ends, tuple | list) or len(ends) != 2:
        raise UserError(f"Bounds of {name}: expected a low and a high value, not {ends!r:.80}.")
    low, high = (checked(parameter, end) for end in ends)
    if low >= high:
        raise UserError(f"Bounds of {name}: expected {low:g} to be below {high:g}.")
    if parameter.logarithmic and low <= 0:
        raise UserError(f"Bounds of {name}: expected both above 0, as its logarithm is searched.")
    if SplitName.parse(name).parameter in model.likelihood_values and parameter.bounds is None:
        raise UserError(f"{name} cannot be fitted: likelihoods of {model.name} need it fixed.")
    return low, high


def _checked_cuts(cuts: Cuts) -> str | tuple[int, ...]:
    if cuts is None or (isinstance(cuts, str) and cuts == "none"):
        return ()
    if isinstance(cuts, str):
        if cuts in ("paper", "games", "all"):
            return cuts
    elif isinstance(cuts, Collection) and all(
        isinstance(cut, Integral) and 2 <= cut < 2**31 for cut in cuts
    ):
        return tuple(sorted(map(int, cuts)))
    raise UserError(
        "cuts: expected paper, all, none, games or a list of trial numbers from 2, "
        f"not {cuts!r:.80}."
    )
