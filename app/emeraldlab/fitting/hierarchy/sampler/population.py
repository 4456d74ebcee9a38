"""The normal distribution that people come from. All but `scattered` are compiled.

A person is a `place`, with a coordinate mu + effects + sigma·z for each parameter. The `group` is
one vector: every mu, every effect, every sigma, and every correlation.
"""

import os
from collections.abc import Callable
from math import log, sqrt
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np
from numpy.random import Generator

from emeraldlab.core.errors import UserError
from emeraldlab.core.model import Floats, Integers
from emeraldlab.models.engine.compiling import compiled

LogLikelihood = Callable[[Floats, Integers], Floats]
"""Of person `who[n]` at `places[n]`. It is never NaN."""

Result = TypeVar("Result")
_compiled: dict[Any, Callable[..., Any]] = {}


class Population(NamedTuple):
    """How the group's vector gives each person's distribution."""

    design: Floats
    """(term, person): the weight of each mu and effect."""

    axis: Integers
    """The coordinate that each term shifts."""

    pairs: Integers
    """(correlation, 2): the coordinates that each one ties, and no other does. Priors are flat."""

    prior_mean: Floats
    prior_sd: Floats
    """Of each term, and then of each sigma, whose prior is half-normal."""

    @property
    def sigmas(self) -> slice:
        """Where they stand in the group's vector."""
        return slice(len(self.axis), len(self.prior_sd))


def call(function: Callable[..., Result], *arguments: Any) -> Result:
    """Runs it as machine code, which knows no model and so is compiled only once."""
    if function not in _compiled:
        if os.environ.get("NUMBA_DISABLE_JIT", "0") != "0":
            raise UserError("A hierarchical fit needs compiled code. Unset NUMBA_DISABLE_JIT.")
        _compiled[function] = compiled(function, arguments, {}, counted=True).run
    return cast(Result, _compiled[function](*arguments))


def expected_places(population: Population, group: Floats) -> Floats:
    """(person, coordinate)."""
    design, axis = population.design, population.axis
    expected = np.zeros((design.shape[1], len(population.prior_sd) - len(axis)))
    for term in range(len(axis)):
        for person in range(len(expected)):
            expected[person, axis[term]] += group[term] * design[term, person]
    return expected


def fill_precision(population: Population, group: Floats, precision: Floats) -> float:
    """Overwrites the cells that are not 0, and gives half the log determinant."""
    sigmas, height = len(population.axis), 0.0
    for axis in range(len(precision)):
        precision[axis, axis] = 1 / (group[sigmas + axis] * group[sigmas + axis])
        height -= log(group[sigmas + axis])
    for pair in range(len(population.pairs)):
        first, second = population.pairs[pair, 0], population.pairs[pair, 1]
        correlation = group[len(population.prior_sd) + pair]
        unshared = 1 - correlation * correlation
        precision[first, first] /= unshared
        precision[second, second] /= unshared
        tie = -correlation * sqrt(precision[first, first] * precision[second, second])
        precision[first, second] = precision[second, first] = tie
        height -= log(unshared) / 2
    return height


def scattered(
    population: Population, group: Floats, count: int, widening: float, rng: Generator
) -> Floats:
    """(person, draw, coordinate), from the group's distribution without its correlations."""
    expected = call(expected_places, population, group)[:, None]
    noise = rng.standard_normal((len(expected), count, expected.shape[2]))
    return expected + widening * group[population.sigmas] * noise
