"""Takes rows through a model's parts, from outcomes to beliefs and on to choices."""

import math
from typing import Any

import numpy as np

from emeraldlab.models.engine.compiling import exact
from emeraldlab.models.engine.job import AFTER, BEFORE, LEARN, OUTCOME, Shown, Wanted
from emeraldlab.models.engine.primitives import call, held, larger, uniform
from emeraldlab.models.maths import ABSENT, clip, exp, log

# Values that differ only by rounding are a tie.
TIE = 1e-12
WIDEST_LOG_WEIGHT = 300.0


def run_parts(handle: Any, first: int, end: int, start: int, stop: int, phases: int) -> float:
    """Takes these rows through the parts from `first`, a stretch at a time where that can be."""
    job = held(handle)
    while start < stop:
        until = start + 1 if job.is_interleaved else job.stretch_end[start]
        until, kernels = until if until < stop else stop, job.kernels[job.game[start]]
        learns_apart = job.is_interleaved or job.shown[start] == Shown.AVERAGED
        lesson = job.taught_from[until - 1] if learns_apart else start
        lesson = lesson if phases & LEARN else until
        if first == 0 and job.fills_taught:
            _fill_taught(job, lesson, until)
        at_once = phases & ~LEARN if learns_apart else phases
        for part in range(first, end):
            if job.phases[part] & at_once:
                call(kernels[part], (handle, part, start, until, at_once))
        for row in range(lesson, until if learns_apart else 0):
            for phase in (OUTCOME, LEARN):
                for part in range(first, end):
                    if job.phases[part] & phase:
                        call(kernels[part], (handle, part, row, row + 1, phase))
        start = until
    return 0.0


@exact
def _fill_taught(job: Any, row: int, stop: int) -> None:
    while row < stop:
        theta, option = job.theta[job.parameter_set[row]], 0
        while option < job.options:
            amount = math.nan
            if option == job.choice[row] and job.shown[row] != Shown.NOTHING:
                amount = job.amount[row]
            elif job.shown[row] == Shown.OUTCOMES and job.offered[option][row]:
                amount = job.outcomes[row][option]
            job.taught[option][row], option = (amount - theta[1]) / theta[2], option + 1
        row += 1


def take_values(job: Any) -> bool:
    """Spreads `values` over the parameter sets, and says whether the learner's have changed."""
    has_changed = False
    for number in range(job.sets):
        theta, place = job.theta[number], 0
        while place < job.theta_at[job.parts + 1]:
            old, new = theta[place], job.values[job.theta_from[number][place]]
            if 0 < place < job.theta_at[1] and old != new and (old == old or new == new):
                has_changed = True
            theta[place], place = new, place + 1
        job.sharpness[number] = theta[0] if job.power > 0 else 1 / theta[0] if job.power else 1.0
    return has_changed


def believe(handle: Any, stop: int, may_reuse: bool) -> None:
    """Runs all that comes before the rule. Beliefs are kept while only the rest has changed."""
    job = held(handle)
    is_stale = take_values(job) or not may_reuse or job.is_interleaved or job.extent[1] < stop
    job.extent[0], job.extent[1] = stop, stop if is_stale else job.extent[1]
    call(job.run_parts, (handle, 0 if is_stale else 1, job.early_parts, 0, stop, BEFORE | AFTER))


def choose(handle: Any, start: int, stop: int, wanted: int, phases: int) -> float:
    """Fills in `scores` from beliefs, and `probabilities` unless only the score is wanted.

    It gives the scores' sum, which is NaN if anything was no number. Without a sharpness, the
    highest worth wins. Loops run along the rows, in vector instructions.
    """
    job = held(handle)
    scores, best, total, sharpness = job.scores, job.spare[0], job.spare[1], job.spare[2]
    is_late = job.parts > job.early_parts
    is_plain = wanted == Wanted.SCORE and not is_late
    is_scored = job.has_chances and is_plain and not job.first_weight
    if job.rule:
        call(job.rule, (handle, start, stop, Wanted.SCORE if is_scored else Wanted.WORTH))
    check = 0.0
    if not is_scored:
        taken = job.spare[3]
        for row in range(start, stop):
            sharpness[row] = job.sharpness[job.parameter_set[row]]
        for option in range(job.options):
            worth, offered = job.worth[option], job.offered[option]
            for row in range(start, stop):
                value, highest = worth[row], best[row]
                value, total[row] = value if offered[row] else ABSENT, 0.0
                best[row], check = larger(highest, value) if option else value, check + value
        for option in range(job.options):
            worth, offered = job.worth[option], job.offered[option]
            weights, odds = job.log_weights[option], job.probabilities[option]
            for row in range(start, stop):
                gap, factor = worth[row] - best[row], sharpness[row]
                weight, earlier = weights[row], taken[row]
                x = factor * gap if factor == factor else ABSENT if gap < -TIE else 0.0
                x = x + clip(weight, -WIDEST_LOG_WEIGHT, WIDEST_LOG_WEIGHT)
                x, check = x if offered[row] else ABSENT, check + (weight if offered[row] else 0.0)
                odds[row], taken[row] = x, x if job.choice[row] == option else earlier
            for row in range(start, stop):
                odds[row] = share = exp(odds[row]) * (odds[row] > -700)
                total[row] += share
        for option in range(0 if is_plain else job.options):
            odds = job.probabilities[option]
            for row in range(start, stop):
                odds[row] /= total[row]
        if is_late:
            call(job.run_parts, (handle, job.early_parts, job.parts, start, stop, phases))
            for option in range(job.options):
                odds = job.probabilities[option]
                for row in range(start, stop):
                    # A product passes on the NaN of any option.
                    total[row] = total[row] * (option > 0) + odds[row] * (job.choice[row] == option)
        for row in range(start, stop):
            timing, score, rest = scores[row], taken[row], total[row]
            # The root of a negative probability is NaN.
            check, rest = check + np.sqrt(rest), log(larger(rest, 1e-300))
            score = rest if is_late else score - rest
            scores[row] = score + (timing if job.has_chances else 0.0)
    summed = 0.0
    for row in range(start, stop):
        summed += scores[row]
    return summed if math.isfinite(check) else math.nan


def predict(handle: Any, stop: int) -> float:
    """Runs the rows up to `stop` from the beginning."""
    job = held(handle)
    believe(handle, stop, False)
    return call(job.choose, (handle, 0, stop, Wanted.WORTH, BEFORE | AFTER))


def play(handle: Any, is_timed: int) -> float:
    """Makes every row's choice, each for one random number. Gives NaN if one cannot be made."""
    job = held(handle)
    take_values(job)
    for row in range(job.rows):
        call(job.run_parts, (handle, 0, job.early_parts, row, row + 1, BEFORE))
        if math.isnan(call(job.choose, (handle, row, row + 1, Wanted.WORTH, BEFORE))):
            return math.nan
        remaining, choice = uniform(job.rng[job.game[row]]), 0
        for option in range(job.options):
            if job.probabilities[option][row] > 0 and remaining >= 0:
                choice, remaining = option, remaining - job.probabilities[option][row]
        job.choice[row], job.amount[row] = choice, job.outcomes[row][choice]
        job.loss[row] = 0.0 if job.shown[row] == Shown.AVERAGED else job.losses[row][choice]
        if row + 1 < job.game_end[job.game[row]]:
            job.previous[row + 1] = choice
        if is_timed:
            call(job.rule, (handle, row, row + 1, Wanted.TIME))
        if job.shown[row] == Shown.AVERAGED:
            _average(job, job.taught_from[row], row + 1)
        call(job.run_parts, (handle, 0, job.parts, row, row + 1, AFTER))
    return 0.0


@exact
def _average(job: Any, start: int, stop: int) -> None:
    """Credits a block's rows with their mean, from a total that is rounded as people's is."""
    total, count = 0.0, 0
    for row in range(start, stop):
        if job.shown[row] == Shown.AVERAGED:
            total, count = np.rint((total + job.amount[row]) * 1e9) / 1e9, count + 1
    for row in range(start, stop):
        job.amount[row] = total / count


def step(handle: Any, first: int, row: int, phases: int) -> float:
    """Takes an agent's open row through some phases, after catching up on those from `first`."""
    job = held(handle)
    take_values(job)
    if first < row:
        call(job.run_parts, (handle, 0, job.early_parts, first, row, BEFORE | AFTER))
        call(job.choose, (handle, first, row, Wanted.WORTH, BEFORE | AFTER))
    if phases == BEFORE:
        call(job.run_parts, (handle, 0, job.early_parts, row, row + 1, BEFORE))
        return call(job.choose, (handle, row, row + 1, Wanted.WORTH, BEFORE))
    if phases:
        return call(job.run_parts, (handle, 0, job.parts, row, row + 1, phases))
    return call(job.rule, (handle, row, row + 1, Wanted.TIME))
