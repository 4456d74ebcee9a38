"""Hamiltonian paths on the approximate posterior of the group. `glided` is compiled."""

from math import ceil
from typing import Any, NamedTuple

import numpy as np

from emeraldlab.core.model import Floats
from emeraldlab.fitting.hierarchy.sampler.mixtures import Mixtures, mixtures_at
from emeraldlab.fitting.hierarchy.sampler.population import Population

GLIDES, MOST_LEAPS, MOST_SQUARED_MOMENTUM = 2, 100, 1e4
SHORTEST_STRIDE = 0.5
WARPS = np.array(np.meshgrid(np.linspace(-2, 2, 9), [0.3, 1, 2, 8])).reshape(2, -1)
"""The centres and scales to choose from, in SDs."""

TILT_SDS = np.array([[0.25], [0.1]])
"""The priors of a tilt's weights, in units of the draws' SD."""


class Chart(NamedTuple):
    """Coordinates u in which long tails are short: group = centre + scale·sinh u (Johnson 1949)."""

    centre: Floats
    scale: Floats
    ends: Floats
    root: Floats
    """Of the covariance of a step in u."""

    tilt: Floats
    """The weights of u and of u² in what the approximate log density lacks."""


def chart_of(population: Population, groups: Floats, survey: Floats, ess: Floats) -> Chart:
    """The one in which these draws are most nearly normal, tilted by a regression on the survey.

    Every step lowers a proposal's chance, so elements with an `ess` to spare take shorter ones.
    """
    middle, sd = np.median(groups, 0), groups.std(0) + 1e-6
    tried = (((groups - middle) / sd)[..., None] - WARPS[0]) / WARPS[1]
    misfits = np.log(np.arcsinh(tried).std(0) * WARPS[1] + 1e-9) + np.log1p(tried**2).mean(0) / 2
    shift, scale = (line[misfits.argmin(1)] * sd for line in WARPS)
    centre, ends = middle + shift, np.tile([[-np.inf], [np.inf]], len(sd))
    ends[0, population.sigmas], ends[:, population.sigmas.stop :] = 0, [[-1], [1]]
    u, ends, surveyed = (np.arcsinh((x - centre) / scale) for x in (groups, ends, survey[:, :-1]))
    trust, middle, sd = len(u) / (len(u) + 2 * len(sd)), u.mean(0), u.std(0) + 1e-6
    covariance, order = trust * np.cov(u.T) + (1 - trust) * np.diag(sd * sd), ess.argsort()
    root = np.linalg.cholesky(covariance[order][:, order])[order.argsort()]
    root *= (ess.min() / ess[order]).clip(SHORTEST_STRIDE)

    z, biases = ((surveyed - middle) / sd).clip(-6, 6), survey[:, -1] - survey[:, -1].mean()
    terms = (terms := np.hstack([z, z * z])) - terms.mean(0)
    ridge = np.diag((biases.var() + 0.1) / TILT_SDS.repeat(len(sd)) ** 2)
    slopes, bends = np.linalg.solve(terms.T @ terms + ridge, biases @ terms).reshape(2, -1)
    tilt = np.stack([slopes * sd - 2 * bends * middle, bends]) / sd**2
    return Chart(centre, scale, ends, root, tilt)


def glided(
    population: Population, at: Mixtures, chart: Chart, pace: Floats, heat: float, rng: Any
) -> tuple[Mixtures, float, float]:
    """Where `GLIDES` paths lead, the tilt gained, and their mean chance of being accepted.

    The `pace` is a leap and a distance. The density is taken to the power 1 / `heat`.
    """
    gained, chances, (slopes, bends) = 0.0, 0.0, (chart.tilt[0], chart.tilt[1])
    for _ in range(GLIDES):
        distance = pace[1] * (0.25 + 1.25 * rng.random())
        leap = pace[0] * (0.4 + rng.random())
        leaps, to = min(ceil(distance / leap), MOST_LEAPS), at
        u, root = np.arcsinh((at.group - chart.centre) / chart.scale), chart.root
        momentum, leap = rng.standard_normal(len(u)) * heat**0.5, min(leap, distance / leaps)
        tilt = (slopes + bends * u) @ u
        rise = momentum @ momentum / 2 - at.log_density - np.log(np.cosh(u)).sum()
        for turn in range(leaps + 1):
            slope = to.slope * chart.scale * np.cosh(u) + np.tanh(u)
            momentum += (slope + slopes + 2 * bends * u) @ root * (leap / (2 - (0 < turn < leaps)))
            if turn == leaps or not momentum @ momentum < MOST_SQUARED_MOMENTUM:
                break
            _drift(u, chart, momentum, leap)
            to = mixtures_at(population, at.bumps, chart.centre + chart.scale * np.sinh(u))
        gain = (slopes + bends * u) @ u - tilt
        rise += gain + to.log_density + np.log(np.cosh(u)).sum() - momentum @ momentum / 2
        chance = np.exp(min(rise / heat, 0.0)) if turn == leaps and rise < np.inf else 0.0
        chances += chance / GLIDES
        if rng.random() < chance:
            at, gained = to, gained + gain
    return at, gained, chances


def _drift(u: Floats, chart: Chart, momentum: Floats, left: float) -> None:
    """Moves along root·momentum for the time `left`. At an end it bounces, turning the momentum."""
    while left > 0:
        velocity, wall, root = chart.root @ momentum, 0, chart.root
        time = left
        for axis in range(len(u)):
            until = (chart.ends[1 if velocity[axis] > 0 else 0, axis] - u[axis]) / velocity[axis]
            if until < time and velocity[axis]:
                wall, time = axis, until
        left -= time
        turn = 2 * velocity[wall] / (root[wall] @ root[wall]) if left > 0 else 0.0
        for axis in range(len(u)):
            u[axis] += time * velocity[axis]
            momentum[axis] -= turn * root[wall, axis]
