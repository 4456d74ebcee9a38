"""All that compiled code works on, for one model and one person.

A row is one choice, and options count from 0. Compiled code sees a line as a bare pointer, which
compiles several times as fast as an array. So a table is indexed as `table[i][j]`, and has no len.
"""

from typing import Annotated, Any, NamedTuple

import numpy as np

Whole = Annotated[Any, np.int64, 0]
Ints = Annotated[Any, np.int32, 1]
Longs = Annotated[Any, np.int64, 1]
Reals = Annotated[Any, np.float64, 1]
FlagTable = Annotated[Any, np.bool_, 2]
IntTable = Annotated[Any, np.int32, 2]
LongTable = Annotated[Any, np.int64, 2]
RealTable = Annotated[Any, np.float64, 2]

# The phases of a row, as bits. A part is told which of them to go through.
BEFORE, CHOSEN, OUTCOME, LEARN, FORGET = 1, 2, 4, 8, 16
AFTER = CHOSEN | LEARN

STATE_PER = ("game", "cue", "context")
STATE_WORDS = 256
"""Room for the pointers and shapes of one state's arrays."""


class Shown:
    """What a row teaches: nothing, its reward, each outcome on offer, or a block's mean."""

    NOTHING, REWARD, OUTCOMES, AVERAGED = range(4)


class Wanted:
    """Of a rule: the choice's score, each option's worth, or a response time."""

    SCORE, WORTH, TIME = range(3)


class Job(NamedTuple):
    # By row, as in `Trial`.
    rows: Whole
    time: Ints
    step: Ints
    state: Ints
    choice: Ints
    previous: Ints
    first: Ints
    live: Ints
    reach: Ints
    """The number of points so far."""

    game: Ints
    seconds: Reals
    shown: Ints
    amount: Reals
    loss: Reals
    taught_from: Ints
    """The rows from this one up to the row itself are learnt after its choice."""

    stretch_end: Ints
    """A stretch is a delayed block, or rows without one in games of the same sizes."""

    parameter_set: Ints
    slot: IntTable
    """(STATE_PER, row): which of a part's states the row has, and next whether that is new."""

    is_new: FlagTable
    offered: FlagTable
    """(option, row)"""

    # A line for each row. `losses` are those of a schedule, in a simulation.
    outcomes: RealTable
    losses: RealTable
    stakes: RealTable
    context: RealTable
    features: RealTable
    labels: LongTable
    point: LongTable

    # By game.
    game_end: Longs
    game_outcomes: Longs
    game_labels: Longs
    game_cues: Longs
    game_points: Longs
    points_at: Longs
    """Where its points begin in `points`."""

    points: Reals
    rng: Longs
    kernels: LongTable
    """(game, part): each part's pass, as compiled for the game's sizes."""

    # The parts: the learner, the add-ons that come before the softmax, and those after it.
    options: Whole
    parts: Whole
    early_parts: Whole
    phases: Longs
    """Those in which each part does anything."""

    first_mean: Whole
    """The first part that changes means, and next the first that weighs probabilities, or 0."""

    first_weight: Whole
    is_interleaved: Whole
    """Whether an add-on changes outcomes, so that the parts must take turns on each row."""

    fills_taught: Whole
    rule: Whole
    """0 for a learner that chooses by itself, and where `worth` is the table of means."""

    power: Whole
    """The softmax's sharpness is the first number of `theta` to this power: 1, -1, or 0 if none."""

    has_chances: Whole
    run_parts: Whole
    choose: Whole

    # Parameters.
    values: Reals
    sets: Whole
    theta: RealTable
    """(set, place): the softmax's parameter, then each part's `p`, then the rule's."""

    theta_from: LongTable
    """The place in `values` of each."""

    theta_at: Longs
    """Where each part's begin, then the rule's, and then their end."""

    sharpness: Reals
    extent: Longs
    """The number of rows that are being run, and the number whose beliefs are up to date."""

    # Room, which jobs of one model may share. All before `scores` are (option, row).
    means: RealTable
    variances: RealTable
    changed_means: RealTable
    """The same table as `means` if no add-on changes them."""

    taught: RealTable
    worth: RealTable
    log_weights: RealTable
    probabilities: RealTable
    gaps: RealTable
    odds: RealTable
    powers: RealTable
    scores: Reals
    spare: RealTable
    states: LongTable
    """(part, slot)"""

    def words(self) -> Any:
        """Two for each field, which `held` reads: a number or an address, and a table's stride."""
        words = []
        for value, annotation in zip(self, Job.__annotations__.values(), strict=True):
            kind, dimensions = annotation.__metadata__
            if dimensions:
                assert (value.dtype, value.ndim) == (kind, dimensions)
                assert value.strides[-1] == value.itemsize or value.shape[-1] < 2 or not value.size
            words += [value.ctypes.data, value.strides[0]] if dimensions else [value, 0]
        return np.array(words, np.int64)
