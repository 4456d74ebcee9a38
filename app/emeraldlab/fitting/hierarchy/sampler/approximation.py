"""Improves everyone's bumps between rounds: chooses where to look at the likelihood, and refits.

Bumps are kept as the Q of exp(−(x, 1)·Q·(x, 1) / 2), with the person first and the bump last.
The first is 1 everywhere, and covers what the others miss.
"""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from emeraldlab.core.model import Floats, Integers
from emeraldlab.fitting.hierarchy.sampler.bumps import BATCH, LOWEST, descended, seeded, shapes_of
from emeraldlab.fitting.hierarchy.sampler.glides import chart_of, glided
from emeraldlab.fitting.hierarchy.sampler.kernels import Kernels
from emeraldlab.fitting.hierarchy.sampler.particles import drawn
from emeraldlab.fitting.hierarchy.sampler.population import (
    Population,
    call,
    expected_places,
    scattered,
)
from emeraldlab.models.engine.primitives import WIDTH

FLAT_ODDS, PEOPLE_AT_ONCE, GENERATIONS = 0.005, 16, 8
DRAWS, PROPOSALS = 8, 30
"""In a batch, which also has as many changed draws as draws."""

SCOUTING_PACE, SCOUTING_HEAT = np.array([0.4, 3.0]), 2.0
LEAST_USE = 0.007
"""A bump that explains less of the likely points starts afresh, and so does the least used."""


def improved(
    kernels: Kernels, groups: Floats, places: Floats, effort: int
) -> tuple[Floats, Floats]:
    """New bumps and their survey, from the draws so far and about `effort` places a person.

    Those are draws; what the last bumps propose in outlying groups, which undoes what they
    invented; and draws with some coordinates from the group, which finds plateaus.
    """
    population, rng, (people, size) = kernels.population, kernels.rng, places.shape[1:]
    picked = _outlying(groups, (effort // (2 * DRAWS + PROPOSALS), DRAWS), rng)
    tried = [places[picked.ravel()].swapaxes(0, 1).astype(float)]
    scouted, who = _scouted(kernels, groups, picked[:, 0]), np.arange(people).repeat(PROPOSALS)
    for batch, mixtures in zip(picked, map(kernels.mixtures, scouted), strict=True):
        even = mixtures._replace(shares=mixtures.shares**0.5)
        fresh = scattered(population, groups[batch[0]], DRAWS, 2.5, rng)
        is_fresh = (lots := rng.random(fresh.shape)) <= lots.min(2, keepdims=True).clip(0.15)
        tried += [call(drawn, even, who, rng).reshape(people, -1, size)]
        tried += [np.where(is_fresh, fresh, places[batch].swapaxes(0, 1))]
    centres = call(expected_places, population, groups.mean(0))[:, None]
    spread = 1.7 * np.sqrt((groups[:, population.sigmas] ** 2).mean(0) + groups[:, :size].var(0))
    new, points = replace(kernels, bumps=kernels.bumps.copy()), np.concatenate(tried, 1)
    for who in np.array_split(np.arange(people), 1 + (people - 1) // PEOPLE_AT_ONCE):
        forms = _refitted(kernels, who, points[who], picked.size, centres[who], spread)
        new.bumps[who, ..., 1:] = forms
    # The others are raised or lowered together, so that the flat one has its odds.
    usual = map(new.mixtures, groups[picked[:9, 0]])
    sums = [each.log_integrals + np.log(each.shares[:, 1:].sum(1)) for each in usual]
    new.bumps[:, size, size, 1:] += 2 * (np.median(sums, 0)[:, None] + np.log(FLAT_ODDS))
    return new.bumps, _surveyed(new, rng.choice(groups, 2 * len(picked)))


def _outlying(groups: Floats, shape: tuple[int, ...], rng: Generator) -> Integers:
    """Random indices that favour them, since a chain stays where the bumps are poor."""
    far = ((groups - groups.mean(0)) ** 2 / (groups.var(0) + 1e-20)).max(1).clip(1) ** 1.5
    return rng.choice(len(groups), shape, p=far / far.sum())


def _scouted(kernels: Kernels, groups: Floats, picked: Integers) -> Floats:
    """As many groups, from the long tails that chains have yet to reach.

    They come from a heated walk, and some have a skewed mu pushed further out.
    """
    population, rng, count = kernels.population, kernels.rng, len(picked)
    chart = chart_of(population, groups, np.append(groups[:1], [[0]], 1), np.ones(groups.shape[1]))
    at, walk = kernels.mixtures(groups[-1]), [*groups[picked]]
    for _ in range(2 * count):
        at = call(glided, population, at, chart, SCOUTING_PACE, SCOUTING_HEAT, rng)[0]
        walk.append(at.group)
    walked, size = np.array(walk), kernels.bumps.shape[1] - 1
    mus = walked[:, :size]
    z = (mus - mus.mean(0)) / (mus.std(0) + 1e-20)
    skews, ties = (z**3).mean(0) + 1e-9, (z.T @ z / len(z) + np.eye(size)) / 2
    axes = rng.choice(size, count, p=skews**4 / (skews**4).sum())
    pushes = np.sign(skews[axes]) * rng.uniform(2, 7, count) * (rng.random(count) < 0.4)
    walked = walked[_outlying(walked, (count,), rng)]
    walked[:, :size] += pushes[:, None] * ties[axes] * mus.std(0)
    return walked


def _surveyed(kernels: Kernels, groups: Floats) -> Floats:
    """With a last column: how far the true log density lies above the approximate one."""
    who, biases = np.arange(len(kernels.bumps)).repeat(DRAWS), []
    for mixtures in map(kernels.mixtures, groups):
        places = call(drawn, mixtures, who, kernels.rng)
        biases.append(kernels.weighed(who, places).log_total)
    finite = np.nan_to_num(biases).clip(-1e9)
    return np.column_stack([groups, finite.clip(*np.quantile(finite, [0.02, 0.98]))])


def _refitted(
    kernels: Kernels, who: Integers, places: Floats, draws: int, centres: Floats, spread: Floats
) -> Floats:
    """Some people's bumps. Their places begin with so many `draws`. `spread` is the group's.

    Places that the last bumps miss breed further ones, generation by generation.
    """

    def looked_at(places: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        """Log-likelihoods, how rare the group makes them, their log weights, and bumps' odds."""
        seen = kernels.weighed(who.repeat(places.shape[1]), places.copy().reshape(-1, size))
        scores, excess = np.reshape([seen.log_likelihoods, seen.log_weights], (2, people, -1))
        rarities = (places - centres) ** 2 @ (0.5 / spread**2)
        return (
            scores.clip(-1e9),
            rarities,
            excess.clip(-1e9),
            seen.bump_shares.reshape(people, -1, WIDTH),
        )

    rng, (people, tried, size), is_first = kernels.rng, places.shape, not kernels.bumps.any()
    scores, rarities, excess, shares = looked_at(places)
    typical = np.arange(people)[:, None], _typical(scores - rarities, draws, size)
    # Scores count from the lowest typical ones, and matter where the posterior is as high.
    zero, low = np.quantile([scores[typical], (scores - rarities)[typical]], 0.03, 2)[..., None]
    level = np.median(excess[typical], 1, keepdims=True)
    whitener = np.linalg.inv(unit := _unit(places[typical], kernels.population))
    new = (whitener @ np.dstack([places, np.ones((people, tried))]).mT).astype(np.float32)
    points, known, uses = new[..., :0], np.empty((3, people, 0)), np.zeros((people, WIDTH))
    for generation in range(1 + GENERATIONS):
        if generation:
            scores, rarities, excess, shares = looked_at((unit @ new).mT[..., :size])
        scores, floors = scores - zero, rarities + low - zero - 0.5
        errors = scores if is_first else excess - level
        uses += (((scores > floors) & (abs(errors) < 2))[:, None] @ shares)[:, 0]
        needs = errors.clip(max=8) + 2 * (scores - floors + 1).clip(max=0)
        points, known = np.dstack([points, new]), np.dstack([known, [scores, floors, needs]])
        new = _bred(points, known[2], tried // 30, rng)
    mixed = np.resize(rng.permutation(points.shape[2]), points.shape[2] + BATCH)
    points = points.take(mixed, 2)
    scores, floors, needs = known.take(mixed, 2).clip(LOWEST, 1e4).astype(np.float32)
    shapes, uses[:, 0] = seeded(points, scores, np.exp(needs / 2), rng), -1
    old = shapes_of(unit.mT[:, None] @ kernels.bumps[who].transpose(0, 3, 1, 2) @ unit[:, None])
    old[..., size, size] += level - zero
    order = typical[0], uses.argsort(1)
    keeps = uses[order] > LEAST_USE * (scores > floors).sum(1, keepdims=True)
    keeps[:, : WIDTH if is_first else 2] = False
    # The flat bump is left out of the fit.
    shapes[keeps], shapes[:, 0, size, size] = old[order][keeps], -1e9
    for own, *rest in zip(shapes.transpose(0, 2, 3, 1), points, scores, floors, strict=True):
        own[:] = call(descended, own.copy(), *rest, 30 + tried // 6)
    # Without the copy, NumPy calls a routine that is slow for small matrices.
    forms: Floats = (rows := shapes[:, :, :size] @ whitener[:, None]).mT @ rows.copy()
    forms[..., size, size] -= 2 * shapes[..., size, size]
    return forms[:, 1:].transpose(0, 2, 3, 1)


def _bred(points: Floats, needs: Floats, count: int, rng: Generator) -> Floats:
    """Three children of each of so many parents, which are drawn by the exponential of their need.

    Steps from one parent to another follow a ridge (Storn & Price 1997). A few go far aside.
    """
    lots = needs - np.log(rng.standard_exponential(needs.shape, np.float32) + 1e-30)
    new = np.take_along_axis(points, lots.argpartition(-count, 1)[:, None, -count:], 2).repeat(3, 2)
    x, (along, aside) = new[:, :-1], 1.2 * rng.random((2, 3 * count)) ** [[1], [4]]
    steps = (rng.permutation(x, 2) - rng.permutation(x, 2)) * (rng.random(x.shape[1:]) < 0.6)
    x += steps * along + rng.normal(0, aside, x.shape)
    return new


def _typical(heights: Floats, draws: int, size: int) -> Integers:
    """Indices of the `draws` that no far better place has outdated, or else of the best places."""
    is_typical = heights > heights.max(1, keepdims=True) - 10 - 2 * size
    is_typical[:, draws:] = False
    turns = np.arange(draws) % is_typical.sum(1, keepdims=True).clip(2 + 2 * size)
    return np.take_along_axis(np.lexsort((-heights, ~is_typical)), turns, 1)


def _unit(places: Floats, population: Population) -> Floats:
    """It turns (x, 1) from units of each person's spread of places back into a place."""
    (people, count, size), centres = places.shape, places.mean(1)
    unit, away = np.tile(np.eye(size + 1), (people, 1, 1)), places - centres[:, None]
    # Under a tight prior on sigma, as small a unit would keep the chains near their start.
    least = np.diag((1e-3 - population.prior_sd[population.sigmas] ** 2).clip(1e-6))
    covariance = away.mT @ away / count * (1 + 0.02 * np.eye(size)) + least
    unit[:, :size, :size], unit[:, :size, size] = np.linalg.cholesky(covariance), centres
    return unit
