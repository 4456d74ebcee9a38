"""Improves everyone's bumps between rounds: chooses where to look at the likelihood, and refits.

Bumps are kept as the Q of exp(−(x, 1)·Q·(x, 1) / 2), with last axes for the person and the bump.
The first is 1 everywhere, and covers what the others miss.
"""

import numpy as np

from emeraldlab.core.model import Floats, Integers
from emeraldlab.fitting.hierarchy.sampler.bumps import LOWEST, Bumps, descend, seeded
from emeraldlab.fitting.hierarchy.sampler.kernels import Kernels
from emeraldlab.fitting.hierarchy.sampler.mixtures import mixtures_at
from emeraldlab.fitting.hierarchy.sampler.particles import drawn
from emeraldlab.fitting.hierarchy.sampler.population import call, expected_places, scattered

PARTS = 16
"""Of a mixture: whole vectors of the processor."""

FLAT_ODDS = 0.005
PEOPLE_AT_ONCE = 16
GENERATIONS = 4
LEAST_USE = 0.007
"""A bump that explains less of the likely points starts afresh, and so does the least used."""


def improved(kernels: Kernels, groups: Floats, places: Floats, effort: int) -> Floats:
    """From the draws so far, and the likelihood at about `effort` places for each person.

    Those are draws; what the last bumps propose in a wider group, which undoes what they invented;
    and draws with some coordinates from the group, which finds plateaus.
    """
    population, rng, (people, size) = kernels.population, kernels.rng, places.shape[1:]
    # A chain that strays where the bumps are poor stays there, so outlying draws count more.
    far = ((groups - groups.mean(0)) ** 2 / (groups.var(0) + 1e-20)).max(1).clip(1) ** 1.5
    # A batch has 46 places: 8 draws, 30 proposals and 8 changed draws.
    picked = rng.choice(len(groups), (effort // 46, 8), p=far / far.sum())
    tried = [places[picked.ravel()].swapaxes(0, 1).astype(float)]
    for batch in picked:
        wider = groups[batch[0]].copy()
        wider[population.sigmas] *= 1 + 0.5 * rng.random() ** 2
        mixtures = kernels.mixtures(wider)
        even, who = mixtures._replace(shares=mixtures.shares**0.5), np.arange(people).repeat(30)
        fresh = scattered(population, groups[batch[0]], 8, 2.5, rng)
        is_fresh = (lots := rng.random(fresh.shape)) <= lots.min(2, keepdims=True).clip(0.15)
        tried += [call(drawn, even, who, rng).reshape(people, -1, size)]
        tried += [np.where(is_fresh, fresh, places[batch].swapaxes(0, 1))]
    centres = call(expected_places, population, groups.mean(0))[:, None]
    spread = 1.3 * np.sqrt((groups[:, population.sigmas] ** 2).mean(0) + groups[:, :size].var(0))
    bumps, points = kernels.bumps.copy(), np.concatenate(tried, 1)
    for who in np.array_split(np.arange(people), 1 + (people - 1) // PEOPLE_AT_ONCE):
        forms = _refitted(kernels, who, points[who], picked.size, centres[who], spread)
        bumps[:, :, who, 1:] = forms.transpose(2, 3, 0, 1)
    # The others are raised or lowered together, so that the flat one has its odds.
    usual = [call(mixtures_at, population, bumps, group) for group in groups[picked[:9, 0]]]
    sums = [each.log_integrals + np.log(each.shares[:, 1:].sum(1)) for each in usual]
    bumps[size, size, :, 1:] += 2 * (np.median(sums, 0)[:, None] + np.log(FLAT_ODDS))
    return bumps


def _refitted(
    kernels: Kernels, who: Integers, places: Floats, draws: int, centres: Floats, spread: Floats
) -> Floats:
    """Some people's bumps. Their places begin with so many `draws`. `spread` is the group's.

    Places that the last bumps miss breed further ones, generation by generation, which follows a
    ridge round its bend.
    """
    rng, (people, tried, size), is_first = kernels.rng, places.shape, not kernels.bumps.any()
    # It turns (x, 1) from units of the person's spread of draws back into a place.
    unit = np.tile(np.eye(size + 1), (people, 1, 1))
    unit[:, :size, size] = places[:, :draws].mean(1)
    away = places[:, :draws] - unit[:, None, :size, size]
    covariance = away.mT @ away / draws * (1 + 0.02 * np.eye(size)) + 1e-6 * np.eye(size)
    unit[:, :size, :size] = np.linalg.cholesky(covariance)
    whitener, last = np.linalg.inv(unit), kernels.bumps[:, :, who, 1:].transpose(2, 3, 0, 1)
    old = Bumps.of(unit.mT[:, None] @ last @ unit[:, None])
    new = (whitener @ np.dstack([places, np.ones((people, tried))]).mT).astype(np.float32)
    points, known, uses = new[..., :0], np.empty((3, people, 0)), np.zeros(old.heights.shape)
    for generation in range(1 + GENERATIONS):
        places = (unit @ new).mT[..., :size]
        scores = kernels.log_likelihood(np.concatenate(places), who.repeat(places.shape[1]))
        scores, (found, shares) = scores.reshape(people, -1).clip(-1e9), old.at(new)
        rarities = (((places - centres) / spread) ** 2).sum(2) / 2
        if not generation:
            # Scores count from the lowest draws', and matter where the posterior is as high.
            both = np.stack([scores, scores - rarities])[..., :draws]
            zero, low = np.quantile(both, 0.03, 2, keepdims=True)
            level = np.median((scores - zero - found)[:, :draws], 1, keepdims=True) * (not is_first)
        scores, floors = scores - zero, rarities + low - zero
        errors = scores - (0 if is_first else found + level)
        uses += (shares * ((scores > floors) & (abs(errors) < 2))[:, None]).sum(2)
        needs = errors.clip(max=8) + 2 * (scores - floors + 3).clip(max=0)
        points, known = np.dstack([points, new]), np.dstack([known, [scores, floors, needs]])
        parents = (known[2] + rng.gumbel(size=known[2].shape)).argpartition(-tried // 30, 1)
        new = np.take_along_axis(points, parents[:, None, -tried // 30 :], 2).repeat(3, 2)
        new[:, :size] += rng.normal(0, 1.2 * rng.random(new.shape[2]), new[:, :size].shape)
    mixed = rng.permutation(points.shape[2])
    points = points[..., mixed]
    scores, floors, needs = known[..., mixed].clip(LOWEST, 1e4).astype(np.float32)
    bumps = seeded(points, scores, np.exp(needs / 2), PARTS - 1, rng)
    order = np.arange(people)[:, None], uses.argsort(1)
    keeps = uses[order] > LEAST_USE * (scores > floors).sum(1, keepdims=True)
    keeps[:, : PARTS if is_first else 1] = False
    bumps.heights[keeps] = (old.heights + level)[order][keeps]
    bumps.shapes[keeps] = old.shapes[order][keeps]
    descend(bumps, points, scores, floors, 30 + tried // 8)
    return Bumps(bumps.heights, bumps.shapes @ whitener[:, None]).forms()
