"""How a session's draws are stored and read, with no need of a task's code.

Its outline has the parts and rounds. Each trial is a flat JSON array, whose names stand once per
session: that takes less than half the space, and exports far faster.
"""

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple, cast

import numpy as np
from pydantic_core import from_json, to_json
from sqlalchemy import Integer, Text, bindparam, func, insert, select

from emeraldlab.core.schedule import Listed, PlannedTrial, Schedule
from emeraldlab.lab.records.lab import Lab
from emeraldlab.store.statements import Repeated
from emeraldlab.store.tables import planned_trials

_PLAN = select(planned_trials.c.plan).filter_by(
    session_id=bindparam("session_id"), trial=bindparam("trial")
)
_INSERT_EACH = Repeated(insert(planned_trials), planned_trials.c.keys())
# To PostgreSQL all plans go as one value, since its driver is slow with thousands of them.
_LINES = (
    func.unnest(func.string_to_array(bindparam("plans", type_=Text), "\n"))
    .table_valued("plan", with_ordinality="trial")
    .render_derived()
)
_INSERT_LINES = insert(planned_trials).from_select(
    ["session_id", "trial", "plan"],
    select(bindparam("owner", type_=Integer), _LINES.c.trial, _LINES.c.plan),
)


_TABLES = ("expected", "outcomes", "layout")


@dataclass(frozen=True)
class PlanFormat:
    """A plan holds its cues, hidden facts, three tables, extras and what is available."""

    cues: list[str]
    hidden: list[str]
    options: int
    """0 where trials differ in the options on screen. The tables are then among the extras."""

    limited: bool = False
    """Whether a plan ends with the options on offer, which is null where all are."""

    extras: Sequence[str] = ()

    def unpack(self, plan: str) -> PlannedTrial:
        planned: Any = self._split(from_json(plan))
        if self.limited or self.extras:
            planned = {key: value for key, value in planned.items() if value is not None}
        return cast(PlannedTrial, planned)

    def unpack_all(self, plans: Sequence[str], to_change: bool) -> Listed:
        """Unless its cells are `to_change`, it has tuples and arrays, which are quicker to make."""
        columns: Any = zip(*from_json(f"[{','.join(plans)}]"), strict=True)
        listed = self._split(list(map(list, columns) if to_change else columns))
        for key in _TABLES if self.options else ():
            listed[key] = (
                [*zip(*listed[key], strict=True)] if to_change else np.array(listed[key]).T
            )
        return listed

    def _split(self, values: Sequence[Any]) -> dict[str, Any]:
        named, options = len(self.cues) + len(self.hidden), self.options
        parts = {
            "cues": dict(zip(self.cues, values, strict=False)),
            "hidden": dict(zip(self.hidden, values[len(self.cues) : named], strict=False)),
            "expected": values[named : named + options],
            "outcomes": values[named + options : named + 2 * options],
            "layout": values[named + 2 * options : named + 3 * options],
        }
        if rest := values[named + 3 * options :]:
            parts.update(zip([*self.extras, "available"], rest, strict=False))
        return parts


def pack(schedule: Schedule) -> tuple[PlanFormat, list[str]]:
    """The schedule's format, and each trial's `plan`."""
    listed = schedule.listed()
    cues, hidden, available = (listed.pop(key, {}) for key in ("cues", "hidden", "available"))
    options = schedule.outcomes.shape[1] if schedule.offer is None else 0
    columns = [*cues.values(), *hidden.values()]
    for key in _TABLES if options else ():
        columns += zip(*listed.pop(key), strict=True)
    columns += [*listed.values(), *([available] if available else [])]
    names = PlanFormat(list(cues), list(hidden), options, bool(available), list(listed))
    return names, [to_json(row).decode() for row in zip(*columns, strict=True)]


def store_plans(lab: Lab, session_id: int, plans: list[str]) -> None:
    if lab.engine.dialect.name == "postgresql":
        lab.execute(_INSERT_LINES, {"owner": session_id, "plans": "\n".join(plans)})
    else:
        rows = [{"session_id": session_id, "trial": n, "plan": p} for n, p in enumerate(plans, 1)]
        _INSERT_EACH.run(lab.connection, rows)


def read_plan(lab: Lab, session_id: int, trial: int) -> str:
    plan: str = lab.execute(_PLAN, {"session_id": session_id, "trial": trial}).scalar_one()
    return plan


class OutlinedRound(NamedTuple):
    part: str
    number: int
    game: int
    first_trial: int
    trials: int
    cell: int
    plan_format: PlanFormat

    @property
    def last_trial(self) -> int:
        return self.first_trial + self.trials - 1


@dataclass(frozen=True, slots=True)
class Outline:
    parts: list[str]
    rounds: list[OutlinedRound]
    trials: int

    def round_of(self, trial: int) -> OutlinedRound:
        """The last round, for a trial past the end."""
        return self.rounds[bisect_right(self.rounds, trial, key=lambda each: each.first_trial) - 1]


class PackedRound(NamedTuple):
    cell: int
    plan_format: PlanFormat
    plans: list[str]


def pack_outline(parts: Mapping[str, list[PackedRound]]) -> dict[str, str]:
    """A session's `outline` (each round's cell, length and format, by part) and `plan_format`."""
    formats: list[PlanFormat] = []
    outline: dict[str, list[tuple[int, int, int]]] = {name: [] for name in parts}
    for name, rounds in parts.items():
        for cell, plan_format, plans in rounds:
            if plan_format not in formats:
                formats.append(plan_format)
            outline[name].append((cell, len(plans), formats.index(plan_format)))
    return {
        "outline": to_json([*outline.items()]).decode(),
        "plan_format": to_json(formats).decode(),
    }


@lru_cache(maxsize=1024)
def read_outline(outline: str, plan_format: str) -> Outline:
    formats = [PlanFormat(**names) for names in from_json(plan_format)]
    parts, trial = from_json(outline), 1
    rounds: list[OutlinedRound] = []
    for name, listed in parts:
        for number, (cell, trials, kind) in enumerate(listed, 1):
            game = len(rounds) + 1
            rounds.append(OutlinedRound(name, number, game, trial, trials, cell, formats[kind]))
            trial += trials
    return Outline([name for name, _ in parts], rounds, trial - 1)
