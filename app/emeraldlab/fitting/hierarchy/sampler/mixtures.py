"""The posterior as it would be if bumps were likelihoods. The functions are written to be compiled.

A person's bumps times the group's distribution are a mixture of normals, whose integral is known.
So people can be integrated out, and the group alone has a density with a gradient. A person's
components are worked on together, as `wide` numbers.
"""

from math import log, sqrt
from typing import Any, NamedTuple

import numpy as np

from emeraldlab.core.model import Floats
from emeraldlab.fitting.hierarchy.sampler.population import (
    Population,
    expected_places,
    fill_precision,
)
from emeraldlab.models.engine.primitives import WIDTH, wide


class Mixtures(NamedTuple):
    """Arrays begin with the person and end with the component, of which the first is the group."""

    group: Floats
    bumps: Floats
    shares: Floats
    roots: Floats
    """Lower triangles. For each, rootᵀ·(place, 1) is standard normal, but for its last cell."""

    log_integrals: Floats
    """Of each person's bumps, over the group's distribution."""

    log_peak: float
    """Of that distribution, but for a constant."""

    log_density: float
    """Of the group, with its prior, and next its slope. Outside its bounds it is NaN."""

    slope: Floats


def odds_of(levels: Any) -> tuple[Any, float]:
    """exp(levels − top) of wide numbers, by a series and nine squarings, and their top."""
    top = max(levels)
    x = max(levels - top, -128.0) * 2.0**-9
    odds = 1 + x * (1 + x * (1 / 2 + x * (1 / 6 + x * (1 / 24 + x * (1 / 120)))))
    for _ in range(9):
        odds = odds * odds
    return odds, top


def mixtures_at(population: Population, bumps: Floats, group: Floats) -> Mixtures:
    people, size, pairs = len(bumps), bumps.shape[1] - 1, population.pairs
    away, precision = expected_places(population, group), np.zeros((size + 1, size + 1))
    peak, density = fill_precision(population, group, precision[:size, :size]), 0.0
    roots, shares, integrals = np.empty(bumps.shape), np.empty((people, WIDTH)), np.empty(people)
    room, tally = np.zeros((size + 1, size + 1, WIDTH)), np.zeros((size, size, WIDTH))
    pulls, inverse, scatter = away @ precision[:size, :size].copy(), wide(room), wide(tally)
    for who in range(people):
        given, found = wide(bumps)[who], wide(roots)[who]
        for column in range(size):
            precision[size, column] = -pulls[who, column]
        volumes = given[0, 0] * 0 + 1
        # Cholesky's method. The root's inverse has the mean as its last row, and a root of the
        # covariance above that. It is kept transposed.
        for column in range(size + 1):
            line = found[column]
            pivot = given[column, column] + precision[column, column]
            for inner in range(column):
                pivot -= line[inner] * line[inner]
            scale = 1 / sqrt(pivot) if column < size else pivot * 0 + 1
            line[column], inverse[column, column], volumes = pivot * scale, scale, volumes * scale
            for row in range(column + 1, size + 1):
                cell, other = given[row, column] + precision[row, column], found[row]
                for inner in range(column):
                    cell -= other[inner] * line[inner]
                other[column] = cell * scale
            for row in range(column):
                other = inverse[row]
                cell = other[row] * line[row]
                for inner in range(row + 1, column):
                    cell += other[inner] * line[inner]
                other[column] = cell * (0 - scale)
        odds, top = odds_of(found[size, size] * -0.5)
        total = sum(odds * volumes)
        wide(shares)[who] = weights = odds * volumes * (1 / total)
        # The first bump is 1, so its last cell holds only what the group gives to all of them.
        integrals[who] = log(total) + peak + roots[who, size, size, 0] / 2 + top
        density += integrals[who]
        for axis in range(size):
            inverse[axis, size] -= away[who, axis]
            away[who, axis] = sum(weights * inverse[axis, size])
        for tie in range(size + len(pairs)):
            one, two = (tie, tie) if tie < size else (pairs[tie - size, 0], pairs[tie - size, 1])
            moment = inverse[one, size] * inverse[two, size]
            for inner in range(max(one, two), size):
                moment += inverse[one, inner] * inverse[two, inner]
            scatter[one, two] = scatter[two, one] = scatter[one, two] + weights * moment
    for index, sd in enumerate(population.prior_sd):
        density -= ((group[index] - population.prior_mean[index]) / sd) ** 2 / 2
    slope = _slope(population, group, precision[:size, :size].copy(), away, tally.sum(2))
    return Mixtures(group, bumps, shares, roots, integrals, peak, density, slope)


def _slope(
    population: Population, group: Floats, precision: Floats, away: Floats, scatter: Floats
) -> Floats:
    """The slope given people's places, averaged over those (Fisher 1925).

    `away` is each person's mean distance from the group, and `scatter` sums its products.
    """
    (people, size), sigmas, slope = away.shape, len(population.axis), np.zeros(len(group))
    spread, pulls = precision @ scatter, population.design @ away @ precision
    for index in range(sigmas + size):
        shortfall = population.prior_mean[index] - group[index]
        slope[index] = shortfall / population.prior_sd[index] ** 2
    for term, axis in enumerate(population.axis):
        slope[term] += pulls[term, axis]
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
