"""Everything that could happen to one participant, drawn before their first choice."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import count, repeat
from typing import Any, NotRequired, TypedDict, cast

import numpy as np
from numpy.typing import NDArray

from emeraldlab.core.records import Cell

BY_OPTION = ("expected", "outcomes", "losses", "stakes")
BY_TRIAL = ("cue", "feedback", "withheld", "earns", "page")

Listed = dict[str, Any]
"""A schedule in plain values: the keys of a `PlannedTrial`, each with a list over the trials."""


class PlannedTrial(TypedDict):
    """One row of a `Schedule`, in plain values. A key is absent where it does not apply.

    With `offer`, lists and choices go by place on screen, and `offer[choice - 1]` is the option.
    """

    cues: dict[str, Cell]
    hidden: dict[str, Cell]
    expected: list[float]
    outcomes: list[float]
    layout: list[int]
    available: NotRequired[list[int]]
    offer: NotRequired[list[int]]
    losses: NotRequired[list[float]]
    stakes: NotRequired[list[float | None]]
    cue: NotRequired[str]
    feedback: NotRequired[str]
    withheld: NotRequired[int]
    earns: NotRequired[bool]
    page: NotRequired[str]
    identities: NotRequired[list[int]]
    cue_identity: NotRequired[int]
    """Options and cues as the browser knows them: numbered in the order of first appearance."""


@dataclass(frozen=True)
class Labels:
    """A column of text as places in a list, which is many times as quick to copy and compare."""

    codes: np.ndarray
    names: np.ndarray

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: slice) -> "Labels":
        return Labels(self.codes[rows], self.names)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self.names[self.codes], dtype)

    def tolist(self) -> Any:
        return np.asarray(self).tolist()


def available(trial: PlannedTrial) -> Sequence[int]:
    return trial.get("available") or range(1, len(trial["outcomes"]) + 1)


def is_best(trial: PlannedTrial, choice: int) -> bool:
    """Whether no option on offer in `trial` had a higher expected reward than `choice`."""
    expected = trial["expected"]
    return all(expected[choice - 1] >= expected[option - 1] for option in available(trial))


@dataclass(frozen=True)
class Schedule:
    """One game's trials, as arrays with a row per trial. Every draw gives the same fields."""

    expected: np.ndarray
    """Each option's mean outcome: (trials, options)."""

    outcomes: np.ndarray
    """What each option pays if chosen: (trials, options)."""

    cues: Mapping[str, np.ndarray] = field(default_factory=dict)
    """What the participant sees before choosing, by column name."""

    hidden: Mapping[str, np.ndarray] = field(default_factory=dict)
    """Further facts, by column name, which never reach the browser. A name that starts with `_` is
    for the task's own methods, and is not exported."""

    layout: np.ndarray | None = None
    """The option, from 1, in each screen position: (trials, options). None keeps them in order."""

    available: NDArray[np.bool_] | None = None
    """Which options can be chosen: (trials, options). The others are drawn too, but disabled."""

    offer: np.ndarray | None = None
    """The only options on screen, from 1 and from the left, and then zeros: (trials, places). It
    replaces `layout` and `available`, and the other tables then have a column for each place. The
    hidden facts `offer1`, `offer2`, … may name each place's option, which gives `choice_name`."""

    losses: np.ndarray | None = None
    """The loss, 0 or more, that each of `outcomes` includes. It is shown apart."""

    stakes: np.ndarray | None = None
    """The amount that is written on each option before the choice, or NaN."""

    cue: np.ndarray | None = None
    """The name of each trial's stimulus, or None. Models learn apart for each. The browser is never
    told a name."""

    feedback: np.ndarray | None = None
    """Each trial's own: immediate, counterfactual or none."""

    withheld: np.ndarray | None = None
    """On each trial, the option that is chosen by doing nothing until the deadline, or 0."""

    earns: NDArray[np.bool_] | None = None
    """Whether each trial counts toward the score and the bonus."""

    page: np.ndarray | None = None
    """The key in the task's `page_texts()` of the page before each trial, or None."""

    def positions(self) -> np.ndarray:
        """The layout, spelled out even where the options stand in order."""
        trials, options = self.outcomes.shape
        in_order = np.broadcast_to(np.arange(1, options + 1), (trials, options))
        return in_order if self.layout is None else self.layout

    def choosable(self) -> NDArray[np.bool_]:
        """Which cells of its tables can be chosen."""
        if self.offer is not None:
            return self.offer > 0
        return np.ones(self.outcomes.shape, np.bool_) if self.available is None else self.available

    def by_option(self, options: int) -> "Schedule":
        """Without `offer`: its tables have a column for each of `options`, NaN if not on offer."""
        if (offer := self.offer) is None:
            return self
        tables: Any = {
            name: spread(table, offer, options).astype(float).filled(np.nan)
            for name, table in self._given(BY_OPTION)
        }
        places = spread(self.positions(), offer, options)
        layout = places.filled(options + 1).argsort(axis=1, kind="stable") + 1
        if self.withheld is not None:
            tables["withheld"] = np.where(self.withheld, picked(offer, self.withheld), 0)
        return replace(self, **tables, offer=None, layout=layout, available=~places.mask)

    def trials(self) -> list[PlannedTrial]:
        """Its rows."""
        listed, length = self.listed(), len(self.outcomes)
        for group in ("cues", "hidden"):
            named = listed[group]
            rows = zip(*named.values(), strict=True) if named else [()] * length
            listed[group] = list(map(dict, map(zip, repeat(named), rows)))
        trials: list[Any] = [{} for _ in range(length)]
        for key, values in listed.items():
            for trial, value in zip(trials, values, strict=True):
                if value is not None:
                    trial[key] = value
        return trials

    def listed(self) -> Listed:
        """As it is stored."""
        listed: Listed = {
            "cues": {name: values.tolist() for name, values in self.cues.items()},
            "hidden": {name: values.tolist() for name, values in self.hidden.items()},
            "layout": self.positions().tolist(),
            **{name: values.tolist() for name, values in self._given((*BY_OPTION, *BY_TRIAL))},
        }
        if self.stakes is not None:
            listed["stakes"] = np.ma.masked_invalid(self.stakes).tolist()
        if self.available is not None:
            rows = self.available.tolist()
            listed["available"] = [
                None if all(row) else [n for n, can in enumerate(row, 1) if can] for row in rows
            ]
        if self.offer is not None:
            listed["offer"], sizes = self.offer.tolist(), (self.offer > 0).sum(axis=1).tolist()
            for name in {"offer", "layout", *BY_OPTION} & listed.keys():
                listed[name] = [row[:size] for row, size in zip(listed[name], sizes, strict=True)]
            number: dict[Any, int] = defaultdict(count(1).__next__)
            listed["identities"] = [[number[option] for option in row] for row in listed["offer"]]
        if self.cue is not None:
            number = defaultdict(count(1).__next__)
            listed["cue_identity"] = [number[cue] if cue else None for cue in listed["cue"]]
        return listed

    def _given(self, names: Iterable[str]) -> list[tuple[str, np.ndarray]]:
        return [(name, values) for name in names if (values := getattr(self, name)) is not None]


def from_listed(listed: Listed) -> Schedule:
    """The reverse of `Schedule.listed`. Tables may come as arrays."""
    fields: Any = {
        group: {name: np.array(values, object) for name, values in listed[group].items()}
        for group in ("cues", "hidden")
    }
    width = max(map(len, listed["offer"])) if "offer" in listed else 0
    for name in {"offer" if width else "layout", *BY_OPTION} & listed.keys():
        rows = [row + [0] * (width - len(row)) for row in listed[name]] if width else listed[name]
        fields[name] = np.asarray(rows, float if name == "stakes" else None)
    for name in listed.keys() & BY_TRIAL:
        fields[name] = np.array(listed[name], None if name in ("withheld", "earns") else object)
    if any(listed.get("available", ())):
        fields["available"] = mask = np.ones(fields["outcomes"].shape, np.bool_)
        for row, offered in enumerate(listed["available"]):
            if offered:
                mask[row], mask[row, np.subtract(offered, 1)] = False, True
    return Schedule(**fields)


def from_trials(trials: Sequence[PlannedTrial]) -> Schedule:
    """The reverse of `Schedule.trials`."""
    rows = cast(Sequence[dict[str, Any]], trials)
    listed: Listed = {key: [row.get(key) for row in rows] for key in set().union(*rows)}
    for group in ("cues", "hidden"):
        listed[group] = {name: [row[name] for row in listed[group]] for name in rows[0][group]}
    return from_listed(listed)


def joined(schedules: Sequence[Schedule]) -> Schedule:
    """Games of one task, one after the other."""
    first, fields = schedules[0], {}
    for name, value in vars(first).items():
        parts = [getattr(schedule, name) for schedule in schedules]
        if isinstance(value, Mapping):
            value = {key: np.concatenate([part[key] for part in parts]) for key in value}
        elif name == "layout" and any(part is not None for part in parts):
            value = np.concatenate([schedule.positions() for schedule in schedules])
        elif name == "available" and any(part is not None for part in parts):
            value = np.concatenate([schedule.choosable() for schedule in schedules])
        elif value is not None:
            value = np.concatenate(parts)
        fields[name] = value
    return Schedule(**fields)


def picked(table: np.ndarray, choice: np.ndarray) -> np.ndarray:
    """From a `table` by trial and option, each trial's cell for its `choice`, from 1."""
    return np.asarray(table.take(np.arange(-1, table.size - 1, table.shape[1]) + choice))


def spread(table: np.ndarray, offer: np.ndarray, options: int) -> Any:
    """A `table` by place as one with a column for each of `options`, masked outside the `offer`."""
    rows, places = np.nonzero(offer)
    wide = np.ma.masked_array(np.zeros((len(offer), options), table.dtype), True)
    wide[rows, offer[rows, places] - 1] = table[rows, places]
    return wide
