"""The sampler's moves. Each takes a state to another, and leaves the posterior as it is.

Approximations only shape proposals. The true likelihood judges every one, so a poor approximation
costs time and nothing else. Each person has several particles, and the mean of their weights stands
in for their integral (Andrieu & Roberts 2009; Deligiannidis, Doucet & Pitt 2018).
"""

from dataclasses import dataclass
from math import exp, inf, log, sqrt
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from emeraldlab.core.model import Floats, Integers
from emeraldlab.fitting.hierarchy.sampler.mixtures import Mixtures, mixtures_at
from emeraldlab.fitting.hierarchy.sampler.particles import drawn, log_heights
from emeraldlab.fitting.hierarchy.sampler.population import (
    LogLikelihood,
    Population,
    call,
    expected_places,
    fill_precision,
)


class State(NamedTuple):
    mixtures: Mixtures
    who: Integers
    """Each particle's person, in rising order."""

    particles: Floats
    log_likelihoods: Floats
    log_weights: Floats
    """Each particle's true likelihood over its approximate one, and next each person's sum."""

    log_sums: Floats


@dataclass(frozen=True)
class Kernels:
    population: Population
    log_likelihood: LogLikelihood
    bumps: Floats
    rng: Generator

    def mixtures(self, group: Floats) -> Mixtures:
        return call(mixtures_at, self.population, self.bumps, group)

    def around(self, group: Floats, places: Floats, scores: Floats, counts: Integers) -> State:
        """With so many particles a person: their place, which has this score, and fresh ones."""
        who, lasts = np.arange(len(counts)).repeat(counts), counts.cumsum() - 1
        mixtures, is_new = self.mixtures(group), np.ones(len(who), bool)
        particles = call(drawn, mixtures, who, self.rng)
        particles[lasts], is_new[lasts] = places, False
        return self.weighed(mixtures, who, particles, scores[who], is_new)

    def picked(self, state: State) -> tuple[Floats, Floats]:
        """A draw of everyone's place, with its log-likelihood."""
        lots = state.log_weights + self.rng.gumbel(size=len(state.who))
        rows = np.lexsort((lots, state.who))[np.bincount(state.who).cumsum() - 1]
        return state.particles[rows], state.log_likelihoods[rows]

    def move(self, state: State, way: Any, to: Mixtures, tilt: float) -> tuple[State, float]:
        """Judges by the truth what the approximation has accepted (Christen & Fox 2005).

        Particles follow in this `way`. The `tilt` gained is taken back. It gives the chance too.
        """
        particles = call(way, state.mixtures, to, state.particles, state.who, self.rng)
        is_new, scores = (particles != state.particles).any(1), state.log_likelihoods.copy()
        new = self.weighed(to, state.who, particles, scores, is_new)
        rise = float(new.log_sums.sum()) - float(state.log_sums.sum()) - tilt
        chance = exp(min(rise, 0)) if -inf < rise < inf else 0.0
        return new if self.rng.random() < chance else state, chance

    def weighed(
        self, at: Mixtures, who: Integers, places: Floats, scores: Floats, due: Any = ...
    ) -> State:
        """The `scores` that are `due` are filled in."""
        scores[due] = self.log_likelihood(places[due], who[due])
        weights = scores - call(log_heights, self.bumps, places, who)
        sums = np.logaddexp.reduceat(weights, who.searchsorted(np.arange(who[-1] + 1)))
        return State(at, who, places, scores, weights, sums)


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
