"""Fits a sum of Gaussian bumps to the very heights of a person's likelihood.

A bump may be flat in any direction. So a few of them follow a curved ridge, a plateau beside a
cliff, or two modes, and a parameter that does nothing stays flat. A point is a column whose last
cell is 1. A bump is exp(height − |shape·point|² / 2), with its height in a last row of the shape.
"""

from math import sqrt
from typing import Any

import numpy as np
from numpy.random import Generator

from emeraldlab.core.model import Floats
from emeraldlab.fitting.hierarchy.sampler.mixtures import odds_of
from emeraldlab.models.engine.primitives import WIDTH, wide
from emeraldlab.models.maths import clip, log, rough_exp

BATCH = 192
LOWEST = -30
"""A log-likelihood this far below those of someone's draws is as good as none."""


def shapes_of(forms: Floats) -> Floats:
    """From the Q of exp(−point·Q·point / 2), in the last two axes."""
    size, shapes = forms.shape[-1] - 1, np.zeros(forms.shape)
    root = np.linalg.cholesky(forms[..., :size, :size] + 1e-6 * np.eye(size))
    shift = np.linalg.solve(root, forms[..., :size, size:])
    shapes[..., :size, :] = np.concatenate([root.mT, shift], 3)
    shapes[..., size, size] = ((shift**2).sum((2, 3)) - forms[..., size, size]) / 2
    return shapes


def seeded(points: Floats, scores: Floats, odds: Floats, rng: Generator) -> Floats:
    """Shapes by person and bump. Half cover points with high `odds` that lie far apart."""
    people, size, tried = (points := points[:, :-1]).shape
    shapes = rng.normal(0.6 * np.eye(size + 1), 0.3, (people, WIDTH, size + 1, size + 1))
    shapes[..., size, size], apart = np.quantile(scores, 0.7, 1)[:, None] - 2, np.ones(odds.shape)
    for bump in range(1, WIDTH // 2):
        seeds = np.argmax(odds * apart / rng.standard_exponential(scores.shape), 1)
        distances = ((points - points[range(people), :, seeds][..., None]) ** 2).sum(1)
        apart = np.minimum(apart, distances) if bump > 1 else distances
        nearest = (distances + 1e3 * (scores < -2)).argpartition(tried // 20, 1)
        near = np.take_along_axis(points, nearest[:, None, : tried // 20], 2)
        away = near - (centre := near.mean(2, keepdims=True, dtype=float))
        covariance = 3 * away @ away.mT / near.shape[2] + np.eye(size) / tried
        whitener = np.linalg.inv(np.linalg.cholesky(covariance))
        shapes[:, bump, :size] = np.dstack([whitener, -whitener @ centre])
    return shapes


def descended(start: Floats, points: Floats, scores: Floats, floors: Floats, steps: int) -> Floats:
    """One person's shapes, with the bump last, after Adam has fitted their log sum to the scores.

    The points are shuffled. One counts less where both values are below its floor. It is compiled.
    """
    size, found, moments = len(points) - 1, start.copy(), np.zeros((2, *start.shape))
    # A bump's logarithm is linear in the products of each two coordinates.
    last, ceiling = size * (size + 3) // 2, scores.max() + 2
    products, tops, totals = np.zeros((last // 4 * 4 + 4, BATCH)), np.empty(BATCH), np.empty(BATCH)
    room, batch = np.zeros((2, len(products), WIDTH)), np.empty((BATCH, WIDTH))
    shapes, terms, sums, pulls = wide(found), wide(room)[0], wide(room)[1], wide(batch)
    for step in range(steps):
        first, cell = step * BATCH % (len(scores) - BATCH), 0
        for row in range(size + 1):
            for column in range(row + 1):
                for n in range(BATCH):
                    products[cell, n] = points[row, first + n] * points[column, first + n]
                term = shapes[size, size] * (-2.0 if cell == last else 0.0)
                for inner in range(size):
                    term += shapes[inner, row] * shapes[inner, column]
                terms[cell], cell = term * (-0.5 if row == column else -1.0), cell + 1
        _multiply(products.T, terms, pulls)
        for n in range(BATCH):
            pulls[n], tops[n] = odds_of(pulls[n])
        for n in range(BATCH):
            totals[n] = sum(pulls[n])
        for n in range(BATCH):
            height, wanted = tops[n] + log(totals[n]), scores[first + n]
            # A place that the bumps miss holds a chain up for longer than one that they invent:
            # by the exponential of the error.
            error = rough_exp(clip(wanted - height, LOWEST, 1.5)) - 1
            below = clip(floors[first + n] - (height if height > wanted else wanted), -20, 20)
            totals[n] = error / (totals[n] * (1 + rough_exp(below)))
        for n in range(BATCH):
            pulls[n] *= totals[n]
        _multiply(products, pulls, sums)
        rate = 0.5 / (size + 1) * (1 - step / steps) * sqrt(1 - 0.98 ** (step + 1))
        means, squares = wide(moments)[0], wide(moments)[1]
        for row in range(size + 1):
            for column in range(size * (row == size), size + 1):
                slope = sums[last] * (row == size)
                for inner in range((size + 1) * (row < size)):
                    high = max(inner, column)
                    slope -= shapes[row, inner] * sums[high * (high - 1) // 2 + inner + column]
                means[row, column] += 0.15 * (slope - means[row, column])
                squares[row, column] += 0.02 * (slope * slope - squares[row, column])
            for column in range(size + 1):
                shapes[row, column] += rate * means[row, column] / sqrt(squares[row, column] + 1e-6)
        shapes[size, size] = 0 - max(0 - shapes[size, size], -ceiling)
    return found


def _multiply(table: Floats, lines: Any, found: Any) -> None:
    """found = table · lines, of wide numbers. Four sums at once keep the processor busy."""
    for n in range(0, len(found), 4):
        a = b = c = d = lines[0] * 0
        for k, line in enumerate(lines):
            a, b = a + line * table[n, k], b + line * table[n + 1, k]
            c, d = c + line * table[n + 2, k], d + line * table[n + 3, k]
        found[n], found[n + 1], found[n + 2], found[n + 3] = a, b, c, d
