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
    """Of the group, with its prior. Outside its bounds it is NaN."""


def odds_of(levels: Any) -> tuple[Any, float]:
    """exp(levels − top) of wide numbers, by a series and nine squarings, and their top."""
    top = max(levels)
    x = max(levels - top, -128.0) * 2.0**-9
    odds = 1 + x * (1 + x * (1 / 2 + x * (1 / 6 + x * (1 / 24 + x * (1 / 120)))))
    for _ in range(9):
        odds = odds * odds
    return odds, top


def mixtures_at(population: Population, bumps: Floats, group: Floats) -> Mixtures:
    people, size = len(bumps), bumps.shape[1] - 1
    expected, precision = expected_places(population, group), np.zeros((size + 1, size + 1))
    peak, density = fill_precision(population, group, precision[:size, :size]), 0.0
    roots, shares, integrals = np.empty(bumps.shape), np.empty((people, WIDTH)), np.empty(people)
    for who in range(people):
        given, found = wide(bumps)[who], wide(roots)[who]
        volumes = inverse = given[0, 0] * 0 + 1
        # Cholesky's method.
        for column in range(size + 1):
            pull = 0.0
            for row in range(size * (column < size)):
                pull -= precision[row, column] * expected[who, row]
            for row in range(column, size + 1):
                cell = given[row, column] + (precision[row, column] if row < size else pull)
                for inner in range(column):
                    cell -= found[row, inner] * found[column, inner]
                if row == column < size:
                    inverse = 1 / sqrt(cell)
                    volumes *= inverse
                found[row, column] = cell * inverse if column < size else cell
        odds, top = odds_of(found[size, size] * -0.5)
        total = sum(odds * volumes)
        wide(shares)[who] = odds * volumes * (1 / total)
        # The first bump is 1, so its last cell holds only what the group gives to all of them.
        integrals[who] = log(total) + peak + roots[who, size, size, 0] / 2 + top
        density += integrals[who]
    for index, sd in enumerate(population.prior_sd):
        density -= ((group[index] - population.prior_mean[index]) / sd) ** 2 / 2
    return Mixtures(group, bumps, shares, roots, integrals, peak, density)


def slope_at(population: Population, mixtures: Mixtures) -> Floats:
    """Of `log_density`: the slope given people's places, averaged over those (Fisher 1925)."""
    people, size, group = len(mixtures.roots), mixtures.roots.shape[1] - 1, mixtures.group
    away, scatter = expected_places(population, group), np.zeros((size, size))
    room = np.zeros((size + 1, size + 1, WIDTH))
    for who in range(people):
        roots, shares, inverse = wide(mixtures.roots)[who], wide(mixtures.shares)[who], wide(room)
        # A root's inverse has the mean as its last row, and a root of the covariance above that.
        for column in range(size - 1, -1, -1):
            inverse[column, column] = 1 / roots[column, column]
            for row in range(column + 1, size + 1):
                cell = roots[size, column] * (-1.0 if row == size else 0.0)
                for inner in range(column + 1, min(row + 1, size)):
                    cell -= inverse[row, inner] * roots[inner, column]
                inverse[row, column] = cell * inverse[column, column]
        for axis in range(size):
            inverse[size, axis] -= away[who, axis]
            away[who, axis] = sum(shares * inverse[size, axis])
        for tie in range(size + len(population.pairs)):
            one = tie if tie < size else population.pairs[tie - size, 0]
            other, total = tie if tie < size else population.pairs[tie - size, 1], shares * 0
            for row in range(max(one, other), size + 1):
                total += inverse[row, one] * inverse[row, other]
            scatter[one, other] = scatter[other, one] = scatter[one, other] + sum(shares * total)
    # `away` is now each person's mean distance from the group, and `scatter` sums its products.
    sigmas, slope = len(population.axis), np.zeros(len(group))
    precision = np.zeros((size, size))
    fill_precision(population, group, precision)
    spread = precision @ scatter
    for index in range(sigmas + size):
        shortfall = population.prior_mean[index] - group[index]
        slope[index] = shortfall / population.prior_sd[index] ** 2
    for other in range(size):
        for term in range(sigmas):
            weight = precision[population.axis[term], other]
            for who in range(people if weight else 0):
                slope[term] += weight * population.design[term, who] * away[who, other]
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
