"""The sampler's moves. Each takes a state to another, and leaves the posterior as it is.

Approximations only shape proposals. The true likelihood judges every one, so a poor approximation
costs time and nothing else. Each person has several particles, and the mean of their weights stands
in for their integral (Andrieu & Roberts 2009; Deligiannidis, Doucet & Pitt 2018).
"""

from dataclasses import dataclass
from math import exp, inf, log, nan, sqrt
from typing import Any

import numpy as np
from numpy.random import Generator

from emeraldlab.core.model import Floats, Integers
from emeraldlab.fitting.hierarchy.sampler.mixtures import Mixtures, mixtures_at
from emeraldlab.fitting.hierarchy.sampler.particles import IMPOSSIBLE, Weighed, drawn, weighed
from emeraldlab.fitting.hierarchy.sampler.population import (
    LogLikelihood,
    Population,
    call,
    expected_places,
    fill_precision,
)


@dataclass(frozen=True)
class Kernels:
    population: Population
    log_likelihood: LogLikelihood
    bumps: Floats
    rng: Generator

    def mixtures(self, group: Floats) -> Mixtures:
        return call(mixtures_at, self.population, self.bumps, group)

    def around(self, at: Mixtures, places: Floats, scores: Floats, counts: Integers) -> Weighed:
        """With so many particles a person: their place, which has this score, and fresh ones."""
        who, lasts = np.arange(len(counts)).repeat(counts), counts.cumsum() - 1
        particles, known = call(drawn, at, who, self.rng), np.full(len(who), nan)
        particles[lasts], known[lasts] = places, scores
        return self.weighed(who, particles, known)

    def picked(self, particles: Weighed) -> tuple[Floats, Floats]:
        """A draw of everyone's place, with its log-likelihood."""
        # Each person's shares sum to 1.
        lots = np.arange(len(self.bumps)) + self.rng.uniform(1e-9, 1 - 1e-9, len(self.bumps))
        rows = particles.shares.cumsum().searchsorted(lots)
        return particles.places[rows], particles.log_likelihoods[rows]

    def move(
        self, at: Mixtures, old: Weighed, way: Any, to: Mixtures, tilt: float
    ) -> tuple[Mixtures, Weighed, float]:
        """Judges by the truth what the approximation has accepted (Christen & Fox 2005).

        Particles follow in this `way`. The `tilt` gained is taken back. It gives the chance too.
        """
        new = self.weighed(old.who, *call(way, at, to, old, self.rng))
        rise = new.log_total - old.log_total - tilt
        chance = exp(min(rise, 0)) if rise < inf and new.log_total > IMPOSSIBLE else 0.0
        return (to, new, chance) if self.rng.random() < chance else (at, old, chance)

    def weighed(self, who: Integers, places: Floats, scores: Any = None) -> Weighed:
        """Any `scores` are known already, but for those that are NaN."""
        scores = np.full(len(who), nan) if scores is None else scores
        [due] = np.isnan(scores).nonzero()
        scores[due] = self.log_likelihood(places.take(due, 0), who[due])
        return call(weighed, self.bumps, who, places, scores)


def redrawn(population: Population, group: Floats, places: Floats, rng: Any) -> Floats:
    """The centred update, compiled. Given people's places, it needs no likelihood."""
    people, size, sds = len(places), places.shape[1], population.prior_sd
    away, precision = places - expected_places(population, group), np.zeros((size, size))
    fill_precision(population, group, precision)
    new = group.copy()
    for term, axis in enumerate(population.axis):
        weights = population.design[term]
        curvature = weights @ weights * precision[axis, axis] + 1 / sds[term] ** 2
        pull = (population.prior_mean[term] - new[term]) / sds[term] ** 2
        pull += weights @ (away @ precision[axis])
        new[term] += pull / curvature + rng.standard_normal() / sqrt(curvature)
        for who in range(people):
            away[who, axis] -= (new[term] - group[term]) * weights[who]
    # A draw under the prior 1 / sigma is judged by the true one. Paired sigmas are left to glides.
    for axis, squares in enumerate((away * away).sum(0)):
        at, sigma = len(population.axis) + axis, sqrt(squares / rng.chisquare(people))
        rise = log(sigma / new[at]) + (new[at] ** 2 - sigma**2) / (2 * sds[at] ** 2)
        if rise > -rng.standard_exponential() and axis not in population.pairs.ravel():
            new[at] = sigma
    return new
