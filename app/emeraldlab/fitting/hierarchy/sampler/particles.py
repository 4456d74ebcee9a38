"""Draws from people's mixtures, of which row n is for `who[n]`. They are written to be compiled.

When the group moves, particles are either `carried` or `renewed`. Both ways give draws from the new
mixtures that are as like the old ones as can be, so that their errors largely cancel.
"""

from math import log, nan
from typing import Any, NamedTuple

import numpy as np

from emeraldlab.core.model import Floats, Integers
from emeraldlab.fitting.hierarchy.sampler.mixtures import Mixtures, odds_of
from emeraldlab.models.engine.primitives import WIDTH, wide
from emeraldlab.models.maths import exp

IMPOSSIBLE = -1e299
MOST_TRIES = 100_000
"""On average a particle needs one. Only rounding could lead to so many."""


class Weighed(NamedTuple):
    who: Integers
    """Each particle's person, in rising order."""

    places: Floats
    log_likelihoods: Floats
    log_weights: Floats
    """The true likelihood over the sum of the bumps."""

    bump_shares: Floats
    """Of that sum."""

    shares: Floats
    """Of their person's weight."""

    log_total: float
    """Of the product of everyone's weights. It is under IMPOSSIBLE if somebody has none."""


def weighed(bumps: Floats, who: Integers, places: Floats, scores: Floats) -> Weighed:
    size, odds, weights = places.shape[1], np.empty((len(who), WIDTH)), np.empty(len(who))
    tops, sums = np.full(len(bumps), 10 * IMPOSSIBLE), np.zeros(len(bumps))
    for n, person in enumerate(who):
        own = wide(bumps)[person]
        levels = own[size, size] * -0.5
        for column in range(size):
            line = own[size, column] + own[column, column] * (places[n, column] / 2)
            for row in range(column + 1, size):
                line += own[row, column] * places[n, row]
            levels -= line * places[n, column]
        wide(odds)[n] = levels
    # In one loop, each particle would wait for the last.
    for n, person in enumerate(who):
        each, top = odds_of(wide(odds)[n])
        weights[n], wide(odds)[n] = scores[n] - top - log(sum(each)), each * (1 / sum(each))
        tops[person] = max(tops[person], weights[n])
    shares = np.empty(len(who))
    for n, person in enumerate(who):
        shares[n] = exp(weights[n] - tops[person])
        sums[person] += shares[n]
    total = (tops + np.log(sums)).sum()
    return Weighed(who, places, scores, weights, odds, shares / sums[who], total)


def drawn(mixtures: Mixtures, who: Integers, rng: Any) -> Floats:
    found = np.empty((len(who), mixtures.roots.shape[1] - 1))
    for n in range(len(who)):
        _draw(mixtures, who[n], found, n, rng)
    return found


def renewed(old: Mixtures, new: Mixtures, particles: Weighed, rng: Any) -> tuple[Floats, Floats]:
    """Most stay, and keep their log-likelihood. The rest go where the density rose, and get NaN."""
    found, scores = particles.places.copy(), particles.log_likelihoods.copy()
    z = np.empty(found.shape)
    for n, who in enumerate(particles.who):
        level = old.log_integrals[who] - old.log_peak - new.log_integrals[who] + new.log_peak
        for tries in range(MOST_TRIES):
            # The bumps cancel, and the first component is the group.
            rise = level + _standardise(old.roots, who, 0, found, n, z)
            rise -= _standardise(new.roots, who, 0, found, n, z)
            limit = rng.standard_exponential()
            if rise > (limit if tries else -limit):
                break
            _draw(new, who, found, n, rng)
            scores[n] = nan
    return found, scores


def carried(old: Mixtures, new: Mixtures, particles: Weighed, rng: Any) -> tuple[Floats, Floats]:
    """Each keeps its standard normal coordinates, and its component unless that lost its share.

    So it stays put where choices say all, and follows the group where they say nothing.
    """
    found, gains = np.empty(particles.places.shape), np.maximum(new.shares - old.shares, 0)
    for n, who in enumerate(particles.who):
        part = _picked(particles.bump_shares, n, rng.random())
        _standardise(old.roots, who, part, particles.places, n, found)
        if rng.random() * old.shares[who, part] > new.shares[who, part]:
            part = _picked(gains, who, rng.random())
        _place(new.roots, who, part, found, n)
    return found, np.full(len(found), nan)


# These take a table and a row's number, since each view of a row would be counted.
def _standardise(roots: Floats, who: int, part: int, places: Floats, n: int, z: Floats) -> float:
    """Fills in the row of `z`, and gives half its squared length."""
    total, size = 0.0, places.shape[1]
    for column in range(size):
        value = roots[who, size, column, part]
        for row in range(column, size):
            value += roots[who, row, column, part] * places[n, row]
        z[n, column], total = value, total + value * value
    return total / 2


def _place(roots: Floats, who: int, part: int, z: Floats, n: int) -> None:
    """Undoes `_standardise`, in place."""
    size = z.shape[1]
    for column in range(size - 1, -1, -1):
        left = z[n, column] - roots[who, size, column, part]
        for row in range(column + 1, size):
            left -= roots[who, row, column, part] * z[n, row]
        z[n, column] = left * (1 / roots[who, column, column, part])


def _draw(mixtures: Mixtures, who: int, places: Floats, n: int, rng: Any) -> None:
    for axis in range(places.shape[1]):
        places[n, axis] = rng.standard_normal()
    _place(mixtures.roots, who, _picked(mixtures.shares, who, rng.random()), places, n)


def _picked(odds: Floats, n: int, chance: float) -> int:
    left, picked = chance * sum(wide(odds)[n]), 0
    for part in range(WIDTH - 1):
        left -= odds[n, part]
        picked += left > 0
    return picked
