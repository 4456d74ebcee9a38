"""Four chains, run in rounds until they have converged or reach the limit.

Proposals are learnt anew between rounds, which grow with the run, and the first fifth of the run
is always its warm-up. A round depends only on the seed and the rounds before it. So it does not
matter where the chains run, or whether they were stopped in between.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import ceil, inf, log2
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator, default_rng
from numpy.typing import NDArray
from scipy.special import ndtri

from emeraldlab.core.model import Floats, Integers
from emeraldlab.fitting.hierarchy.sampler import diagnostics
from emeraldlab.fitting.hierarchy.sampler.diagnostics import ENOUGH_ESS, Diagnostics, modes
from emeraldlab.fitting.hierarchy.sampler.kernels import Block, Kernels
from emeraldlab.fitting.hierarchy.sampler.likelihood_approximation import PARTS, fitted_bumps
from emeraldlab.fitting.hierarchy.sampler.population import (
    LogLikelihood,
    Population,
    call,
    expected_places,
)
from emeraldlab.fitting.hierarchy.sampler.transport import mixtures_at, transport

CHAINS = 4
FIRST_ROUND = 8
SHORTEST_WARM_UP = 64
MOST_KEPT = 1024
STARTING_SPREAD = 0.7
STARTING_TRIES = (30, 300)
"""For everyone, and if someone's choices were impossible at all of those."""

BLOCKS_A_DRAW = 2
JOINT_SHARE = 0.2
"""Of those, how many are the whole vector. The rest go to the parameters with the lowest ESS."""

ACCEPTANCE = 0.3
LEAST_EFFORT, MOST_EFFORT = 200, 2500
"""The draws that bumps are fitted to. With too few they overfit, or lose a narrow mode."""


class Target(NamedTuple):
    population: Population
    log_likelihood: LogLikelihood
    seed: tuple[int, ...]
    max_draws: int


class Proposals(NamedTuple):
    """What a round has learnt from earlier draws."""

    bumps: Floats
    blocks: list[Block]
    shares: Floats
    """How often each block is picked."""

    jump: Floats | None
    """From one mode of the group to the other."""


class Round(NamedTuple):
    """One chain's work."""

    target: Target
    proposals: Proposals
    seed: tuple[int, ...]
    group: Floats
    places: Floats
    draws: int
    thinning: int


class Draws(NamedTuple):
    groups: Floats
    places: NDArray[np.float32]
    tally: Floats
    """For each block, its steps and their summed chances."""


def advance(work: Round) -> Draws:
    """Runs one chain for one round."""
    (population, log_likelihood, _, _), (bumps, blocks, shares, jump) = work[:2]
    kernels = Kernels(population, log_likelihood, bumps, rng := default_rng(work.seed))
    scores = log_likelihood(work.places, np.arange(len(work.places)))
    state = kernels.init(work.group, work.places, scores)
    groups, tally = np.empty((work.draws, len(work.group))), np.zeros((2, len(blocks)))
    places = np.empty((work.draws, *work.places.shape), np.float32)
    picks = rng.choice(len(blocks), (work.draws * work.thinning, BLOCKS_A_DRAW), p=shares)
    for sweep, picked in enumerate(picks):
        state = kernels.move_people(state)
        for block in picked:
            state, chance = kernels.move_block(state, blocks[block])
            tally[:, block] += 1, chance
        if jump is not None:
            state, _ = kernels.move_group(state, state.group + rng.choice([-1, 1]) * jump)
        groups[sweep // work.thinning], places[sweep // work.thinning] = state.group, state.places
    return Draws(groups, places, tally)


@dataclass(frozen=True)
class Chains:
    target: Target
    groups: Floats
    places: NDArray[np.float32]
    """The draws that are kept, by chain and draw."""

    bumps: Floats
    angles: Floats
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
        flat = np.zeros((size + 1, size + 1, people, 2))
        return cls(target, groups, places, flat, np.full(len(_elements(population)), 0.5))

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
        return diagnostics.diagnose(self.groups)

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
        proposals = self._learn(length, default_rng([*seed, 1, self.length]))
        lasts = zip(self.groups[:, -1], self.places[:, -1].astype(float), strict=True)
        return [
            Round(self.target, proposals, (*seed, 2 + n, self.length), *last, draws, self.thinning)
            for n, last in enumerate(lasts)
        ]

    def after(self, proposals: Proposals, results: Sequence[Draws]) -> "Chains":
        """With each chain's result of `next_rounds`."""
        groups, places, tallies = map(np.array, zip(*results, strict=True))
        length = self.length + groups.shape[1] * self.thinning
        warm_up = max(length // 5, min(length // 2, SHORTEST_WARM_UP))
        count = min(length - warm_up, self.target.max_draws) // self.thinning
        every = 1 + (count > MOST_KEPT)
        groups, places = (
            np.concatenate(pair, 1)[:, : -count - 1 : -every][:, ::-1].copy()
            for pair in ((self.groups, groups), (self.places, places))
        )
        steps, chances = tallies.sum(0)
        # Where the log ratio is normal, a step's length goes as Φ⁻¹(acceptance / 2).
        growth = ndtri(ACCEPTANCE / 2) / ndtri((chances + ACCEPTANCE) / (steps + 1) / 2)
        angles, thinning = (self.angles * growth.clip(0.5, 4)).clip(0.01, 3), self.thinning * every
        return Chains(self.target, groups, places, proposals.bumps, angles, length, thinning)

    def _learn(self, length: int, rng: Generator) -> Proposals:
        # Blocks are shaped by the heavier mode. The other is reached by jumps.
        groups, *lighter = modes(self.pooled[0])
        covariance = 1.1 * np.cov(groups.T)
        trust = len(groups) / (len(groups) + 2 * len(covariance))
        covariance = trust * covariance + (1 - trust) * np.diag(covariance.diagonal() + 1e-10)
        blocks = []
        for elements, angle in zip(_elements(self.target.population), self.angles, strict=True):
            whitener = np.linalg.inv(np.linalg.cholesky(covariance[np.ix_(elements, elements)]))
            carrier = covariance[:, elements] @ whitener.T
            blocks.append(Block(elements, groups[:, elements].mean(0), whitener, carrier, angle))
        ess = np.minimum(self.diagnostics.ess, self.diagnostics.ess_tail)
        needs = np.array([ess[block.elements].min() ** -2 for block in blocks[1:]])
        shares = np.append(JOINT_SHARE, (1 - JOINT_SHARE) * needs / needs.sum())
        jump = groups.mean(0) - lighter[0].mean(0) if lighter else None
        # Bumps are dear, and so are kept until the chains are about to double their length.
        is_due = self.length.bit_length() < (self.length + length).bit_length()
        bumps = self._refitted_bumps(length, rng) if is_due else self.bumps
        return Proposals(bumps, blocks, shares, jump)

    def _refitted_bumps(self, length: int, rng: Generator) -> Floats:
        """With an effort that follows the `length` of the round to come.

        They are fitted to the draws; to what the last bumps propose in a wider group, which undoes
        what those invented and follows ridges further out; and to draws with some coordinates from
        the group, which finds what they missed.
        """
        (population, log_likelihood, _, _), (groups, places) = self.target, self.pooled
        effort = min((60 + length) * places.shape[2] ** 2 // 10 + LEAST_EFFORT, MOST_EFFORT)
        # A chain that strays where the bumps are poor stays there, so outlying draws count more.
        far = ((groups - groups.mean(0)) ** 2 / (groups.var(0) + 1e-20)).max(1).clip(1) ** 1.5
        picked = rng.choice(len(groups), (effort // 10, 10), p=far / far.sum())
        draws, others = places[picked.ravel()].swapaxes(0, 1).astype(float), []
        who, shape = np.arange(len(draws)).repeat(10), (len(draws), 10, draws.shape[2])
        for batch in picked:
            group, wider = groups[batch[0]], groups[batch[0]].copy()
            wider[population.sigmas] *= rng.uniform(1, 2.5)
            mixtures = call(mixtures_at, population, self.bumps, wider)
            offsets = 1.3 * rng.logistic(size=(len(who), shape[2]))
            others.append(call(transport, mixtures, offsets, who, True)[0].reshape(shape))
            fresh, old = _drawn(population, group, 5, 1.5, rng), places[batch[:5]].swapaxes(0, 1)
            others.append(np.where(rng.random(fresh.shape) < rng.random((5, 1)), fresh, old))
        count = int(np.clip(2.5 * log2(length / FIRST_ROUND), 6, PARTS - 1))
        steps = 40 + effort * 2 // 3
        return fitted_bumps(log_likelihood, draws, np.concatenate(others, 1), count, steps, rng)


def _start(target: Target, sides: Floats, rng: Generator) -> tuple[Floats, NDArray[np.float32]]:
    """Some draws around a group to the given side of each mu's prior. The last is the best."""
    population, size = target.population, len(sides)
    group = np.append(population.prior_mean, np.zeros(len(population.pairs)))
    group[:size] += STARTING_SPREAD * sides * population.prior_sd[:size].clip(max=1)
    group[population.sigmas] = STARTING_SPREAD
    for widening, tries in zip((1, 3), STARTING_TRIES, strict=True):
        places = _drawn(population, group, tries, widening, rng).astype(np.float32)
        who = np.arange(len(places)).repeat(tries)
        scores = target.log_likelihood(places.reshape(-1, size).astype(float), who)
        if scores.reshape(-1, tries).max(1).min() > -inf:
            break
    best = scores.reshape(-1, tries).argsort(1)[:, -FIRST_ROUND:]
    groups = group + 0.1 * rng.standard_normal((FIRST_ROUND, len(group))).clip(-3, 3)
    return groups, np.take_along_axis(places, best[..., None], 1).swapaxes(0, 1)


def _drawn(
    population: Population, group: Floats, count: int, widening: float, rng: Generator
) -> Floats:
    """(person, draw, coordinate), from the group's distribution without its correlations."""
    expected: Floats = call(expected_places, population, group)[:, None]
    noise = rng.standard_normal((len(expected), count, expected.shape[2]))
    return expected + widening * group[population.sigmas] * noise


def _elements(population: Population) -> list[Integers]:
    """Of the blocks: the group's whole vector, and what describes each coordinate or pair."""
    owner = np.arange(len(population.prior_sd[population.sigmas]))
    owner[population.pairs[:, 1]] = population.pairs[:, 0]
    owners = np.concatenate([owner[population.axis], owner, population.pairs[:, 0]])
    return [np.arange(len(owners)), *(np.flatnonzero(owners == axis) for axis in np.unique(owner))]
