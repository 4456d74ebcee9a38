"""The record of trials: `Played` becomes a file's columns, and `Trials` is what models score."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import count
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from emeraldlab.core.columns import choice_columns
from emeraldlab.core.episode import Outcome
from emeraldlab.core.model import Floats, Integers
from emeraldlab.core.records import Feedback, Observation
from emeraldlab.core.schedule import Schedule, from_trials, picked, spread
from emeraldlab.core.task import Task

UNKNOWN_POSITION = -2
Cells = dict[str, Any]
"""Arrays by column name. An empty cell is masked, or None."""


class Game(NamedTuple):
    """Rows that a learner goes through without starting afresh."""

    number: int
    design: Task
    """As the study or the file has it."""

    task: Task
    """The same with this game's feedback and length."""

    rows: range


class RewardScale(NamedTuple):
    """How a file's rewards stand to its task's usual ones: reward = shift + factor × usual."""

    shift: float
    factor: float
    spread: float | None = None
    """Their standard deviation, in usual units, where no task says what to expect."""


@dataclass(frozen=True)
class Trials:
    """A row for each answered trial. Tables are (row, option), and None where nothing has one."""

    participant: str
    condition: str | None
    games: Sequence[Game]
    columns: Mapping[str, np.ndarray]
    """By their names in a trials file. A delayed block's total stands on its last row here."""

    first: Integers
    """The option, from 0, in the first position on screen, or UNKNOWN_POSITION."""

    offered: NDArray[np.bool_] | None = None
    outcomes: Floats | None = None
    """Models get them only for the options on offer, where `feedback` is counterfactual."""

    stakes: Floats | None = None
    losses: Floats | None = None
    """Those that `outcomes` include, in games that are still to be played."""

    scale: RewardScale | None = None

    def __len__(self) -> int:
        """The choices that are scored."""
        return int(self.scored.sum())

    @property
    def time(self) -> Integers:
        """The trial's number within its game, which is what models get."""
        return self.columns["game_trial"]

    @cached_property
    def designs(self) -> list[Task]:
        """Those of the games, each once."""
        return list({id(game.design): game.design for game in self.games}.values())

    @cached_property
    def options(self) -> int:
        return max((task.options for task in self.designs), default=0)

    @property
    def steps(self) -> int:
        """Choices in a trial."""
        return self.games[0].task.steps if self.games else 1

    @property
    def cues(self) -> dict[str, np.ndarray]:
        """The columns from which the task makes its observations."""
        names = (column.name for task in self.designs for column in task.cue_columns())
        return {name: self.columns[name] for name in names if name in self.columns}

    def observations(self, game: Game, later: Collection[str] = ()) -> list[Observation]:
        """What each step of a game showed. The first step lacks the cues that come `later`."""
        names = [column.name for column in game.task.cue_columns() if column.name in self.columns]
        cues = {name: self.columns[name][game.rows].tolist() for name in names}
        rows = ({name: cues[name][row] for name in names} for row in range(len(game.rows)))
        unknown = dict.fromkeys(name for name in names if name in later)
        seen = (row if step else row | unknown for row in rows for step in range(self.steps))
        return list(map(game.task.observe, seen))

    @cached_property
    def choices(self) -> Integers:
        """This and the following have a row for each step."""
        return np.column_stack([self.columns[name] for name in choice_columns(self.steps)]).ravel()

    @cached_property
    def on_offer(self) -> Integers:
        """How many options there were."""
        lengths = [len(game.rows) * self.steps for game in self.games]
        counts = np.array([game.task.options for game in self.games], np.int64).repeat(lengths)
        if self.offered is not None:
            counts[:: self.steps] = np.minimum(counts[:: self.steps], self.offered.sum(axis=1))
        return counts

    @cached_property
    def scored(self) -> NDArray[np.bool_]:
        return self.on_offer > 1

    @cached_property
    def seconds(self) -> Floats:
        """The response time. NaN where there is none, or the page was hidden or reloaded."""
        seconds = np.full((len(self.columns["choice"]), self.steps), np.nan)
        for step in range(self.steps):
            seconds[:, step] = self.columns.get(f"rt{step + 1}_ms" if step else "rt_ms", np.nan)
        for name in self.columns.keys() & {"hidden", "reloaded"}:
            seconds[self.columns[name] == 1] = np.nan
        return np.ravel(seconds / 1000)


@dataclass(frozen=True)
class Played:
    """Trials of one game after another, with a row for each that was met."""

    schedule: Schedule
    """As it was offered."""

    game_trial: np.ndarray
    choices: np.ndarray
    """(trial, step), numbered as the schedule's columns are, from 1. A miss is 0."""

    shown_reward: np.ndarray
    shown_block_total: np.ndarray
    rt_ms: np.ndarray | None = None
    """Of each step, from agents that have response times."""

    @property
    def choice(self) -> np.ndarray:
        return self.choices[:, 0]

    @classmethod
    def of(cls, outcomes: Iterable[Outcome], steps: int) -> Self:
        ended = [outcome for outcome in outcomes if outcome.played]
        made = [(*each.before.earlier, each.choice or 0, *[0] * steps)[:steps] for each in ended]
        choices = np.array(made, np.int64).reshape(-1, steps)
        schedule = from_trials([outcome.played for outcome in ended if outcome.played])
        numbers = np.array([outcome.before.planned - outcome.before.skipped for outcome in ended])
        return cls(schedule, numbers, choices, *amounts_shown([each.feedback for each in ended]))


def amounts_shown(feedback: Sequence[Feedback]) -> list[np.ndarray]:
    """Each trial's `shown_reward`, and its `shown_block_total`."""
    keys = ("reward", "block_total")
    return [np.array([(shown or {}).get(key) for shown in feedback], object) for key in keys]


def trial_cells(played: Played, names: Collection[str]) -> Cells:
    """Those of the columns `names` that `played` fills, with `game_trial` and any `feedback`."""
    schedule = played.schedule
    cells = _offer_cells(played, names) | _option_cells(schedule, played.choice, names)
    cells |= {**_choice_cells(played), **schedule.cues, **schedule.hidden}
    if "choice_name" in names and "offer1" in cells:
        places = range(1, schedule.outcomes.shape[1] + 1)
        offered = np.column_stack([cells[f"offer{place}"] for place in places])
        cells["choice_name"] = _chosen(offered, played.choice)
    kept = {name: values for name, values in cells.items() if name in names and values is not None}
    if schedule.feedback is not None:
        kept["feedback"] = schedule.feedback
    return kept | {"game_trial": played.game_trial}


def _choice_cells(played: Played) -> Cells:
    schedule, first, paid = played.schedule, played.choice, played.choices[:, -1]
    position = first
    if schedule.layout is not None:
        position = (schedule.layout == first[:, None]).argmax(axis=1) + 1
    unpressed = (first == 0) | (False if schedule.withheld is None else first == schedule.withheld)
    numbers = [
        _blank(made, made == 0) if schedule.offer is None else _chosen(schedule.offer, made)
        for made in played.choices.T
    ]
    times = () if played.rt_ms is None else played.rt_ms.reshape(played.choices.shape).T
    return {
        **{f"rt{step if step > 1 else ''}_ms": line for step, line in enumerate(times, 1)},
        **dict(zip(choice_columns(len(numbers)), numbers, strict=True)),
        "reward": _chosen(schedule.outcomes, paid),
        "loss": None if schedule.losses is None else _chosen(schedule.losses, paid),
        "position": _blank(position, unpressed),
        "shown_reward": played.shown_reward,
        "shown_block_total": played.shown_block_total,
    }


def _offer_cells(played: Played, names: Collection[str]) -> Cells:
    schedule, offer = played.schedule, played.schedule.offer
    cells: Cells = {"cue": schedule.cue}
    if schedule.earns is not None:
        cells["earns"] = schedule.earns.astype(np.int8)
    if "forced" in names:
        cells["forced"] = (schedule.choosable().sum(axis=1) == 1).astype(np.int8)
    if offer is not None:
        cells["layout"], cells["available"] = _listing(offer), _listing(np.sort(offer))
        cues = [None] * len(offer) if schedule.cue is None else schedule.cue
        cells["exposure"] = _exposures(played.game_trial, cues, cells["available"])
    elif (mask := schedule.available) is not None and "available" in names:
        limited = ~mask.all(axis=1)
        cells["available"] = np.full(len(mask), None)
        cells["available"][limited] = _listing(mask[limited] * np.arange(1, mask.shape[1] + 1))
    return cells


def _option_cells(schedule: Schedule, choice: np.ndarray, names: Collection[str]) -> Cells:
    expected, offer, merit = schedule.expected, schedule.offer, schedule.expected
    if offer is not None or schedule.available is not None:
        merit = np.where(schedule.choosable(), expected, expected.min() - 1)
    # NumPy is slow to reduce rows as short as these.
    highest = reduce(np.maximum, merit.T) if merit.shape[1] < 10 else merit.max(axis=1)
    is_best = (picked(expected, choice) >= highest).astype(np.int8)
    cells = {"best": _blank(is_best, choice == 0)}
    if "expected_best" in names:
        cells["expected_chosen"], cells["expected_best"] = _chosen(expected, choice), highest
        cells["expected_mean"] = expected.mean(axis=1, where=schedule.choosable()).round(9)
        cells["outcome_best"] = picked(schedule.outcomes, merit.argmax(axis=1) + 1)
    tables = {"expected": expected, "outcome": schedule.outcomes, "stake": schedule.stakes}
    for name, table in tables.items():
        if table is not None and f"{name}1" in names:
            wide = table if offer is None else spread(table, offer, offer.max())
            wide = np.ma.masked_invalid(wide) if name == "stake" else wide
            cells |= {f"{name}{option}": values for option, values in enumerate(wide.T, 1)}
    return cells


def _chosen(table: np.ndarray, choice: np.ndarray) -> Any:
    return _blank(picked(table, choice), choice == 0)


def _blank(values: np.ndarray, empty: NDArray[np.bool_]) -> Any:
    return np.ma.masked_array(values, empty) if empty.any() else values


def _listing(options: np.ndarray) -> np.ndarray:
    """Each row as text, such as 1+3, without its zeros."""
    rows = list(map(tuple, options.tolist()))
    texts = {row: "+".join(str(option) for option in row if option) for row in set(rows)}
    return np.array([texts[row] for row in rows], object)


def _exposures(game_trial: np.ndarray, *contexts: Iterable[Any]) -> np.ndarray:
    counters: dict[Any, Iterator[int]] = defaultdict(lambda: count(1))
    keys = zip(np.cumsum(game_trial == 1).tolist(), *contexts, strict=True)
    return np.array([next(counters[key]) for key in keys])
