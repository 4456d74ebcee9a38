"""A table's two lists and its phases as arrays, from which each person's game is drawn."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby
from math import ceil
from typing import TYPE_CHECKING, Annotated, Any, Literal

import numpy as np
from numpy.random import Generator
from pydantic import Field

from emeraldlab.core.attachments import DataFile
from emeraldlab.core.errors import UserError, suggestion
from emeraldlab.core.limits import MAX_OUTCOMES, MAX_TRIALS
from emeraldlab.core.records import Settings
from emeraldlab.core.schedule import Schedule
from emeraldlab.core.sheet import column_key
from emeraldlab.tasks.draws import random_walks, reflected, rounded
from emeraldlab.tasks.table.lists import Option, Pay, TrialRow

if TYPE_CHECKING:
    from emeraldlab.tasks.table.task import Table

Array = np.ndarray
SYMBOL = "symbol "
"""With a number, it stands in a picture's place for one that the page draws."""


class PhaseSettings(Settings):
    name: str = Field(min_length=1, max_length=80)
    """As in the trial list's column `phase`."""

    order: Literal["shuffled", "fixed"] = "shuffled"
    """The order of its trials within each pass: shuffled or fixed."""

    max_run: int | None = Field(None, ge=1, le=MAX_TRIALS)
    """The most trials in a row with the same cue and offer."""

    repeat: int = Field(1, ge=1, le=MAX_TRIALS)
    """Passes through its rows."""

    until: dict[str, Annotated[float, Field(ge=0, le=1)]] = Field({})
    """Ends it after a pass in which each named option was chosen on this share of its offers."""

    exact: bool = False
    """Whether each row's outcomes in a pass match their chances, as nearly as they can."""

    text: DataFile | None = None
    """A Markdown file to show before it."""

    earns: bool = True
    """Whether it counts toward the bonus."""


@dataclass(frozen=True)
class Phase:
    name: str
    settings: PhaseSettings
    rows: Array
    """One pass, as rows of the trial list."""

    start: int
    """Planned trials before it."""

    needed: dict[str, int]
    """The choices of each option, by name, that end it if one pass has them all."""

    @property
    def end(self) -> int:
        return self.start + len(self.rows) * self.settings.repeat

    def ordered(self, kinds: Sequence[Hashable], rng: Generator) -> Array:
        """The row of each of its trials. `kinds` has the cue and offer of each row."""
        passes = np.tile(self.rows, (self.settings.repeat, 1))
        if self.settings.order == "shuffled":
            passes = rng.permuted(passes, axis=1)
        if self.settings.order == "fixed" or self.settings.max_run is None:
            return passes.ravel()
        order: list[int] = []
        for shuffled in passes.tolist():
            _extend(order, shuffled, kinds, self.settings.max_run, rng)
        return np.array(order)


def _extend(
    order: list[int], rows: list[int], kinds: Sequence[Hashable], max_run: int, rng: Generator
) -> None:
    """Takes the rows in turn. Where one would make a run too long, now or for want of others to
    break it later, a later one at random takes its place."""
    left = Counter(kinds[row] for row in rows)
    commonest = left.most_common(1)[0]
    for place in range(len(rows)):
        tail = {kinds[row] for row in order[-max_run:]}
        full = tail if len(tail) == 1 and len(order) >= max_run else set()
        remaining = len(rows) - place
        # The count is renewed only when it could matter, since it can only have fallen.
        if commonest[1] > max_run * (remaining - commonest[1]):
            commonest = left.most_common(1)[0]
        is_urgent = commonest[1] > max_run * (remaining - commonest[1])
        pick = place
        while kinds[rows[pick]] in full or (is_urgent and kinds[rows[pick]] != commonest[0]):
            pick = int(rng.integers(place, len(rows)))
        rows[place], rows[pick] = rows[pick], rows[place]
        order.append(rows[place])
        left[kinds[rows[place]]] -= 1


def kind_of(row: TrialRow) -> Hashable:
    return row.cue, frozenset(row.offer)


def phases_of(
    entries: list[PhaseSettings], rows: list[TrialRow], options: list[Option]
) -> list[Phase]:
    """In the order in which the trial list first names them."""
    members: dict[str, list[int]] = {}
    for number, row in enumerate(rows):
        members.setdefault(row.phase, []).append(number)
    settings: dict[str, PhaseSettings] = {}
    for entry in entries:
        name = next((name for name in members if name.casefold() == entry.name.casefold()), None)
        if name is None or settings.setdefault(name, entry) is not entry:
            raise UserError(
                f"phase: expected each of the trial list's phases ({', '.join(members):.200}) at "
                f"most once, not {entry.name!r}.{suggestion(entry.name, members) * (not name)}"
            )
    phases: list[Phase] = []
    for name, numbers in members.items():
        entry, start = settings.get(name, PhaseSettings(name="?")), phases[-1].end if phases else 0
        times = [rows[number].times for number in numbers]
        if start + sum(times) * entry.repeat > MAX_TRIALS:
            raise UserError(f"trial_list: with the phase {name}, it passes {MAX_TRIALS:,} trials.")
        if sum(times):
            one_pass = np.repeat(numbers, times)
            trials = [rows[number] for number in one_pass]
            _check_runs(entry, trials)
            phases.append(Phase(name, entry, one_pass, start, _needed(entry, trials, options)))
    if not phases:
        raise UserError("trial_list: it has no trials, since every row's `times` is 0.")
    if any(phase.needed for phase in phases[:-1]) and any(option.drift for option in options):
        raise UserError("phase: chances would drift on through the trials that `until` skips.")
    return phases


def _check_runs(entry: PhaseSettings, trials: list[TrialRow]) -> None:
    if (limit := entry.max_run) is None:
        return
    if entry.order == "fixed":
        runs = (list(run) for _, run in groupby(trials * entry.repeat, kind_of))
        run = max(runs, key=len)
        row, least = run[0], len(run)
    else:
        kind, count = Counter(map(kind_of, trials)).most_common(1)[0]
        row = next(row for row in trials if kind_of(row) == kind)
        # A later pass may have to start with another kind, and so has one gap less to fill.
        gaps = len(trials) - count + (entry.repeat == 1)
        least = ceil(count / gaps) if gaps else count * entry.repeat
    if least > limit:
        problem = f"max_run = {limit} cannot be kept in {entry.name}: trials like this one come "
        row.source.wrong("times", f"{problem}at least {least} in a row.")
        row.source.sheet.check()


def _needed(entry: PhaseSettings, trials: list[TrialRow], options: list[Option]) -> dict[str, int]:
    offers = Counter(options[number].name for row in trials for number in row.offer)
    names, needed = {column_key(name): name for name in offers}, {}
    for written, share in entry.until.items():
        if (name := names.get(column_key(written))) is None:
            raise UserError(
                f"phase: `until` names {written!r:.60}, which {entry.name} never offers."
                f"{suggestion(written, offers)}"
            )
        needed[name] = ceil(round(share * offers[name], 9))
    if needed and entry.repeat == 1:
        raise UserError(f"phase: `until` needs `repeat` in {entry.name}, as the most passes.")
    return needed


class Design:
    """Arrays have a row for each of the trial list's, and a column for each place on screen."""

    def __init__(
        self, options: list[Option], rows: list[TrialRow], phases: list[Phase], extra: list[str]
    ) -> None:
        self.options, self.rows, self.phases, self.trials = options, rows, phases, phases[-1].end
        self.places = max(len(row.offer) for row in rows)
        if max(self.trials, len(rows)) * self.places > MAX_OUTCOMES:
            raise UserError(f"trial_list: trials times options on offer pass {MAX_OUTCOMES:,}.")
        self.phase_named: dict[Any, Phase] = {phase.name: phase for phase in phases}
        self.kinds = list(map(kind_of, rows))
        self.offer = self._padded(([n + 1 for n in row.offer] for row in rows), 0)
        self.pay = self._padded((row.pays for row in rows), [0] * len(Pay._fields)).astype(float)
        self.drifts = self._padded((row.drifts for row in rows), (False, False))
        self.one_wins = np.array([row.one_wins for row in rows])
        self.shows = {k: np.array([k in row.show for row in rows]) for k in ("win", "chance")}
        self.feedback = np.array([row.feedback for row in rows], object)
        self.extra = {key: _cells(row.source.text(key) for row in rows) for key in extra}

        pictured = {row.cue: row.cue_picture for row in rows if row.cue_picture}
        self.cue_pictures = {row.cue: pictured.get(row.cue) for row in rows if row.cue}
        numbers = {cue: number for number, cue in enumerate(self.cue_pictures, 1)}
        self.cue = np.array([numbers.get(row.cue, 0) for row in rows])
        self.decks = {option.name: option.deck for option in options if option.deck}
        files = (*(option.picture for option in options), *self.cue_pictures.values())
        self.pictures = {str(file): file for file in files if file}
        self.symbols = sum(map(_needs_symbol, options))
        self.symbols += sum(picture is None for picture in self.cue_pictures.values())
        losses = (loss for deck in self.decks.values() for _, loss in deck)
        self.has_losses = any(pay.loss for row in rows for pay in row.pays) or any(losses)

    def _padded(self, rows: Iterable[Sequence[Any]], filler: Any) -> Array:
        return np.array([[*row, *[filler] * (self.places - len(row))] for row in rows])

    def _of_options(self, field: str, offer: Array) -> Any:
        return _cells([None, *(getattr(option, field) for option in self.options)])[offer]

    def draw(self, task: "Table", first_symbol: int, rng: Generator) -> Schedule:
        shuffle_positions = task.shuffle_positions
        if shuffle_positions is None:
            shuffle_positions = not (task.deal_positions or any(o.key for o in self.options))
        order = np.concatenate([phase.ordered(self.kinds, rng) for phase in self.phases])
        lengths = [phase.end - phase.start for phase in self.phases]
        passes = np.hstack([np.arange(p.end - p.start) // len(p.rows) + 1 for p in self.phases])
        offer = self.offer[order]
        tables = self._paid(order, passes, task.decimals, rng)
        if shuffle_positions or task.deal_positions:
            ranks = rng.random(offer.shape if shuffle_positions else len(self.options) + 1)
            places = self._places(offer, ranks if shuffle_positions else ranks[offer])
            offer = np.take_along_axis(offer, places, 1)
            tables = {name: np.take_along_axis(table, places, 1) for name, table in tables.items()}

        of_options, of_cues = self._dealt(first_symbol, task.shuffle_pictures, rng)
        cues = {"cue_picture": of_cues[self.cue[order]]} if self.cue_pictures else {}
        cues |= _by_place("picture", of_options[offer]) if any(of_options) else {}
        for field in ("label", "key"):
            if any(getattr(option, field) for option in self.options):
                cues |= _by_place(field, self._of_options(field, offer))
        cues |= _by_place("shown_chance", tables.pop("chances")) if "chances" in tables else {}

        pages = np.full(self.trials, None)
        for phase in self.phases:
            pages[phase.start] = phase.settings.text and phase.name
        earns = np.repeat([phase.settings.earns for phase in self.phases], lengths)
        is_withheld = np.array([False, *(option.withheld for option in self.options)])[offer]
        kinds = self.feedback[order]
        return Schedule(
            **tables,
            offer=offer,
            cues=cues,
            hidden={
                "phase": _cells(phase.name for phase in self.phases).repeat(lengths),
                "pass": passes,
                **_by_place("offer", self._of_options("name", offer)),
                **{key: cells[order] for key, cells in self.extra.items()},
            },
            cue=_cells([None, *self.cue_pictures])[self.cue[order]] if self.cue_pictures else None,
            feedback=np.where(kinds == "", task.feedback, kinds) if any(self.feedback) else None,
            withheld=is_withheld @ np.arange(1, self.places + 1) if is_withheld.any() else None,
            earns=None if earns.all() else earns,
            page=pages if any(pages) else None,
        )

    def _paid(
        self, order: Array, passes: Array, decimals: int | None, rng: Generator
    ) -> dict[str, Any]:
        """The schedule's tables of amounts, and the chances that are shown."""
        offer = self.offer[order]
        least, chance, otherwise, most, sd, loss, loss_chance = np.moveaxis(self.pay[order], 2, 0)
        self._drift(order, (chance, loss_chance), rng)
        win = least + np.floor(rng.random(offer.shape) * (most - least + 1))

        win_draws, loss_draws = (self._uniforms(order, passes, rng) for _ in range(2))
        wins = win_draws < chance
        if (one := self.one_wins[order]).any():
            bounds = chance[one].cumsum(axis=1)
            winner = (win_draws[one, :1] * bounds[:, -1:] < bounds).argmax(axis=1)
            wins[one] = winner[:, None] == np.arange(self.places)
        paid = np.where(wins, win, otherwise)
        if sd.any():
            # Unless set, noise keeps two digits of the smallest standard deviation.
            usual = int(np.clip(1 - np.floor(np.log10(sd[sd > 0].min())), 0, 6))
            noisy = rounded(rng.normal(paid, sd), usual if decimals is None else decimals)
            paid = np.where(sd > 0, noisy, paid)
        lost = loss * (loss_draws < loss_chance)

        is_shown = {key: rows[order, None] & (offer > 0) for key, rows in self.shows.items()}
        # The best choice is judged by what a person can know, and a stake that is not shown is not.
        stake = np.where(is_shown["win"], win, (least + most) / 2)
        expected = chance * stake + (1 - chance) * otherwise - loss * loss_chance
        for number, option in enumerate(self.options, 1):
            if option.deck:
                here, means = offer == number, np.mean(option.deck, axis=0)
                expected[here], (paid[here], lost[here]) = means[0] - means[1], option.deck[0]

        tables = {"expected": expected.round(9), "outcomes": _plain(paid - lost)}
        if self.has_losses:
            tables["losses"] = _plain(lost)
        if self.shows["win"].any():
            tables["stakes"] = np.where(is_shown["win"], win, np.nan)
        if self.shows["chance"].any():
            tables["chances"] = np.where(is_shown["chance"], chance.astype(object), None)
        return tables

    def _drift(self, order: Array, chances: tuple[Array, Array], rng: Generator) -> None:
        for number, option in enumerate(self.options, 1):
            starts = (option.pay.chance, option.pay.loss_chance) if option.drift else ()
            for kind, start in enumerate(starts):
                walk = reflected(random_walks([start], self.trials, option.drift, rng), 0, 1)
                drifts = (self.offer[order] == number) & self.drifts[order, :, kind]
                np.copyto(chances[kind], walk.round(4), where=drifts)

    def _uniforms(self, order: Array, passes: Array, rng: Generator) -> Array:
        """In an exact phase, those of one row in one pass are evenly spaced."""
        draws = rng.random((self.trials, self.places))
        for phase in (phase for phase in self.phases if phase.settings.exact):
            span = slice(phase.start, phase.end)
            keys = passes[span] * len(self.offer) + order[span]
            _, groups, sizes = np.unique(keys, return_inverse=True, return_counts=True)
            ranks = (groups[:, None] + draws[span]).argsort(axis=0).argsort(axis=0)
            ranks -= (sizes.cumsum() - sizes)[groups, None]
            # Half a trial is rounded up or down at random.
            halves = rng.uniform(0.5 - 1e-6, 0.5 + 1e-6, (len(sizes), self.places))
            draws[span] = (ranks + halves[groups]) / sizes[groups, None]
        return draws

    def _places(self, offer: Array, ranks: Array) -> Array:
        """In the order of `ranks`. An option with its own key stays, and so does a withheld one."""
        moves = np.array([False, *(not (o.key or o.withheld) for o in self.options)])[offer]
        places = np.tile(np.arange(self.places), (len(offer), 1))
        shuffled = np.where(moves, ranks, 2).argsort(axis=1)
        places[moves] = shuffled[np.arange(self.places) < moves.sum(axis=1, keepdims=True)]
        return places

    def _dealt(self, first_symbol: int, shuffle: bool, rng: Generator) -> tuple[Array, Array]:
        """The picture of each option and of each cue, after a None. A labelled one is not dealt."""
        numbers = rng.permutation(self.symbols) if shuffle else range(self.symbols)
        symbols = (f"{SYMBOL}{first_symbol + number}" for number in numbers)
        options, cues = self.options, self.cue_pictures.values()
        pictures = (
            _cells([None, *(next(symbols) if _needs_symbol(o) else o.picture for o in options)]),
            _cells([None, *(picture or next(symbols) for picture in cues)]),
        )
        are_dealt = ([o.picture and not o.label for o in options], cues)
        for dealt, flags in zip(pictures, are_dealt, strict=True) if shuffle else ():
            among = np.flatnonzero(list(map(bool, flags))) + 1
            dealt[among] = dealt[rng.permutation(among)]
        return pictures


def _needs_symbol(option: Option) -> bool:
    return not (option.picture or option.label or option.withheld)


def _cells(texts: Iterable[str | None]) -> Array:
    return np.array([str(text) if text else None for text in texts], object)


def _by_place(name: str, table: Array) -> dict[str, Array]:
    return {f"{name}{place}": column for place, column in enumerate(table.T, 1)}


def _plain(amounts: Array) -> Array:
    return rounded(amounts, 0 if (amounts % 1 == 0).all() else 9)
