"""The posterior as it would be if bumps were likelihoods. The functions are written to be compiled.

A person's bumps times the group's distribution are a mixture of normals, whose integral is known.
So people can be integrated out, and the group alone has a density with a gradient. Loops run along
all components of all people, in vector instructions.
"""

from math import log, sqrt
from typing import NamedTuple

import numpy as np

from emeraldlab.core.model import Floats
from emeraldlab.fitting.hierarchy.sampler.population import (
    Population,
    expected_places,
    fill_precision,
)
from emeraldlab.models import maths


class Mixtures(NamedTuple):
    """Bumps, shares and roots end with axes for person and component. The first is the group."""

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


def mixtures_at(population: Population, bumps: Floats, group: Floats) -> Mixtures:
    size, people, parts = len(bumps) - 1, bumps.shape[2], bumps.shape[3]
    expected, precision = expected_places(population, group), np.zeros((size, size))
    peak = fill_precision(population, group, precision)
    roots, shares, pull = np.empty(bumps.shape), np.ones((people, parts)), np.zeros((people, parts))
    # Cholesky's method.
    lanes, end = people * parts, size + 1
    given, found = bumps.reshape(end, end, lanes), roots.reshape(end, end, lanes)
    pulls, volumes, inverse = pull.reshape(lanes), shares.reshape(lanes), np.empty(lanes)
    for column in range(end):
        for who in range(people):
            total = 0.0
            for row in range(size if column < size else 0):
                total += precision[row, column] * expected[who, row]
            for part in range(parts):
                pull[who, part] = total
        for row in range(column, end):
            tie, is_last = precision[row, column] if row < size else 0.0, row == size
            for lane in range(lanes):
                found[row, column, lane] = given[row, column, lane] + tie - is_last * pulls[lane]
            for inner in range(column):
                for lane in range(lanes):
                    found[row, column, lane] -= found[row, inner, lane] * found[column, inner, lane]
            for lane in range(lanes if row == column < size else 0):
                inverse[lane] = 1 / sqrt(found[row, row, lane])
                volumes[lane] *= inverse[lane]
            for lane in range(lanes if column < size else 0):
                found[row, column, lane] *= inverse[lane]
    integrals, density = np.empty(people), 0.0
    for index, sd in enumerate(population.prior_sd):
        density -= ((group[index] - population.prior_mean[index]) / sd) ** 2 / 2
    for who in range(people):
        least, total = min(roots[size, size, who]), 0.0
        for part in range(parts):
            shares[who, part] *= maths.exp((least - roots[size, size, who, part]) / 2)
            total += shares[who, part]
        for part in range(parts):
            shares[who, part] /= total
        # The first bump is 1, so its last cell holds only what the group gives to all of them.
        integrals[who] = log(total) + peak + (roots[size, size, who, 0] - least) / 2
        density += integrals[who]
    return Mixtures(group, bumps, shares, roots, integrals, peak, density)


def slope_at(population: Population, mixtures: Mixtures) -> Floats:
    """Of `log_density`: the slope given people's places, averaged over those (Fisher 1925)."""
    (people, parts), size, group = mixtures.shares.shape, len(mixtures.roots) - 1, mixtures.group
    lanes, away = people * parts, expected_places(population, group)
    roots, weights = mixtures.roots.reshape(size + 1, size + 1, lanes), mixtures.shares.ravel()
    # A root's inverse has the mean as its last row, and a root of the covariance above that.
    inverse, scatter = np.empty(roots.shape), np.zeros((size, size))
    for column in range(size - 1, -1, -1):
        for lane in range(lanes):
            inverse[column, column, lane] = 1 / roots[column, column, lane]
        for row in range(column + 1, size + 1):
            for lane in range(lanes):
                inverse[row, column, lane] = roots[size, column, lane] * (row == size)
            for inner in range(column + 1, min(row + 1, size)):
                for lane in range(lanes):
                    term = inverse[row, inner, lane] * roots[inner, column, lane]
                    inverse[row, column, lane] += term
            for lane in range(lanes):
                inverse[row, column, lane] *= -inverse[column, column, lane]
    for axis in range(size):
        for who in range(people):
            expected, total = away[who, axis], 0.0
            for lane in range(who * parts, (who + 1) * parts):
                inverse[size, axis, lane] -= expected
                total += weights[lane] * inverse[size, axis, lane]
            away[who, axis] = total
    for cell in range(size + len(population.pairs)):
        first = cell if cell < size else population.pairs[cell - size, 0]
        second, total = cell if cell < size else population.pairs[cell - size, 1], 0.0
        for row in range(max(first, second), size + 1):
            for lane in range(lanes):
                total += weights[lane] * inverse[row, first, lane] * inverse[row, second, lane]
        scatter[first, second] = scatter[second, first] = total
    # `away` is now each person's mean distance from the group, and `scatter` sums its products.
    sigmas, slope = len(population.axis), np.zeros(len(group))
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
