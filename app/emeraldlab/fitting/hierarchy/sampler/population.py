"""The normal distribution that people come from. All but `scattered` are compiled.

A person is a `place`, with a coordinate mu + effects + sigma·z for each parameter. The `group` is
one vector: every mu, every effect, every sigma, and every correlation.
"""

from collections.abc import Callable
from math import inf, log, sqrt
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from emeraldlab.core.model import Floats, Integers
from emeraldlab.models.engine.compiling import compiled

LogLikelihood = Callable[[Floats, Integers], Floats]
"""Of person `who[n]` at `places[n]`. It is never NaN."""

_compiled: dict[Any, Callable[..., Any]] = {}


class Population(NamedTuple):
    """How the group's vector gives each person's distribution."""

    design: Floats
    """(term, person): the weight of each mu and effect."""

    axis: Integers
    """The coordinate that each term shifts."""

    pairs: Integers
    """(correlation, 2): the coordinates that each one ties. Its prior is uniform."""

    prior_mean: Floats
    prior_sd: Floats
    """Of each term, and then of each sigma, whose prior is half-normal."""

    @property
    def sigmas(self) -> slice:
        """Where they stand in the group's vector."""
        return slice(len(self.axis), len(self.prior_sd))


def call(function: Callable[..., Any], *arguments: Any) -> Any:
    """Runs it as machine code, which knows no model and so is compiled only once."""
    if function not in _compiled:
        _compiled[function] = compiled(function, arguments, {}, counted=True).run
    return _compiled[function](*arguments)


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


def log_prior(population: Population, group: Floats) -> float:
    total = 0.0
    for index in range(len(group)):
        if index >= len(population.prior_sd):
            total -= inf if abs(group[index]) >= 1 else 0.0
        else:
            z = (group[index] - population.prior_mean[index]) / population.prior_sd[index]
            total -= inf if index >= len(population.axis) and z <= 0 else z * z / 2
    return total


def slope_given(population: Population, group: Floats, away: Floats, scatter: Floats) -> Floats:
    """Of the group's log posterior, given how far people are from their expected places.

    `scatter` is the sum of the products of those distances.
    """
    (people, size), sigmas, slope = away.shape, len(population.axis), np.zeros(len(group))
    precision, spread = np.zeros((size, size)), np.zeros((size, size))
    fill_precision(population, group, precision)
    for index in range(sigmas + size):
        shortfall = population.prior_mean[index] - group[index]
        slope[index] = shortfall / population.prior_sd[index] ** 2
    for other in range(size):
        for term in range(sigmas):
            tie = precision[population.axis[term], other]
            for person in range(people if tie else 0):
                slope[term] += tie * population.design[term, person] * away[person, other]
        for row in range(size):
            for column in range(size):
                spread[row, column] += precision[row, other] * scatter[other, column]
    for axis in range(size):
        spread[axis, axis] -= people
        slope[sigmas + axis] += spread[axis, axis] / group[sigmas + axis]
    for pair in range(len(population.pairs)):
        first, second = population.pairs[pair, 0], population.pairs[pair, 1]
        correlation = group[sigmas + size + pair]
        ratio = group[sigmas + first] / group[sigmas + second]
        rise = spread[first, second] * ratio - correlation * spread[first, first]
        slope[sigmas + size + pair] = rise / (1 - correlation * correlation)
    return slope


def scattered(
    population: Population, group: Floats, count: int, widening: float, rng: Generator
) -> Floats:
    """(person, draw, coordinate), from the group's distribution without its correlations."""
    expected: Floats = call(expected_places, population, group)[:, None]
    noise = rng.standard_normal((len(expected), count, expected.shape[2]))
    return expected + widening * group[population.sigmas] * noise
