"""Fits a sum of Gaussian bumps to the very heights of each person's likelihood.

A bump may be flat in any direction. So a few of them follow a curved ridge, a plateau beside a
cliff, or two modes, and a parameter that does nothing stays flat. The first axis is the person.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from emeraldlab.core.model import Floats

Singles = NDArray[np.floating]

BATCH = 192
LOWEST = -30
"""A log-likelihood this far below those of someone's draws is as good as none."""

_lower = cache(np.tril_indices)


class Bumps(NamedTuple):
    """Each is exp(height − |shape·point|² / 2). A point is a column whose last cell is 1."""

    heights: Singles
    shapes: Singles

    @classmethod
    def of(cls, forms: Floats) -> "Bumps":
        """From the Q of exp(−point·Q·point / 2)."""
        size = forms.shape[-1] - 1
        root = np.linalg.cholesky(forms[..., :size, :size] + 1e-6 * np.eye(size))
        shift = np.linalg.solve(root, forms[..., :size, size:])
        heights = ((shift**2).sum((2, 3)) - forms[..., size, size]) / 2
        return cls(heights, np.concatenate([root.mT, shift], 3).astype(np.float32))

    def forms(self) -> Floats:
        # Without the copy, NumPy calls a routine that is slow for small matrices.
        forms: Floats = self.shapes.mT @ self.shapes.copy()
        forms[..., -1, -1] -= 2 * self.heights
        return forms

    def at(self, products: Singles) -> tuple[Singles, Singles, Singles]:
        """From points' `products_of`: the logarithm of the sum, each one's odds, and their sum."""
        forms, (rows, columns) = self.forms(), _lower(end := self.shapes.shape[-1])
        terms = forms.reshape(*forms.shape[:2], -1).take(rows * end + columns, 2)
        odds = np.multiply(terms, np.where(rows == columns, -0.5, -1), dtype=np.float32) @ products
        odds -= (top := odds.max(1))[:, None]
        totals = np.exp(odds.clip(LOWEST, 0, out=odds), out=odds).sum(1)
        return top + np.log(totals), odds, totals


def products_of(points: Singles) -> Singles:
    """Of each two coordinates. A bump's logarithm is linear in these."""
    rows, columns = _lower(points.shape[1])
    return points.take(rows, 1) * points.take(columns, 1)


def seeded(points: Singles, scores: Singles, odds: Singles, count: int, rng: Generator) -> Bumps:
    """The first half cover points with high `odds` that lie far apart. The others are broad."""
    people, size, tried = (points := points[:, :-1]).shape
    heights = np.quantile(scores, 0.7, 1)[:, None].repeat(count, 1).astype(np.float32) - 2
    shapes = 0.3 * rng.standard_normal((people, count, size, size + 1), np.float32)
    shapes += 0.6 * np.eye(size, size + 1, dtype=np.float32)
    apart = np.ones(scores.shape)
    for bump in range(count // 2):
        seeds = np.argmax(odds * apart / rng.standard_exponential(scores.shape), 1)
        distances = ((points - points[range(people), :, seeds][..., None]) ** 2).sum(1)
        apart = np.minimum(apart, distances) if bump else distances
        nearest = (distances + 1e3 * (scores < -2)).argpartition(tried // 20, 1)
        near = np.take_along_axis(points, nearest[:, None, : tried // 20], 2)
        away = near - (centre := near.mean(2, keepdims=True, dtype=float))
        covariance = 3 * away @ away.mT / near.shape[2] + np.eye(size) / tried
        whitener = np.linalg.inv(np.linalg.cholesky(covariance))
        shapes[:, bump] = np.dstack([whitener, -whitener @ centre])
    return Bumps(heights, shapes)


def descend(bumps: Bumps, points: Singles, scores: Singles, floors: Singles, steps: int) -> None:
    """Fits their log sum to the scores of shuffled points, in place, by Adam.

    A point counts less where both values are below its floor.
    """
    (heights, shapes), end = bumps, points.shape[1]
    (rows, columns), cells = _lower(end), np.zeros((end, end), int)
    cells[rows, columns] = cells[columns, rows] = range(len(rows))
    pieces = (np.array_split(x, 1 + x.shape[-1] // BATCH, -1) for x in (points, scores, floors))
    batches = [(products_of(x), *y) for x, *y in zip(*pieces, strict=True)]
    moments = [np.zeros((2, *part.shape), np.float32) for part in bumps]
    ceiling = scores.max(1, keepdims=True) + 2
    for step in range(steps):
        products, wanted, floor = batches[step % len(batches)]
        found, pulls, totals = bumps.at(products)
        # A place that the bumps miss holds a chain up for longer than one that they invent:
        # by the exponential of the error.
        errors = np.expm1(np.minimum(wanted - found, 1.5))
        errors /= totals * (1 + np.exp((floor - np.maximum(found, wanted)).clip(-20, 20)))
        sums = np.multiply(pulls, errors[:, None], out=pulls) @ products.mT
        slopes = sums[..., -1], -(shapes @ sums.take(cells, 2))
        rate = 0.5 / end * (1 - step / steps) * (1 - 0.98 ** (step + 1)) ** 0.5
        for part, slope, (mean, square) in zip(bumps, slopes, moments, strict=True):
            mean += 0.15 * (slope - mean)
            square += 0.02 * (slope * slope - square)
            part += rate * mean / (np.sqrt(square) + 1e-3)
        np.minimum(heights, ceiling, out=heights)
