"""Draws from people's mixtures, of which row n is for `who[n]`. They are written to be compiled.

When the group moves, particles are either `carried` or `renewed`. Both ways give draws from the new
mixtures that are as like the old ones as can be, so that their errors largely cancel.
"""

from math import log
from typing import Any

import numpy as np

from emeraldlab.core.model import Floats, Integers
from emeraldlab.fitting.hierarchy.sampler.mixtures import Mixtures, odds_of
from emeraldlab.models.engine.primitives import WIDTH, wide

MOST_TRIES = 100_000
"""On average a particle needs one. Only rounding could lead to so many."""


def log_heights(bumps: Floats, particles: Floats, who: Integers) -> Floats:
    """Of the sum of a person's bumps."""
    heights = np.empty(len(who))
    for n in range(len(who)):
        odds, top = _weigh(wide(bumps)[who[n]], particles[n])
        heights[n] = top + log(sum(odds))
    return heights


def drawn(mixtures: Mixtures, who: Integers, rng: Any) -> Floats:
    found = np.empty((len(who), mixtures.roots.shape[1] - 1))
    for n in range(len(who)):
        _draw(mixtures, who[n], found[n], rng)
    return found


def renewed(old: Mixtures, new: Mixtures, particles: Floats, who: Integers, rng: Any) -> Floats:
    """Most stay where they are, and need no new likelihood. The rest go where the density rose."""
    found, z = particles.copy(), np.empty(particles.shape[1])
    for n in range(len(who)):
        for tries in range(MOST_TRIES):
            rise, limit = _rise(old, new, who[n], found[n], z), rng.standard_exponential()
            if rise > (limit if tries else -limit):
                break
            _draw(new, who[n], found[n], rng)
    return found


def carried(old: Mixtures, new: Mixtures, particles: Floats, who: Integers, rng: Any) -> Floats:
    """Each keeps its standard normal coordinates, and its component unless that lost its share.

    So it stays put where choices say all, and follows the group where they say nothing.
    """
    found, odds = np.empty(particles.shape), np.empty((1, WIDTH))
    for n, person in enumerate(who):
        wide(odds)[0] = _weigh(wide(old.bumps)[person], particles[n])[0]
        part = _picked(odds[0], rng.random())
        _standardise(old.roots, person, part, particles[n], found[n])
        if rng.random() * old.shares[person, part] > new.shares[person, part]:
            wide(odds)[0] = max(wide(new.shares)[person] - wide(old.shares)[person], 0.0)
            part = _picked(odds[0], rng.random())
        _place(new.roots, person, part, found[n])
    return found


def _weigh(bumps: Any, place: Floats) -> tuple[Any, float]:
    """See `odds_of`: of one person's bumps at this place."""
    size = len(place)
    levels = bumps[size, size] * -0.5
    for column in range(size):
        line = bumps[size, column] + bumps[column, column] * (place[column] / 2)
        for row in range(column + 1, size):
            line += bumps[row, column] * place[row]
        levels -= line * place[column]
    return odds_of(levels)


def _rise(old: Mixtures, new: Mixtures, who: int, place: Floats, z: Floats) -> float:
    """Of the log density at this place. The bumps cancel, and the first component is the group."""
    rise = old.log_integrals[who] - old.log_peak - new.log_integrals[who] + new.log_peak
    rise += _standardise(old.roots, who, 0, place, z)
    return float(rise - _standardise(new.roots, who, 0, place, z))


def _standardise(roots: Floats, who: int, part: int, place: Floats, z: Floats) -> float:
    """Fills in `z`, and gives half its squared length."""
    total = 0.0
    for column in range(len(place)):
        value = roots[who, len(place), column, part]
        for row in range(column, len(place)):
            value += roots[who, row, column, part] * place[row]
        z[column], total = value, total + value * value
    return total / 2


def _place(roots: Floats, who: int, part: int, z: Floats) -> None:
    """Undoes `_standardise`, in place."""
    for column in range(len(z) - 1, -1, -1):
        left = z[column] - roots[who, len(z), column, part]
        for row in range(column + 1, len(z)):
            left -= roots[who, row, column, part] * z[row]
        z[column] = left / roots[who, column, column, part]


def _draw(mixtures: Mixtures, who: int, place: Floats, rng: Any) -> None:
    for axis in range(len(place)):
        place[axis] = rng.standard_normal()
    _place(mixtures.roots, who, _picked(mixtures.shares[who], rng.random()), place)


def _picked(odds: Floats, chance: float) -> int:
    left, picked = chance * sum(odds), 0
    for part in range(len(odds) - 1):
        left -= odds[part]
        picked += left > 0
    return picked
