"""Carries people along when the group moves. The functions are written to be compiled.

A person's approximate likelihood times the group's distribution is a mixture of normals. Their
`offsets` are the logits of their quantiles in it, a coordinate at a time (Rosenblatt 1952). A move
of the group that keeps offsets is non-centred where choices say nothing, centred where they say
all, and in between follows a ridge or stops at a cliff.
"""

from math import inf, isnan, log, nan, sqrt
from typing import NamedTuple

import numpy as np

from emeraldlab.core.model import Floats, Integers
from emeraldlab.fitting.hierarchy.sampler.population import (
    Population,
    expected_places,
    fill_precision,
)
from emeraldlab.models import maths

FROM_GROUP = 0.02
"""On each axis, the share of the group's distribution. It covers the plateaus that bumps miss."""

# The logit of Φ(z) is about 1.5976 z + 0.070566 z³. Here that defines it, so nothing is inexact.
LINEAR, CUBIC, FARTHEST = 1.5976, 0.070566, 19.0
TOLERANCE = 1e-7
MOST_STEPS = 80
ROWS_AT_ONCE = 32

# On one axis, a row's mixture has these of each component, and its search has the others.
WEIGHT, SLOPE, SHIFT, DENSITY = range(4)
X, WANTED, OFFSET, TOTAL, LOW, HIGH = range(6)


class Mixtures(NamedTuple):
    """Their last axes are the person and the component. The first component is the group's."""

    shares: Floats
    roots: Floats
    """Lower triangles. For each, rootᵀ·(place, 1) is standard normal, but for its last cell."""


def mixtures_at(population: Population, bumps: Floats, group: Floats) -> Mixtures:
    """Each person's approximate posterior, from their `fitted_bumps`."""
    size, people, parts = len(bumps) - 1, bumps.shape[2], bumps.shape[3]
    expected, precision = expected_places(population, group), np.zeros((size, size))
    fill_precision(population, group, precision)
    roots, shares, pull = np.empty(bumps.shape), np.ones((people, parts)), np.zeros((people, parts))
    # Cholesky's method, along all components of all people in vector instructions.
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
    for who in range(people):
        least, total = inf, 0.0
        for part in range(1, parts):
            least = min(least, roots[size, size, who, part])
        for part in range(parts):
            shares[who, part] *= maths.exp((least - roots[size, size, who, part]) / 2) * (part > 0)
            total += shares[who, part]
        for part in range(parts):
            shares[who, part] = shares[who, part] * (1 - FROM_GROUP) / total if part else FROM_GROUP
    return Mixtures(shares, roots)


def transport(
    mixtures: Mixtures, given: Floats, who: Integers, back: bool
) -> tuple[Floats, Floats]:
    """Offsets from places or, `back`, places from offsets. Row n is of person `who[n]`.

    Also gives each place's log density under the group, less that under the person's mixture.
    """
    shares, roots = mixtures
    parts, size = shares.shape[1], given.shape[1]
    found, log_ratios = np.empty((len(who), size)), np.zeros(len(who))
    places = found if back else given
    lines, searches = np.empty((ROWS_AT_ONCE, 4, parts)), np.empty((ROWS_AT_ONCE, 6))
    for first in range(0, len(who), ROWS_AT_ONCE):
        count = min(ROWS_AT_ONCE, len(who) - first)
        for axis in range(size - 1, -1, -1):
            for n in range(count):
                person, wanted, guess = who[first + n], given[first + n, axis], 0.0
                for part in range(parts if axis == size - 1 else 0):
                    lines[n, WEIGHT, part] = shares[person, part]
                for part in range(parts):
                    lines[n, SLOPE, part] = roots[axis, axis, person, part]
                    lines[n, SHIFT, part] = roots[size, axis, person, part]
                for later in range(axis + 1, size):
                    x = places[first + n, later]
                    for part in range(parts):
                        lines[n, SHIFT, part] += roots[later, axis, person, part] * x
                for part in range(parts if back else 0):
                    z = wanted / LINEAR - lines[n, SHIFT, part]
                    guess += lines[n, WEIGHT, part] * z / lines[n, SLOPE, part]
                searches[n, X], searches[n, WANTED] = guess if back else wanted, wanted
                searches[n, TOTAL], searches[n, LOW], searches[n, HIGH] = nan, -inf, inf
            # Rows take turns, so that the processor works on several at once.
            for step in range(MOST_STEPS):
                left = 0
                for n in range(count):
                    if isnan(searches[n, TOTAL]):
                        left += not _step(lines, searches, n, step % 4 == 3, back)
                if not left:
                    break
            for n in range(count):
                found[first + n, axis], total = searches[n, X if back else OFFSET], 0.0
                z = lines[n, SLOPE, 0] * searches[n, X] + lines[n, SHIFT, 0]
                ratio = lines[n, SLOPE, 0] / (searches[n, TOTAL] * maths.ROOT_TWO_PI)
                log_ratios[first + n] += log(ratio) - z * z / 2 if 0 < ratio < inf else -inf
                lines[n, DENSITY, 0] = 0.0
                for part in range(parts):
                    total += lines[n, DENSITY, part]
                for part in range(parts):
                    lines[n, WEIGHT, part] = lines[n, DENSITY, part] * ((1 - FROM_GROUP) / total)
                lines[n, WEIGHT, 0] = FROM_GROUP
    return found, log_ratios


def _step(lines: Floats, searches: Floats, n: int, may_halve: bool, moves: bool) -> bool:
    """Finds the offset at X. Unless that ends the search, Newton's method `moves` towards WANTED.

    It says whether it has ended, and only then fills in the TOTAL density.
    """
    x, below, above, density = searches[n, X], 0.0, 0.0, 0.0
    for part in range(lines.shape[2]):
        z = maths.clip(lines[n, SLOPE, part] * x + lines[n, SHIFT, part], -FARTHEST, FARTHEST)
        odds = maths.rough_exp(z * (LINEAR + CUBIC * z * z))
        upper = 1 / (1 + odds)
        lower = lines[n, WEIGHT, part] * odds * upper
        own = lower * upper * (LINEAR + 3 * CUBIC * z * z) * lines[n, SLOPE, part]
        below, above = below + lower, above + lines[n, WEIGHT, part] * upper
        lines[n, DENSITY, part], density = own, density + own
    searches[n, OFFSET] = offset = maths.log(below / above)
    excess, reach = offset - searches[n, WANTED], 2 / lines[n, SLOPE, 0]
    has_ended: bool = (not moves) | (abs(excess) < TOLERANCE)
    low, high = (searches[n, LOW], x) if excess > 0 else (x, searches[n, HIGH])
    aim = x - maths.clip(excess * below * above / density, -reach, reach)
    # Between two modes Newton's steps can go round in a circle.
    is_slow = may_halve & (abs(excess) > 0.1) & (high - low < inf)
    aim = aim if (low < aim) & (aim < high) & (not is_slow) else (low + high) / 2
    searches[n, X], searches[n, TOTAL] = (x, density) if has_ended else (aim, nan)
    searches[n, LOW], searches[n, HIGH] = low, high
    return has_ended
