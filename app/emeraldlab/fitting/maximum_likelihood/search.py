"""Finds a likelihood's highest point, for several folds at once.

One pass over a lattice scores every fold. Each then climbs from its own best peaks, looks around
the winner, and climbs again. No result feeds another, so none sees a choice that it leaves out.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.spatial import KDTree

from emeraldlab.core.model import Floats, Integers
from emeraldlab.fitting.likelihood import Fold, Surface
from emeraldlab.models import rules
from emeraldlab.models.composed import ComposedModel


@dataclass(frozen=True)
class Effort:
    lattice: int
    """Points scored at first."""

    starts: int
    """Peaks of the lattice that are climbed."""

    nearby: int
    """Points scored around the winner, in each round."""

    restarts: int


# By the number of axes. benchmarks/models_search.py shows what these achieve.
COMPILED_EFFORT = {
    1: Effort(200, 4, 40, 2),
    2: Effort(500, 6, 120, 3),
    3: Effort(600, 6, 150, 3),
    4: Effort(600, 6, 150, 3),
    6: Effort(1500, 14, 150, 3),
}
# Values that move smoothly with their parameters, under a softmax, leave few peaks and no jags.
SMOOTH_EFFORT = {
    1: Effort(24, 2, 0, 0),
    2: Effort(60, 3, 0, 0),
    3: Effort(200, 5, 0, 0),
    4: COMPILED_EFFORT[4],
}
# Only a rule that compares options with the best one has jags, where that changes.
UNJAGGED_RULES = (
    rules.UpperConfidenceBound,
    rules.ProbabilityOfMaximumUtility,
    rules.Thompson,
    rules.Softmax,
)
UNJAGGED_EFFORT = {
    1: Effort(64, 3, 12, 1),
    2: Effort(160, 4, 36, 1),
    3: Effort(360, 5, 60, 1),
    4: COMPILED_EFFORT[4],
}
# Plain Python is a few hundred times slower.
PLAIN_EFFORT = {1: Effort(30, 2, 0, 0), 2: Effort(100, 2, 0, 0), 3: Effort(250, 4, 30, 1)}

ROUGH, FINE = 3e-3, 1e-5
"""Differences in log-likelihood at which a climb stops."""
MOST_ROUNDS = 4
SPARSE_AXES = 4
"""From so many, a second lattice covers only the plausible ranges."""


def best_points(surface: Surface, folds: list[Fold], seed: int) -> list[Floats]:
    """The best point for each of the rising folds."""
    axes = len(surface.axes)
    if axes == 0:
        return [np.empty(0) for _ in folds]
    effort = effort_for(surface)
    points, neighbours = _lattice(axes, effort.lattice, seed)
    lattices = [points]
    if axes >= SPARSE_AXES:
        low, high = surface.plausible_corners()
        lattices.append(low + points * (high - low))
    heights = [surface.heights(lattice, folds).T for lattice in lattices]
    spacing = effort.lattice ** (-1 / axes)
    found = []
    for fold, *lines in zip(folds, *heights, strict=True):
        peaks = [_peaks(line, neighbours)[: effort.starts] for line in lines]
        starts = np.concatenate([each[rows] for each, rows in zip(lattices, peaks, strict=True)])
        reached = surface.climb(starts, fold, spacing / 2, ROUGH)
        best = starts[reached.argmax()]
        if effort.nearby:
            rng = np.random.default_rng([seed, fold[0]])
            best = _look_around(surface, best, reached.max(), fold, effort, rng)
        found.append(_finish(surface, best, fold))
    return found


def effort_for(surface: Surface) -> Effort:
    efforts = COMPILED_EFFORT if surface.replay.is_compiled else PLAIN_EFFORT
    if surface.replay.is_compiled and isinstance(surface.model, ComposedModel):
        learner, rule = surface.model.recipe.learner, surface.model.recipe.rule
        is_simple = {*learner.needs, *learner.takes} <= {"steps"} and not learner.has_variance
        if is_simple and rule is rules.Softmax and surface.replay.softness:
            efforts = SMOOTH_EFFORT
        elif rule in UNJAGGED_RULES:
            efforts = UNJAGGED_EFFORT
    return efforts[max(axes for axes in efforts if axes <= max(len(surface.axes), 1))]


@lru_cache(maxsize=32)
def _lattice(axes: int, count: int, seed: int) -> tuple[Floats, Integers]:
    """Evenly spread points from an additive recurrence, and each one's nearest neighbours."""
    ratio = 2.0
    for _ in range(60):
        ratio = (1 + ratio) ** (1 / (axes + 1))
    steps = ratio ** -np.arange(1.0, axes + 1)
    points = (np.random.default_rng(seed).random(axes) + np.arange(count)[:, None] * steps) % 1
    return points, KDTree(points).query(points, 2 * axes + 1)[1][:, 1:]


def _peaks(heights: Floats, neighbours: Integers) -> Integers:
    """The points that no neighbour beats, highest first, with one for each plateau."""
    peaks = np.flatnonzero(heights >= heights[neighbours].max(axis=1))
    return peaks[_highest(heights[peaks])]


def _highest(heights: Floats) -> Integers:
    """Highest first, leaving out repeats of a height."""
    return np.unique(-heights.round(4), return_index=True)[1]


def _look_around(
    surface: Surface,
    best: Floats,
    height: float,
    fold: Fold,
    effort: Effort,
    rng: np.random.Generator,
) -> Floats:
    """Tries points at every distance, since ties between options make some surfaces jagged."""
    for _ in range(MOST_ROUNDS):
        distances = 10 ** rng.uniform(-2.3, -0.3, (effort.nearby, 1))
        moves = distances * rng.standard_normal((effort.nearby, len(best)))
        points = best + moves
        # A third move along one axis only, which may take them anywhere on it.
        along = np.arange(effort.nearby // 3)
        points[along] = best
        points[along, along % len(best)] = (along + rng.random(len(along))) / len(along)
        heights = surface.heights(points, [fold])[:, 0]
        # The very nearest would only climb the same peak again, so distance earns a little.
        away = np.abs(points - best).max(axis=1)
        order = _highest(heights + np.minimum(3 * away, 0.3))
        starts = points[order[: effort.restarts]]
        reached = surface.climb(starts, fold, 0.03, ROUGH)
        gain = reached.max() - height
        if gain > 0:
            best, height = starts[reached.argmax()], reached.max()
        if gain < ROUGH:
            break
    return best


def _finish(surface: Surface, start: Floats, fold: Fold) -> Floats:
    """Climbs the last bit, then moves to any bound that is better still."""
    points = start[None].copy()
    height = surface.climb(points, fold, 0.01, FINE)[0]
    best: Floats = np.abs((points[0] + 1) % 2 - 1)
    for axis in range(len(best)):
        ends = np.array([best, best])
        ends[:, axis] = 0, 1
        heights = surface.heights(ends, [fold], finely=True)[:, 0]
        if heights.max() > height:
            best, height = ends[heights.argmax()], heights.max()
    return best
