"""Gaussian processes: mean = kᵀ(K + σ²I)⁻¹y and variance = k(s, s) − kᵀ(K + σ²I)⁻¹k.

These are Eqs 8 and 9 of Schulz et al. (2018), worked out one outcome at a time.
"""

from collections.abc import Mapping
from dataclasses import replace
from math import sqrt
from typing import Any, ClassVar, NamedTuple

import numpy as np

from emeraldlab.core.model import Floats, Parameter, Sizes, Trial
from emeraldlab.models.engine.primitives import larger, onward
from emeraldlab.models.learners.bayesian import NOISE, Bayesian, far_from_prior
from emeraldlab.models.maths import VECTOR, exp, whole_vectors
from emeraldlab.models.parameters import ANY_SIGN, POSITIVE
from emeraldlab.models.rules import PAPER_RANGE, in_paper_range

LENGTH_SCALE = in_paper_range(
    "length_scale", "How far experience generalises, in units of the inputs.", 4.0, (0.5, 4.0)
)
SIGNAL = Parameter("signal_variance", "Prior variance of y at any input.", 1.0, limits=POSITIVE)

SMALL_NOISE = replace(NOISE, default=5.0**2, bounds=PAPER_RANGE)
UNTAUGHT, COVARIANCE = -1, -2
RESCALE = "reward_offset and reward_scale"


class LinearProcess(Bayesian):
    """A process for each option with a linear kernel, which is a regression on the context."""

    name = "gp-linear"
    needs = ("context",)
    parameters = (
        in_paper_range("slope_variance", "Prior variance of a factor's slope.", 1.0, (0.25, 4.0)),
        replace(NOISE, default=10.0**2, bounds=PAPER_RANGE),
        Parameter("origin", "The factors' level at which y is 0.", 0.0, limits=ANY_SIGN),
    )

    @staticmethod
    def start(game: Sizes, p: Any) -> tuple[Floats, Floats, Floats]:
        covariance = np.zeros((game.options, game.factors, game.factors))
        for option in range(game.options):
            for i in range(game.factors):
                covariance[option, i, i] = p.slope_variance
        return np.zeros((game.options, game.factors)), covariance, np.empty(game.factors)

    @staticmethod
    def believe(state: Any, trial: Trial, p: Any, mean: Floats, variance: Floats) -> None:
        slopes, covariance, _ = state
        s = trial.context
        for option in range(trial.options):
            m = v = 0.0
            for i in range(len(s)):
                m += slopes[option, i] * (s[i] - p.origin)
                for j in range(len(s)):
                    v += (s[i] - p.origin) * covariance[option, i, j] * (s[j] - p.origin)
            mean[option], variance[option] = m, v

    @staticmethod
    def learn(state: Any, trial: Trial, option: int, y: float, p: Any) -> None:
        slopes, covariance, shared = state
        s, error, total = trial.context, y, p.noise_variance
        for i in range(len(s)):
            along = 0.0
            for j in range(len(s)):
                along += covariance[option, i, j] * (s[j] - p.origin)
            shared[i] = along
            error -= slopes[option, i] * (s[i] - p.origin)
            total += along * (s[i] - p.origin)
        for i in range(len(s)):
            gain = shared[i] / total
            slopes[option, i] += gain * error
            for j in range(len(s)):
                covariance[option, i, j] -= gain * shared[j]

    @classmethod
    def misfit(cls, y: Floats, values: Mapping[str, float]) -> str | None:
        return far_from_prior(y, 0, 3 * values["slope_variance"], RESCALE)


class Posterior(NamedTuple):
    """Beliefs at each of a game's points: (process, point)."""

    mean: Floats
    variance: Floats
    lines: Floats
    """For each process, the covariance between points if they are few. Otherwise it has a line of
    L⁻¹k for each outcome, where L Lᵀ = K + σ²I, so that the covariance is k − linesᵀ lines."""

    count: Any
    """How many lines each process has, or UNTAUGHT and then COVARIANCE."""

    shared: Floats


class RadialProcess(Bayesian):
    """A process for each option, with an RBF kernel on the context."""

    name = "gp-rbf"
    needs: ClassVar[tuple[str, ...]] = ("context",)
    takes: ClassVar[tuple[str, ...]] = ("points",)
    parameters = (LENGTH_SCALE, SMALL_NOISE, SIGNAL)

    @staticmethod
    def start(game: Sizes, p: Any) -> Posterior:
        return _prior(game.options, game.points, min(game.outcomes, game.trials), p)

    @staticmethod
    def believe(state: Posterior, trial: Trial, p: Any, mean: Floats, variance: Floats) -> None:
        for option in range(trial.options):
            at = min(option, len(state.count) - 1), trial.point[option]
            mean[option], variance[option] = state.mean[at], state.variance[at]

    @staticmethod
    def learn(state: Posterior, trial: Trial, option: int, y: float, p: Any) -> None:
        _condition(state, min(option, len(state.count) - 1), trial, trial.point[option], y, p)

    @classmethod
    def misfit(cls, y: Floats, values: Mapping[str, float]) -> str | None:
        return far_from_prior(y, 0, values["signal_variance"], RESCALE)


class SharedProcess(RadialProcess):
    """One process for all options, with an RBF kernel on their features and the context."""

    name = "gp-shared"
    source = "Schulz, Wu, Ruggeri & Meder (2019)"
    needs = ("features",)
    takes = ("context", "points")
    parameters = (replace(LENGTH_SCALE, default=2.0), replace(SMALL_NOISE, bounds=None), SIGNAL)

    @staticmethod
    def start(game: Sizes, p: Any) -> Posterior:
        return _prior(1, game.points, game.outcomes, p)


def _prior(processes: int, points: int, outcomes: int, p: Any) -> Posterior:
    is_few, points = 4 * points <= outcomes, whole_vectors(points)
    mean, variance = np.empty((processes, points)), np.empty((processes, points))
    count = np.empty(processes)
    for process in range(processes):
        count[process] = UNTAUGHT if is_few else 0
        for point in range(points):
            mean[process, point], variance[process, point] = 0.0, p.signal_variance
    lines = np.empty((processes, points if is_few else outcomes, points))
    return Posterior(mean, variance, lines, count, np.empty(points))


def _kernel(points: Floats, seen: int, first: int, result: Floats, p: Any) -> None:
    """The prior covariance of one point with those from `first` on."""
    rate = -0.5 / p.length_scale**2
    for index in range(len(result)):
        distance = 0.0
        for axis in range(len(points)):
            gap = onward(points, (axis, first))[index] - points[axis, seen]
            distance += gap * gap
        result[index] = p.signal_variance * exp(larger(rate * distance, -80.0))


def _condition(state: Posterior, process: int, trial: Trial, seen: int, y: float, p: Any) -> None:
    """Moves the beliefs at all points that are still to come by their covariance with this one."""
    lines, count = state.lines, int(state.count[process])
    first = trial.live & -VECTOR if count >= 0 else 0
    scale = 1 / sqrt(max(state.variance[process, seen], 0.0) + p.noise_variance)
    surprise = (y - state.mean[process, seen]) * scale
    if count < 0:
        shared = state.shared
        for point in range(len(shared) if count == UNTAUGHT else 0):
            _kernel(trial.points, point, 0, onward(lines, (process, point, 0)), p)
        state.count[process] = COVARIANCE
        for point in range(len(shared)):
            shared[point] = lines[process, seen, point]
        for other in range(len(shared)):
            weight, line = shared[other] * scale * scale, onward(lines, (process, other, 0))
            for point in range(len(shared)):
                line[point] -= weight * shared[point]
    else:
        shared = onward(lines, (process, count, first))
        _kernel(trial.points, seen, first, shared, p)
        # Four lines at a time spare three in four of the stores.
        for line in range(0, count, 4):
            a, wa = _line(lines, process, line, count, first, seen)
            b, wb = _line(lines, process, line + 1, count, first, seen)
            c, wc = _line(lines, process, line + 2, count, first, seen)
            d, wd = _line(lines, process, line + 3, count, first, seen)
            for point in range(len(shared)):
                shared[point] -= wa * a[point] + wb * b[point] + wc * c[point] + wd * d[point]
        state.count[process] += 1
    mean, variance = onward(state.mean, (process, first)), onward(state.variance, (process, first))
    for point in range(len(shared)):
        shared[point] = share = shared[point] * scale
        mean[point] += share * surprise
        variance[point] -= share * share


def _line(
    lines: Floats, process: int, line: int, count: int, first: int, seen: int
) -> tuple[Floats, float]:
    """An earlier line with its weight, which is 0 past the last."""
    earlier = min(line, count - 1)
    weight = lines[process, earlier, seen] if line < count else 0.0
    return onward(lines, (process, earlier, first)), weight
