"""Where simulated people's parameters come from: ranges, fixed values or a pilot's fits."""

import warnings
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator

from emeraldlab.core.errors import UserError, suggestion
from emeraldlab.data.reading.cells import as_numbers
from emeraldlab.data.tables import Table
from emeraldlab.fitting.results import by_bic, read_results
from emeraldlab.models import parameters
from emeraldlab.models.bound import BoundModel
from emeraldlab.models.parameters import Span, checked, meant_for, parameter_values
from emeraldlab.models.splits import SplitName, level_of
from emeraldlab.study.schema.frozen import Study


@dataclass(frozen=True)
class Assumption:
    """One `--range` or `--param`."""

    name: str
    value: Span | float
    scope: str = ""
    """A model's name, or words that pick conditions and a level within people. Empty: all."""


@dataclass(frozen=True)
class Pilot:
    path: Path
    """A folder that `fit` wrote, or its fits.csv."""

    by_condition: bool = False
    """Whether a condition draws only on the people who were in it."""

    def models(self) -> list[str]:
        """The fitted models' names, the one with the lowest mean BIC first."""
        rows = self._read().rows
        return by_bic(rows) if "bic" in rows else list(rows["model"].dropna().unique())

    def people(self, model: BoundModel, condition: str, needed: Collection[str]) -> pd.DataFrame:
        """The `model`'s values for each person who has all `needed` parameters."""
        declared = {parameter.name: parameter for parameter in model.unsplit}
        table = self._read(declared)
        rows = table.rows[table.rows["model"] == model.name]
        if rows.empty:
            fitted = ", ".join(self.models())
            raise UserError(f"{table.name} holds no fits of {model.name}, only of {fitted}.")
        if self.by_condition and (rows := rows[rows["condition"] == condition]).empty:
            raise UserError(
                f"{table.name} has nobody in the condition '{condition}'. "
                "Without --by-condition, every condition draws on the whole pilot."
            )
        table, people = replace(table, rows=rows), pd.DataFrame(index=rows.index)
        if "converged" in rows and (as_numbers(table, "converged") == 0).any():
            problem = f"The fit of {model.name} in {table.name} did not converge"
            warnings.warn(f"{problem}, so its people may be unlike the real ones.", stacklevel=2)
        for name in meant_for(model, dict.fromkeys(rows.dropna(axis=1, how="all").columns)):
            values, (low, high) = as_numbers(table, name), declared[_parent(name)].limits
            table.refuse((values < low) | (values > high), name, f"{low} to {high}")
            people[name] = values.astype(float)
        people = people.dropna(subset=[name for name in people if _parent(name) in needed])
        people = people.dropna(axis=1)
        if lacking := sorted(set(needed) - set(map(_parent, people) if len(people) else ())):
            raise UserError(
                f"{table.name} gives no {' and '.join(lacking)} for {model.name}, which the "
                f"condition '{condition}' needs. Set it with --range or --param."
            )
        return people

    def _read(self, numbers: Collection[str] = ()) -> Table:
        file = self.path / "fits.csv" if self.path.is_dir() else self.path
        table = read_results(file, "--pilot", ["condition"] * self.by_condition, numbers)
        if table.rows["model"].isna().all():
            raise UserError(f"{file} holds no fits.")
        return table


@dataclass(frozen=True)
class Population:
    """The people of one model in one condition."""

    model: BoundModel
    condition: str
    fixed: dict[str, float]
    """The same for everyone, and known to the fit."""

    spans: dict[str, Span]
    pilot: pd.DataFrame
    """A row per person, with the parameters that come from the pilot."""

    @property
    def varied(self) -> list[str]:
        return [*self.pilot.columns, *(n for n, span in self.spans.items() if span.low < span.high)]

    def draw(self, count: int, rng: Generator) -> list[dict[str, float]]:
        """Values for so many agents, in the form that a likelihood can score."""
        shared = parameter_values(self.model, likelihood=True) | self.fixed
        # Whole people are drawn, which keeps the correlations between their parameters.
        people: Any = self.pilot.to_dict("records") or [{}]
        return [
            shared | people[n] | {name: span.at(rng.random()) for name, span in self.spans.items()}
            for n in rng.integers(len(people), size=count)
        ]

    def __str__(self) -> str:
        parts = [f"{name} {span}" for name, span in self.spans.items()]
        parts += [f"{name} = {value:g}" for name, value in self.fixed.items()]
        if not self.pilot.empty:
            people = f"{len(self.pilot)} {'person' if len(self.pilot) == 1 else 'people'}"
            parts.insert(0, f"{', '.join(self.pilot.columns)} from the pilot's {people}")
        return "; ".join(parts) or "no parameters"


def populations(
    study: Study,
    models: Sequence[BoundModel],
    assumptions: Sequence[Assumption] = (),
    pilot: Pilot | None = None,
    within: Mapping[str, Sequence[Any]] | None = None,
) -> list[Population]:
    """One for each model and condition.

    Args:
        study: Of one part.
        models: Those that play.
        assumptions: One with a scope overrides one without, and any overrides the pilot.
        pilot: Its people replace the usual ranges.
        within: The columns that vary within people, with the levels that a scope may name.
    """
    assumptions = _checked([_by_level(each, within or {}) for each in assumptions], models, study)
    games = {condition: study.tasks_of(study.main, condition) for condition in study.levels}
    found = []
    for model in models:
        # All conditions share the ranges, so that their people are alike.
        usual = parameters.usual_spans(model.suited(study.tasks.values()))
        for condition, tasks in games.items():
            given = {
                each.name: each.value
                for each in assumptions
                if each.scope in ("", model.name) or condition in matching(each.scope, games)
            }
            suited = model.suited(tasks)
            unused = set.intersection(*map(suited.unused_parameters, tasks))
            found.append(_population(suited, condition, usual, given, unused, pilot))
    return found


def described(people: Sequence[Population]) -> list[str]:
    """A line for each model, and for each set of conditions in which its `people` differ."""
    alike: dict[str, dict[str, list[str]]] = {}
    for each in people:
        alike.setdefault(each.model.name, {}).setdefault(str(each), []).append(each.condition)
    return [
        f"{model}: {words}" + f" (in {', '.join(map(repr, conditions))})" * (len(kinds) > 1)
        for model, kinds in alike.items()
        for words, conditions in kinds.items()
    ]


def matching(words: str, conditions: Collection[str]) -> list[str]:
    """The condition of this name, or all that have each `setting=value` or bare value."""
    if words in conditions:
        return [words]
    wanted = set(words.lower().replace(",", " ").split())
    return [name for name in conditions if wanted and wanted <= _words_of(name)]


def conditions_meant(words: str, conditions: Collection[str], otherwise: str = "") -> list[str]:
    """Those `matching`, or an error that ends with what the words could `otherwise` have meant."""
    if found := matching(words, conditions):
        return found
    known = {word for name in conditions for word in _words_of(name)}
    raise UserError(
        f"No condition matches '{words:.80}'.{suggestion(words, known)} "
        f"Conditions: {'; '.join(conditions)}.{otherwise}"
    )


def _words_of(condition: str) -> set[str]:
    pairs = condition.lower().split()
    return {*pairs, *(pair.partition("=")[2] for pair in pairs)}


def _parent(name: Any) -> str:
    return SplitName.parse(name).parameter


def _by_level(assumption: Assumption, within: Mapping[str, Sequence[Any]]) -> Assumption:
    """A level within people moves from the scope to the name: horizon=6:beta is beta[horizon=6]."""
    words = assumption.scope.replace(",", " ").split()
    named = [
        (word, SplitName(assumption.name, column, level))
        for column, levels in within.items()
        for level in map(level_of, levels)
        for word in words
        if word.lower() in _words_of(f"{column}={level}")
    ]
    if len(named) > 1:
        raise UserError(f"'{assumption.scope}' names several levels within people. Name one.")
    for word, name in named:
        return Assumption(str(name), assumption.value, " ".join(w for w in words if w != word))
    return assumption


def _checked(
    assumptions: Sequence[Assumption], models: Sequence[BoundModel], study: Study
) -> list[Assumption]:
    """Those without a scope first."""
    seen, names = set(), ", ".join(model.name for model in models)
    for each in assumptions:
        named = [model for model in models if model.name == each.scope]
        if each.scope and not named:
            conditions_meant(each.scope, study.levels, f" Nor is it a model of this run: {names}.")
        parameters.check_names(named or models, [each.name])
        if (each.scope, each.name) in seen:
            raise UserError(f"{each.name} is given twice.")
        seen.add((each.scope, each.name))
    return sorted(assumptions, key=lambda each: bool(each.scope))


def _population(
    model: BoundModel,
    condition: str,
    usual: Mapping[str, Span],
    given: Mapping[str, Span | float],
    unused: Collection[str],
    pilot: Pilot | None,
) -> Population:
    declared, fixed, spans = {each.name: each for each in model.unsplit}, {}, {}
    for name, value in meant_for(model, given).items():
        if not isinstance(value, Span):
            fixed[name] = checked(declared[_parent(name)], value)
        elif _parent(name) not in unused:
            spans[name] = Span(*(checked(declared[_parent(name)], end) for end in value))
    free = {name: span for name, span in usual.items() if name not in (*given, *unused)}
    if pilot is None:
        return Population(model, condition, fixed, free | spans, pd.DataFrame())
    people, varying = pilot.people(model, condition, free), []
    defaults = parameter_values(model, likelihood=True)
    for name in (name for name in people.columns if not {name, _parent(name)} & {*given, *unused}):
        if _parent(name) in free or people[name].nunique() > 1:
            varying.append(name)
        elif not np.isclose(setting := float(people[name].iloc[0]), defaults.get(name, np.nan)):
            fixed[name] = setting
    return Population(model, condition, fixed, spans, people[varying])
