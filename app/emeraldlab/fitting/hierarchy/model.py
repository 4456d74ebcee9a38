"""One model's hierarchy: from the group to each person's parameters, and on to their likelihood."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple
from zlib import crc32

import numpy as np

from emeraldlab.core.model import Floats, Integers
from emeraldlab.core.trials import Trials
from emeraldlab.fitting.hierarchy.predictors import Predictor
from emeraldlab.fitting.hierarchy.sampler.chains import Target
from emeraldlab.fitting.hierarchy.sampler.population import LogLikelihood, Population, call
from emeraldlab.fitting.hierarchy.settings import Settings
from emeraldlab.fitting.maximum_likelihood.estimation import Plan
from emeraldlab.fitting.results import at_level, factors_of
from emeraldlab.models.maths import cdf, exp, log
from emeraldlab.models.splits import SplitName


class Effect(NamedTuple):
    """What a column does to a parameter's mu. A score has no levels."""

    parameter: str
    column: str
    level: str
    baseline: str
    axis: int
    """The coordinate that it shifts, or that of the baseline."""

    other: int | None = None
    """The level's coordinate, where the parameter is split and the effect is a difference."""

    def __str__(self) -> str:
        if self.level:
            return at_level(self.parameter, self.column, self.level)
        return f"{self.parameter}[{self.column}]"


def _values(x: Floats, ends: Floats, logarithmic: Any) -> Floats:
    """In place, of one place after another. It is compiled."""
    for n in range(len(x)):
        x[n] = cdf(x[n])
    for axis, (low, high) in enumerate(ends):
        span = log(high / low) if logarithmic[axis] else high - low
        for n in range(axis, len(x), len(ends)):
            # Rounding could step outside the range.
            x[n] = min(low * exp(span * x[n]) if logarithmic[axis] else low + span * x[n], high)
    return x


class Hierarchy:
    """Each fitted parameter, and each level of a split one, is a coordinate of people's places."""

    def __init__(
        self,
        plan: Plan,
        people: Sequence[Trials],
        predictors: Mapping[str, Predictor],
        settings: Settings,
    ) -> None:
        self.people, self.settings = people, settings
        self.plans = [plan.for_person(person) for person in people]
        used = {name for each in self.plans for name in each.free}
        self.plan = replace(plan, free={k: ends for k, ends in plan.free.items() if k in used})
        self.name, self.parameters = plan.model.name, list(self.plan.free)
        in_logs = {parameter.name: parameter.logarithmic for parameter in plan.model.parameters}
        self.logarithmic = np.array([in_logs[name] for name in self.parameters], bool)
        self._ends = np.array(list(self.plan.free.values()), float).reshape(-1, 2)

        self.shifts = [
            Effect(name, column, level, "".join(predictors[column].levels[:1]), axis)
            for axis, name in enumerate(self.parameters)
            for column in settings.columns_for(name)
            if column in predictors and column not in dict(factors_of(name))
            for level in predictors[column].levels[1:] or [""]
        ]
        """Of columns that differ between people, unless the parameter is split by them."""
        self.differences = list(self._differences())
        self.paired = [
            effect
            for effect in self.differences
            if effect.column in {*settings.columns_for(effect.parameter)} - {*predictors}
            and effect.column == factors_of(self.parameters[effect.axis])[-1][0]
        ]
        """The differences within people, whose two levels are correlated."""
        self.population = self._population(predictors)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "likelihoods"}

    @cached_property
    def likelihoods(self) -> LogLikelihood:
        """Of values, not places. It points at compiled code, so each process makes its own."""
        return self.plan.likelihoods(self.people)

    @property
    def target(self) -> Target:
        """Its random numbers do not depend on which other models are fitted."""
        seed = self.plan.seed, crc32(self.name.encode())
        return Target(self.population, self.log_likelihood, seed, self.settings.max_draws)

    @property
    def labels(self) -> list[str]:
        """Of the group's vector, for messages."""
        return [
            *self.parameters,
            *(f"the effect {effect}" for effect in self.shifts),
            *(f"the sigma of {name}" for name in self.parameters),
            *(f"the correlation of {effect.parameter}" for effect in self.paired),
        ]

    def log_likelihood(self, places: Floats, who: Integers) -> Floats:
        """Of person `who[n]` at `places[n]`."""
        return self.likelihoods(self.values(places), who)

    def values(self, places: Floats) -> Floats:
        """The value at the fraction Φ(x) of each parameter's range, along the last axis."""
        flat = np.array(places, float, order="C").ravel()
        return call(_values, flat, self._ends, self.logarithmic).reshape(places.shape)

    def elements(self, effect: Effect) -> list[int]:
        """Where in the group's vector it stands: its own term, or its two levels' mu."""
        if effect.other is None:
            return [len(self.parameters) + self.shifts.index(effect)]
        return [effect.other, effect.axis]

    def draws_of(self, effect: Effect, groups: Floats) -> Floats:
        """From group vectors along the last axis."""
        first, *baseline = self.elements(effect)
        return np.asarray(groups[..., first] - groups[..., baseline].sum(-1))

    def _differences(self) -> Iterator[Effect]:
        """Of each level from the first. Where columns are joined, the others are held level."""
        baselines: dict[tuple[str, str], tuple[str, int]] = {}
        for axis, name in enumerate(self.parameters):
            for column, level in factors_of(name):
                rest = SplitName.parse(name).parameter
                for other in (factor for factor in factors_of(name) if factor[0] != column):
                    rest = at_level(rest, *other)
                baseline, first = baselines.setdefault((rest, column), (level, axis))
                if first != axis:
                    yield Effect(rest, column, level, baseline, first, axis)

    def _population(self, predictors: Mapping[str, Predictor]) -> Population:
        size, prior = len(self.parameters), self.settings.prior
        weights = [predictors[each.column].weights(self.people, each.level) for each in self.shifts]
        priors = [prior("mu", name) for name in self.parameters]
        priors += [prior("effect", effect.parameter) for effect in self.shifts]
        priors += [prior("sigma", name) for name in self.parameters]
        return Population(
            np.vstack([np.ones((size, len(self.people))), *weights]),
            np.array([*range(size), *(effect.axis for effect in self.shifts)], np.int64),
            np.array([(each.axis, each.other) for each in self.paired], np.int64).reshape(-1, 2),
            np.array([normal.mean for normal in priors]),
            np.array([normal.sd for normal in priors]),
        )
