"""A learner's, an add-on's and a rule's pass over rows, each compiled around its own functions.

Passes are called by address, so that no combination of parts is ever compiled anew.
"""

from itertools import chain
from math import nan, sqrt
from typing import Any

import numpy as np

from emeraldlab.core.model import Option, Sizes, Trial
from emeraldlab.models.engine import primitives
from emeraldlab.models.engine.job import BEFORE, CHOSEN, FORGET, LEARN, OUTCOME, Shown, Wanted
from emeraldlab.models.engine.primitives import column, held, named, onward, window
from emeraldlab.models.maths import ABSENT, log

int64: Any = np.int64
TINY = 1e-300
LONGEST_SECONDS = 300.0

PHASES = {
    BEFORE: ("start", "believe", "mean", "log_weight", "probabilities"),
    CHOSEN: ("chosen",),
    OUTCOME: ("outcome",),
    LEARN: ("learn",),
}
FUNCTIONS = (*chain(*PHASES.values()), "after", "worth", "chance", "density")

# Each part gives these their values. Sizes are constants too, so that short loops unroll.
UNBOUND: Any = None
start = believe = learn = after = worth = chance = density = UNBOUND
mean = log_weight = probabilities = chosen = outcome = Parameters = UNBOUND
OPTIONS = FACTORS = FEATURES = LABELS = POINTS = PER = 0
HAS_VARIANCE = HAS_START = HAS_WORTH = HAS_DENSITY = HAS_MEAN = HAS_LOG_WEIGHT = False
HAS_PROBABILITIES = HAS_CHOSEN = HAS_OUTCOME = HAS_LEARN = False
IS_SPLIT = False
"""Whether the part's parameters change within a stretch of rows."""


def run_learner(handle: Any, part: int, first: int, stop: int, phases: int) -> float:
    job = held(handle)
    for option in range(OPTIONS * (1 + HAS_VARIANCE + HAS_WORTH) if phases & BEFORE else 0):
        kind = option // OPTIONS
        table = job.means if kind == 0 else job.variances if kind == HAS_VARIANCE else job.worth
        line = table[option % OPTIONS]
        for row in range(first, stop):
            line[row] = 0.0
    row, states, slot, is_new = first, job.states[part], job.slot[PER], job.is_new[PER]
    while row < stop:
        p = named(Parameters, job.theta[job.parameter_set[row]], 1)
        game = _game(job, row)
        if phases == FORGET:
            primitives.forget(states, start, game, p)
            break
        if phases & BEFORE and is_new[row]:
            primitives.keep(states, slot[row], start(game, p))
        state = primitives.kept(states, slot[row], start, game, p)
        if phases & BEFORE:
            trial = _trial(job, row, BEFORE)
            means, variances = column(job.means, row, OPTIONS), column(job.variances, row, OPTIONS)
            believe(state, trial, p, means, variances)
            if HAS_WORTH:
                worth(state, trial, p, column(job.worth, row, OPTIONS))
        if phases & LEARN and job.shown[row]:
            trial = _trial(job, row, LEARN)
            option, end = (0, OPTIONS) if job.fills_taught else (trial.choice, trial.choice + 1)
            y = (job.amount[row] - p.reward_offset) / p.reward_scale
            while option < end:
                y = job.taught[option][row] if job.fills_taught else y
                if y == y:
                    learn(state, trial, option, y, p)
                option += 1
            after(state, trial, p)
        row += 1
    return 0.0


def run_add_on(handle: Any, part: int, first: int, stop: int, phases: int) -> float:
    job = held(handle)
    at, row = job.theta_at[part], first
    p = named(Parameters, job.theta[job.parameter_set[first]], at)
    # As a `for` over a range, this loop is not turned into vector instructions.
    while row < stop:
        if IS_SPLIT:
            p = named(Parameters, job.theta[job.parameter_set[row]], at)
        if HAS_START:
            game = _game(job, row)
            if phases == FORGET:
                primitives.forget(job.states[part], start, game, p)
                break
            if phases & BEFORE and job.is_new[PER][row]:
                primitives.keep(job.states[part], job.slot[PER][row], start(game, p))
            state = primitives.kept(job.states[part], job.slot[PER][row], start, game, p)
        else:
            state = 0.0
        if phases & BEFORE:
            trial = _trial(job, row, BEFORE)
            for option in range(OPTIONS):
                if HAS_MEAN:
                    means = job.means if part == job.first_mean else job.changed_means
                    changed = mean(state, trial, option, means[option][row], p)
                    job.changed_means[option][row] = changed
                if HAS_LOG_WEIGHT:
                    earlier = 0.0 if part == job.first_weight else job.log_weights[option][row]
                    job.log_weights[option][row] = earlier + log_weight(state, trial, option, p)
            if HAS_PROBABILITIES:
                probabilities(state, trial, p, column(job.probabilities, row, OPTIONS))
        if HAS_CHOSEN and phases & CHOSEN:
            chosen(state, _trial(job, row, CHOSEN), p)
        if HAS_OUTCOME and phases & OUTCOME and job.shown[row]:
            believed, taught = column(job.means, row, OPTIONS), column(job.taught, row, OPTIONS)
            outcome(state, _trial(job, row, LEARN), p, believed, taught)
        if HAS_LEARN and phases & LEARN and job.shown[row]:
            for option in range(OPTIONS):
                y = job.taught[option][row]
                if y == y:
                    learn(state, _trial(job, row, LEARN), option, y, p)
        row += 1
    return 0.0


def _game(job: Any, row: int) -> Sizes:
    """Sized for the rows that are being run, since a process's work grows with its points."""
    game = job.game[row]
    last = (job.game_end[game] if job.game_end[game] < job.extent[0] else job.extent[0]) - 1
    return Sizes(
        OPTIONS,
        int64(job.time[last]),
        job.game_outcomes[game],
        FACTORS,
        FEATURES | LABELS,
        job.game_labels[game],
        job.game_cues[game],
        int64(job.reach[last]),
    )


def _trial(job: Any, row: int, phase: int) -> Trial:
    """It holds only what is known by this phase."""
    game, shown = job.game[row], job.shown[row] * (phase == LEARN)
    points = onward(job.points, job.points_at[game])
    return Trial(
        int64(job.time[row]),
        OPTIONS,
        -1 if phase == BEFORE else int64(job.choice[row]),
        int64(job.previous[row]),
        int64(job.first[row]),
        column(job.offered, row, OPTIONS),
        int64(job.slot[1][row]),
        window(job.stakes[row], (OPTIONS,)),
        job.loss[row] if phase == LEARN else 0.0,
        shown == Shown.OUTCOMES,
        shown == Shown.AVERAGED,
        window(job.context[row], (FACTORS,)),
        window(job.features[row], (OPTIONS, FEATURES)),
        window(job.labels[row], (OPTIONS, LABELS)),
        int64(job.step[row]),
        int64(job.state[row]),
        int64(job.choice[row - (job.step[row] > 0)]) * (job.step[row] > 0),
        window(job.point[row], (OPTIONS * POINTS,)),
        window(points, (FACTORS + FEATURES, job.game_points[game])),
        int64(job.live[row]),
        job.rng[game],
    )


def run_worth(handle: Any, first: int, stop: int, _wanted: int) -> float:
    """Fills in `worth`. Its loops run along the rows, in vector instructions."""
    job = held(handle)
    at, best = job.theta_at[job.parts], job.spare[0]
    p = named(Parameters, job.theta[job.parameter_set[first]], at)
    for row in range(first, stop):
        best[row] = ABSENT
    for option in range(job.options):
        means, offered = job.changed_means[option], job.offered[option]
        for row in range(first, stop):
            value, highest = means[row], best[row]
            best[row] = value if (offered[row] != 0) & (value > highest) else highest
    for option in range(job.options):
        means, offered = job.changed_means[option], job.offered[option]
        variances, result = job.variances[option], job.worth[option]
        for row in range(first, stop):
            if IS_SPLIT:
                p = named(Parameters, job.theta[job.parameter_set[row]], at)
            variance = 0.0 if variances[row] < 0 else variances[row]
            switches = (job.previous[row] >= 0) & (job.previous[row] != option)
            belief = Option(means[row], variance, sqrt(variance), best[row], switches)
            result[row] = worth(belief, p)
    return 0.0


def run_chance(handle: Any, first: int, stop: int, wanted: int) -> float:
    """Fills in `scores`; or `worth` with log chances, and `scores` with what the time adds."""
    job = held(handle)
    means, variances = job.spare[0], job.spare[1]
    for row in range(first, stop):
        p = named(Parameters, job.theta[job.parameter_set[row]], job.theta_at[job.parts])
        count = taken = 0
        for option in range(job.options):
            taken = count if option == job.choice[row] else taken
            variance = job.variances[option][row]
            means[count] = job.changed_means[option][row]
            variances[count] = 0.0 if variance < 0 else variance
            count += job.offered[option][row]
        believed, uncertain = window(means, (count,)), window(variances, (count,))
        score, is_timed = 0.0, HAS_DENSITY and count > 1 and job.seconds[row] >= 0
        if HAS_DENSITY:
            if wanted == Wanted.TIME:
                rng = job.rng[job.game[row]]
                job.seconds[row] = _time(taken, believed, uncertain, p, rng) if count > 1 else nan
                continue
            if is_timed:
                score = _log(density(taken, job.seconds[row], believed, uncertain, p))
        place = 0
        for option in range(0 if wanted == Wanted.SCORE and is_timed else job.options):
            if job.offered[option][row] and (wanted != Wanted.SCORE or place == taken):
                found = _log(chance(place, believed, uncertain, p)) if count > 1 else 0.0
                job.worth[option][row] = found
                if place == taken:
                    score = found if wanted == Wanted.SCORE else score - found * is_timed
            place += job.offered[option][row]
        job.scores[row] = score
    return 0.0


def _log(x: float) -> float:
    return log(x if x > TINY else TINY) if 0 <= x < 1e300 else nan


def _time(option: int, means: Any, variances: Any, p: Any, rng: int) -> float:
    """A draw from the density, which is summed in steps that grow from 1 ms, to 3.5 ms at 1 s."""
    left, seconds = primitives.uniform(rng) * chance(option, means, variances, p), 0.0
    while seconds < LONGEST_SECONDS:
        step = 0.001 + seconds / 400
        mass = step * density(option, seconds + step / 2, means, variances, p)
        if mass > left:
            return float(seconds + step * left / mass)
        left, seconds = left - mass, seconds + step
    # What the sum fell short by is its own error, or else an agent that never responds.
    return nan
