"""Approximates each person's likelihood by a sum of Gaussian bumps, fitted to its very heights.

A bump may be flat in any direction. So a few of them follow a curved ridge, a plateau beside a
cliff, or two modes, and a parameter that does nothing stays flat.
"""

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.special import expit

from emeraldlab.core.model import Floats
from emeraldlab.fitting.hierarchy.sampler.population import LogLikelihood

Singles = NDArray[np.floating]

PARTS = 16
"""Of a mixture: whole vectors of the processor."""

PEOPLE_AT_ONCE = 32
BATCH = 96
LOWEST = -30
"""A log-likelihood this far below those of someone's draws is as good as none."""


def fitted_bumps(
    log_likelihood: LogLikelihood,
    draws: Floats,
    others: Floats,
    count: int,
    steps: int,
    rng: Generator,
) -> Floats:
    """The Q of exp(−(x, 1)·Q·(x, 1) / 2), with last axes for the person and the bump.

    The first bump is flat. So are those past `count`, which are too low to matter.

    Args:
        log_likelihood: What is approximated.
        draws: From each person's posterior, as (person, draw, coordinate).
        others: Further places at which to match the likelihood, likewise.
        count: The number of bumps.
        steps: Of gradient descent.
        rng: For where that starts, and for its batches.
    """
    people, drawn, size = draws.shape
    bumps = np.zeros((people, PARTS, size + 1, size + 1))
    bumps[..., size, size] = -4 * LOWEST
    for who in np.array_split(np.arange(people), 1 + (people - 1) // PEOPLE_AT_ONCE):
        # It turns (x, 1) from units of the person's spread of draws back into a place.
        unit = np.tile(np.eye(size + 1), (len(who), 1, 1))
        unit[:, :size, size] = draws[who].mean(1)
        away = draws[who] - unit[:, None, :size, size]
        covariance = away.mT @ away / drawn * (1 + 0.02 * np.eye(size)) + 1e-6 * np.eye(size)
        unit[:, :size, :size] = root = np.linalg.cholesky(covariance)
        noise = rng.random((drawn // 3, 1)) * rng.standard_normal((len(who), drawn // 3, size))
        nudged = draws[who, : drawn // 3] + 0.8 * noise @ root.mT
        points = np.concatenate([draws[who], nudged, others[who]], 1)
        scores = log_likelihood(points.reshape(-1, size), who.repeat(points.shape[1]))
        scores = np.maximum(scores.reshape(len(who), -1), -1e9)
        floor = np.quantile(scores[:, :drawn], 0.03, 1, keepdims=True)
        whitener, points = np.linalg.inv(unit), np.dstack([points, np.ones(scores.shape)])
        mixed = rng.permutation(scores.shape[1])
        points = (whitener @ points[:, mixed].mT).astype(np.float32)
        scores = (scores[:, mixed] - floor).clip(LOWEST, 1e4).astype(np.float32)
        heights, shapes = _first_bumps(points[:, :size], scores, count, rng)
        _descend(heights, shapes, points, scores, steps, rng)
        shapes = shapes @ whitener[:, None]
        bumps[who, 1 : 1 + count] = shapes.mT @ shapes
        # Only the bumps' ratios matter, so the floor is not added back.
        bumps[who, 1 : 1 + count, size, size] -= 2 * heights
    return bumps.transpose(2, 3, 0, 1).copy()


def _first_bumps(
    points: Singles, scores: Singles, count: int, rng: Generator
) -> tuple[Singles, Singles]:
    """Half are broad. The others cover likely points that lie far apart, as narrow modes do."""
    people, size, tried = points.shape
    heights = np.quantile(scores, 0.7, 1)[:, None].repeat(count, 1).astype(np.float32) - 2
    shapes = 0.3 * rng.standard_normal((people, count, size, size + 1), np.float32)
    shapes += 0.6 * np.eye(size, size + 1, dtype=np.float32)
    apart = np.ones(scores.shape)
    for bump in range(count // 2):
        seeds = np.argmax((scores > 0) * apart / rng.standard_exponential(scores.shape), 1)
        distances = ((points - points[range(people), :, seeds][..., None]) ** 2).sum(1)
        apart = np.minimum(apart, distances) if bump else distances
        nearest = (distances + 1e3 * (scores < -2)).argsort(1)[:, None, : tried // 20]
        near = np.take_along_axis(points, nearest, 2)
        away = near - (centre := near.mean(2, keepdims=True, dtype=float))
        covariance = 3 * away @ away.mT / near.shape[2] + np.eye(size) / tried
        whitener = np.linalg.inv(np.linalg.cholesky(covariance))
        shapes[:, bump] = np.dstack([whitener, -whitener @ centre])
    return heights, shapes


def _descend(
    heights: Singles, shapes: Singles, points: Singles, scores: Singles, steps: int, rng: Generator
) -> None:
    """Fits log Σ exp(height − |shape·point|² / 2) to the scores in place, by Adam.

    Points are (person, coordinate, point), shuffled. One counts less where both values are below 0.
    """
    people, count, size, _ = shapes.shape
    moments = [np.zeros((2, *part.shape), np.float32) for part in (heights, shapes)]
    ceiling = scores.max(1, keepdims=True) + 2
    for step in range(steps):
        first = rng.integers(max(scores.shape[1] - BATCH, 0) + 1)
        batch, wanted = points[..., first : first + BATCH], scores[:, first : first + BATCH]
        z = (shapes.reshape(people, -1, size + 1) @ batch).reshape(people, count, size, -1)
        levels = heights[..., None] - np.einsum("pbct,pbct->pbt", z, z) / 2
        top = levels.max(1)
        pulls = np.exp(np.maximum(levels - top[:, None], LOWEST))
        total = pulls.sum(1)
        found = top + np.log(total)
        # A place that the bumps miss holds a chain up for longer than one that they invent:
        # by the exponential of the error.
        errors = np.expm1((wanted - found).clip(max=2.5)) * expit(
            np.maximum(found, wanted).clip(-20)
        )
        pulls *= (errors / total)[:, None]
        z *= pulls[:, :, None]
        slopes = (
            pulls.sum(2),
            -(z.reshape(people, count * size, -1) @ batch.mT).reshape(shapes.shape),
        )
        rate = 0.4 / (size + 1) * (1 - step / steps) * (1 - 0.98 ** (step + 1)) ** 0.5
        for part, slope, (mean, square) in zip((heights, shapes), slopes, moments, strict=True):
            mean += 0.15 * (slope - mean)
            square += 0.02 * (slope * slope - square)
            part += rate * mean / (np.sqrt(square) + 1e-3)
        np.minimum(heights, ceiling, out=heights)
