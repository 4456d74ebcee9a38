"""Four chains, run in rounds until they have converged or reach the limit.

Proposals are learnt anew between rounds, which grow with the run. At least an eighth is warm-up,
and half if the rest is clearly better without that. A round depends only on the seed and the
rounds before it. So it does not matter where the chains run, or whether they were stopped.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import ceil, inf
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator, default_rng
from numpy.typing import NDArray
from scipy.special import ndtri

from emeraldlab.core.model import Floats, Integers
from emeraldlab.fitting.hierarchy.sampler.approximation import improved
from emeraldlab.fitting.hierarchy.sampler.diagnostics import ENOUGH_ESS, Diagnostics, modes
from emeraldlab.fitting.hierarchy.sampler.glides import Chart, chart_of, glided
from emeraldlab.fitting.hierarchy.sampler.kernels import Kernels, redrawn
from emeraldlab.fitting.hierarchy.sampler.particles import carried, renewed
from emeraldlab.fitting.hierarchy.sampler.population import (
    LogLikelihood,
    Population,
    call,
    expected_places,
    scattered,
)
from emeraldlab.models.engine.primitives import WIDTH

CHAINS = 4
FIRST_ROUND = 8
SHORTEST_WARM_UP = 64
MOST_KEPT, CLEARLY_BETTER = 2048, 1.3
STARTING_SPREAD, STARTING_GENERATIONS = 0.7, 10

ACCEPTANCES = np.array([0.75, 0.08, 0.38])
"""What the leap aims at under the approximation, and the distance and particles under the truth."""

FIRST_PACE, SLOWEST_PACE, FASTEST_PACE = (0.3, 2.0), (0.002, 0.3), (0.7, 3.0)
"""A glide's leap and its distance."""

FEWEST_PARTICLES, FIRST_PARTICLES, MOST_ON_AVERAGE = 2, 4, 12
LEAST_EFFORT, MOST_EFFORT = 200, 12_000
"""The places that bumps are fitted to. With too few they overfit, or lose a narrow mode."""


class Target(NamedTuple):
    population: Population
    log_likelihood: LogLikelihood
    seed: tuple[int, ...]
    max_draws: int


class Round(NamedTuple):
    """One chain's work, with the proposals that were learnt from earlier draws."""

    target: Target
    bumps: Floats
    survey: Floats
    chart: Chart
    pace: Floats
    counts: Integers
    """Of each person's particles."""

    jump: Floats | None
    """From one mode of the group to the other."""

    seed: tuple[int, ...]
    group: Floats
    places: Floats
    draws: int
    thinning: int


class Stretch(NamedTuple):
    groups: Floats
    places: NDArray[np.float32]
    tally: Floats
    """For each stage of a glide, how many reached it and their summed chances."""

    crowding: Floats
    """For each person, the mean sum of their particles' squared shares of weight."""


def advance(work: Round) -> Stretch:
    """Runs one chain for one round."""
    (population, log_likelihood, _, _), bumps, _, chart, pace, counts, jump = work[:7]
    kernels = Kernels(population, log_likelihood, bumps, rng := default_rng(work.seed))
    group, place, sweeps = work.group, work.places, work.draws * work.thinning
    scores, crowding = log_likelihood(place, np.arange(len(place))), np.zeros(len(place))
    groups, tally = np.empty((work.draws, len(group))), np.zeros((2, 2))
    places = np.empty((work.draws, *place.shape), np.float32)
    for sweep in range(sweeps):
        at = kernels.mixtures(call(redrawn, population, group, place, rng))
        particles = kernels.around(at, place, scores, counts)
        for way in (renewed, carried):
            to, tilt, chance = call(glided, population, at, chart, pace, 1.0, rng)
            tally[:, 0] += 1, chance
            if to.log_density != at.log_density:
                at, particles, chance = kernels.move(at, particles, way, to, tilt)
                tally[:, 1] += 1, chance
        if jump is not None:
            to = kernels.mixtures(at.group + rng.choice([-1, 1]) * jump)
            if to.log_density - at.log_density > -rng.standard_exponential():
                at, particles, _ = kernels.move(at, particles, carried, to, 0)
        crowding += np.bincount(particles.who, particles.shares**2) / sweeps
        group, (place, scores) = at.group, kernels.picked(particles)
        groups[sweep // work.thinning], places[sweep // work.thinning] = group, place
    return Stretch(groups, places, tally, crowding)


@dataclass(frozen=True)
class Chains:
    target: Target
    groups: Floats
    places: NDArray[np.float32]
    """The draws that are kept, by chain and draw."""

    bumps: Floats
    survey: Floats
    """Some groups, each with the bumps' error in its log density, for the chart's tilt."""

    pace: Floats
    counts: Integers
    length: int = 0
    """Draws of each chain, with warm-up and before thinning."""

    thinning: int = 1

    @classmethod
    def started(cls, target: Target) -> "Chains":
        """Two chains start to each side of every mu, so that a second mode can be found."""
        population, rng = target.population, default_rng([*target.seed, 0])
        people, size = population.design.shape[1], len(population.prior_sd[population.sigmas])
        sides = rng.permuted(np.tile([1.0, 1, -1, -1], (size, 1)), axis=1)
        groups, places = map(np.array, zip(*(_start(target, s, rng) for s in sides.T), strict=True))
        flat = np.zeros((people, size + 1, size + 1, WIDTH))
        counts = np.full(people, FIRST_PARTICLES)
        return cls(target, groups, places, flat, np.empty(0), np.array(FIRST_PACE), counts)

    @property
    def kept(self) -> int:
        """Draws of each chain after warm-up, before thinning."""
        return int(self.groups.shape[1]) * self.thinning

    @property
    def pooled(self) -> tuple[Floats, NDArray[Any]]:
        """The draws of the group and of people, one chain after another."""
        return np.concatenate(self.groups), self.places.reshape(-1, *self.places.shape[2:])

    @cached_property
    def diagnostics(self) -> Diagnostics:
        return Diagnostics.of(self.groups)

    @property
    def impossible(self) -> Integers:
        """The people whose choices have had no chance at any values that a chain tried."""
        everyone, lasts = np.arange(self.places.shape[2]), self.places[:, -1].astype(float)
        scores = [self.target.log_likelihood(places, everyone) for places in lasts]
        return np.flatnonzero(np.max(scores, 0) == -inf)

    @property
    def remaining(self) -> int:
        """A guess at the draws that each chain has yet to make. It is 0 at the end."""
        limit = self.target.max_draws + max(self.target.max_draws // 4, SHORTEST_WARM_UP)
        needed = 3 * ENOUGH_ESS
        if self.kept >= ENOUGH_ESS // CHAINS:
            # Proposals are still improving, so a slow start says little.
            share = self.diagnostics.shares_done.min()
            needed = min(ceil(self.length / min(share, 1)), max(3 * self.length, needed))
        return 0 if self.length + self.thinning > limit else min(needed, limit) - self.length

    def next_rounds(self) -> list[Round]:
        """Each chain's. Early rounds double. Later ones grow less, so as not to overshoot."""
        longest = max(self.length // (1 + (self.length >= 256)), FIRST_ROUND)
        length = min(max(self.remaining, self.length // 5), longest)
        draws, seed = max(length // self.thinning, 1), self.target.seed
        bumps, survey, population = self.bumps, self.survey, self.target.population
        # Bumps are dear, and so are kept until the chains are about to double their length.
        if self.length.bit_length() < (self.length + length).bit_length():
            kernels = Kernels(*self.target[:2], bumps, default_rng([*seed, 1, self.length]))
            effort = 2.2 * (length * self.counts.mean()) ** 0.5 * self.places.shape[3] ** 2
            effort = min(LEAST_EFFORT + int(effort), MOST_EFFORT)
            bumps, survey = improved(kernels, *self.pooled, effort)
        # Glides are shaped by the heavier mode. The other is reached by jumps.
        heavier, *lighter = modes(self.pooled[0])
        jump = heavier.mean(0) - lighter[0].mean(0) if lighter else None
        ess = self.diagnostics.ess if self.kept > SHORTEST_WARM_UP else np.ones(heavier.shape[1])
        chart = chart_of(population, heavier, survey, ess)
        lasts = zip(self.groups[:, -1], self.places[:, -1].astype(float, "C"), strict=True)
        shared = self.target, bumps, survey, chart, self.pace, self.counts, jump
        return [
            Round(*shared, (*seed, 2 + n, self.length), group, places, draws, self.thinning)
            for n, (group, places) in enumerate(lasts)
        ]

    def after(self, work: Round, results: Sequence[Stretch]) -> "Chains":
        """With one of `next_rounds`, and the results of all."""
        groups, places, tallies, crowding = map(np.array, zip(*results, strict=True))
        length = self.length + groups.shape[1] * self.thinning
        groups, places = np.hstack([self.groups, groups]), np.hstack([self.places, places])
        warm_up = max(length // 8, min(length // 2, SHORTEST_WARM_UP))
        count = min(min(length - warm_up, self.target.max_draws) // self.thinning, groups.shape[1])
        pace, counts = self._tuned(tallies.sum(0), crowding.mean(0))

        def keeping(count: int) -> Chains:
            rows = np.arange(-1, -count - 1, -(every := 1 + (count > MOST_KEPT)))[::-1]
            kept = self.target, groups.take(rows, 1), places.take(rows, 1), work.bumps, work.survey
            return Chains(*kept, pace, counts, length, self.thinning * every)

        # A chain may have been held up where the early bumps were poor.
        whole, half = keeping(count), length // 2 // self.thinning
        if not 2 * SHORTEST_WARM_UP < half < count or whole.diagnostics.converged:
            return whole
        done, later = whole.diagnostics.shares_done.min(), keeping(half)
        return later if later.diagnostics.shares_done.min() > CLEARLY_BETTER * done else whole

    def _tuned(self, tally: Floats, crowding: Floats) -> tuple[Floats, Integers]:
        """The next pace, and counts of particles."""
        tries, chances = tally[:, [0, 1, 1]]
        # Where a log ratio is normal, its SD goes as Φ⁻¹(acceptance / 2). That SD goes as the
        # leap squared, as the distance, and as one over the root of the particles.
        room = ndtri(ACCEPTANCES / 2) / ndtri((chances + ACCEPTANCES) / (tries + 1) / 2)
        *growth, more = (room ** [0.5, 1, -2]).clip(0.4, 2.5)
        pace = (self.pace * growth).clip(SLOWEST_PACE, FASTEST_PACE)
        if self.length < SHORTEST_WARM_UP:
            return pace, self.counts
        # Particles go by the SD of a person's weights (Neyman 1934), until the variances sum to 1.
        sds = np.sqrt((self.counts * crowding - 1).clip(0.01))
        counts = sds * min(min(more * self.counts.mean(), MOST_ON_AVERAGE) / sds.mean(), sds.sum())
        return pace, counts.round().astype(np.int64).clip(FEWEST_PARTICLES)


def _start(target: Target, sides: Floats, rng: Generator) -> tuple[Floats, NDArray[np.float32]]:
    """Some draws around a group to the given side of each mu's prior."""
    population, size = target.population, len(sides)
    group = np.append(population.prior_mean, np.zeros(len(population.pairs)))
    scales = np.append(population.prior_sd.clip(max=1), np.ones(len(population.pairs)))
    group[:size] += STARTING_SPREAD * sides * scales[:size]
    group[population.sigmas] = STARTING_SPREAD * scales[population.sigmas]
    new = scattered(population, group, 4 * FIRST_ROUND, 1, rng)
    centres, who = call(expected_places, population, group)[:, None], np.arange(len(new))
    places, heights = new[:, :0], np.empty((len(who), 0))
    # A narrow peak is found by breeding from the best places, with steps of every size.
    for _ in range(STARTING_GENERATIONS):
        scores = target.log_likelihood(np.concatenate(new), who.repeat(new.shape[1])).clip(-1e9)
        rarities = (((new - centres) / group[population.sigmas]) ** 2).sum(2) / 2
        heights = np.hstack([heights, scores.reshape(len(who), -1) - rarities])
        best = who[:, None], (heights + rng.gumbel(size=heights.shape)).argsort(1)[:, -FIRST_ROUND:]
        places, heights = np.hstack([places, new])[best], heights[best]
        steps = np.where(heights > -1e9, np.exp(rng.uniform(-3.5, 0.5, heights.shape)), 2.0)
        new = rng.normal(places.repeat(3, 1), steps.repeat(3, 1)[..., None])
    groups = group + 0.1 * scales * rng.standard_normal((FIRST_ROUND, len(group))).clip(-3, 3)
    return groups, places.astype(np.float32).swapaxes(0, 1)
