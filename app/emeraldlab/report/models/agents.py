"""Fitted agents play people's games again, on schedules as near to theirs as the data allow."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator

from emeraldlab.agents.playing import Player, play_games
from emeraldlab.core.columns import MAX_OPTIONS_WITH_COLUMNS
from emeraldlab.core.errors import UserError
from emeraldlab.core.model import Floats, Integers
from emeraldlab.core.schedule import Schedule
from emeraldlab.core.task import Task
from emeraldlab.core.trials import Game, Trials, trial_cells
from emeraldlab.fitting.results import criterion_of
from emeraldlab.models.splits import columns_of
from emeraldlab.report.chapters import Chapter
from emeraldlab.report.curves import Curve, trial_points
from emeraldlab.report.datasets import Group, all_groups
from emeraldlab.report.models.fits import Fits, values_of
from emeraldlab.report.page import Page
from emeraldlab.report.scoring import GAME, after_previous, has_contexts, on_offer, or_reward
from emeraldlab.report.sections.behaviour import WORDS
from emeraldlab.report.task_report import TaskReport

RUNS_PER_GROUP = 200
MAX_RUNS_PER_PERSON = 20
TRIALS_PER_GROUP = 60_000

OWN = "on that person’s own schedule"
NEW = "on new schedules of the same task"
GUESSED = (
    "on a schedule pieced together from that person’s trials, since the file lacks what other "
    "options would have paid: each pays what it paid them nearest in time, in that game and with "
    "that cue. If they never chose it, it pays what it first paid in a game drawn at random or, "
    "with cues, their lowest reward"
)


def play(chapter: Chapter, seed: int) -> None:
    """Fills each group's `agents`, where the models' code and the schedules allow it."""
    rng = np.random.default_rng(seed)
    for fits in chapter.fitted:
        for group in (each for each in fits.dataset.groups if fits.models and len(fits.of(each))):
            replay = Replay(fits, group, chapter.report, rng)
            for name, table in _casts(fits, group, chapter.shown) if replay.kind else ():
                # On new schedules, agents may lack the column that a parameter is split by.
                with suppress(UserError):
                    options = fits.dataset.data.task.options
                    group.agents[name] = chapter.report.score(replay.trials(table), options)
                    chapter.schedules.add(replay.kind)


def _casts(fits: Fits, group: Group, shown: Sequence[str]) -> Iterator[tuple[str, pd.DataFrame]]:
    """The name of a curve, and the fit that plays for each person."""
    table = fits.of(group)
    table = table[table["model"].isin(list(fits.models))]
    names = [name for name in shown if name in fits.models]
    yield from ((name, table[table["model"] == name]) for name in names)
    if len(fits.models) > 1 or not names:
        ranked = table.sort_values(criterion_of(table))
        yield "Each person’s best model", ranked.groupby("participant").head(1)


def add(page: Page, chapter: Chapter) -> None:
    every = all_groups([fits.dataset for fits in chapter.fitted])
    if len(groups := [group for group in every if group.agents]) < len(every):
        page.text(
            "Simulating the fitted models needs their code, and every option’s outcomes in the "
            "file or the study that was played. Groups without these are not shown.",
            "note",
        )
    players = (trials for group in groups for trials in (group.trials, *group.agents.values()))
    column = or_reward(chapter.report.curve_column, *players)
    curve = partial(Curve, counted=True)
    learning = curve(
        "fitted-curves",
        "Observed and simulated curves",
        partial(trial_points, column=column),
        ("Trial", WORDS[column]),
        f"Each person’s fitted model makes its own choices, up to {MAX_RUNS_PER_PERSON} times, "
        f"{', or '.join(sorted(chapter.schedules))}. A model that misses the people’s curve is a "
        "poor account of them, whatever its rank.",
    )
    switching = curve(
        "fitted-switches",
        "Observed and simulated switching",
        lambda trials: trial_points(after_previous(trials), "switched"),
        ("Trial", "Share of switches"),
        "From the same simulations.",
    )
    # Where options change from trial to trial, the same number is not the same choice.
    dataset = chapter.fitted[0].dataset
    task = dataset.data.task
    lasting = task.steps > 1 or not (task.cue_columns() or has_contexts(dataset.trials))
    for each in (learning, switching) if lasting else (learning,):
        titles = {group.label: group.label * (len(groups) > 1) for group in groups}
        each.show(page, [each.points(g).assign(panel=titles[g.label], line="") for g in groups])


@dataclass
class Replay:
    """Of one group's games."""

    fits: Fits
    group: Group
    report: TaskReport
    rng: Generator

    def __post_init__(self) -> None:
        self.answered = self.group.trials[self.group.trials["choice"].notna()]
        self.rows: dict[Any, Any] = self.answered.groupby(GAME, observed=True).indices
        self.options = max(person.options for person in self.fits.people.values())
        self.known = {name: self._table(name) for name in ("expected", "outcome")}

    @cached_property
    def kind(self) -> str:
        """The schedules that agents can meet, in words. Empty if there are none."""
        task, offered = self.fits.dataset.data.task, on_offer(self.answered, self.options)
        # A file has only the chosen option's loss.
        is_whole = "loss" not in self.answered and np.isfinite(self.known["outcome"][offered]).all()
        if any(each.depends_on_choices() for each in self.group.tasks or [task]):
            people = (self.fits.people[code] for code in {*self.fits.of(self.group)["participant"]})
            games = ((p, g) for p in people for g in p.games if g.task.depends_on_choices())
            return OWN if is_whole and all(self._planned(*each) for each in games) else NEW
        if is_whole or self.group.tasks:
            return OWN if is_whole else NEW
        is_plain = not task.cue_columns() and "stake1" not in self.answered
        return GUESSED * (is_plain and task.options <= MAX_OPTIONS_WITH_COLUMNS)

    def trials(self, table: pd.DataFrame) -> pd.DataFrame:
        """Those of the agents of these fits. Each run counts as a participant."""
        room = min(RUNS_PER_GROUP // len(table), TRIALS_PER_GROUP // len(self.group.trials))
        runs = min(max(room, 1), MAX_RUNS_PER_PERSON)
        played = (each for fit in table.to_dict("records") for each in self._play(fit, runs))
        agents = pd.concat(played, ignore_index=True)
        design = self.answered.drop(columns=[*agents, "rt_ms", "choice_name"], errors="ignore")
        trials = agents.join(design.iloc[agents.pop("row")].set_axis(agents.index))
        trials["is_forced"] = trials["forced"] == 1
        return trials.sort_values([*GAME, "trial"], ignore_index=True)

    def _play(self, fit: dict[Any, Any], runs: int) -> Iterator[pd.DataFrame]:
        """With the person's `row` that has each trial's other columns, such as its settings."""
        person, model = self.fits.people[fit["participant"]], self.fits.model_of(fit)
        values, games = values_of(model, fit), sorted(person.games, key=_design)
        # What was guessed must not pass for known, as in the level of chance.
        names = {"forced", "rt_ms", *self.answered.columns}
        names -= {name for name in names if self.kind == GUESSED and name.startswith("outcome")}
        for _, alike in groupby(games, _design):
            players, rows = [], []
            for game in alike:
                task = self._task(game)
                split = {name: person.columns[name][game.rows] for name in columns_of(values)}
                steady = {name: cells[0] for name, cells in split.items() if len(set(cells)) == 1}
                met = None if self.kind == NEW else self._schedule(person, game, split)
                for _ in range(runs):
                    players.append(Player(values, self.rng, met or task.generate(self.rng), steady))
                    rows.append(self.rows[person.participant, game.number])
            played = play_games(task, model, players)
            player = np.cumsum(played.game_trial == 1) - 1
            cells = trial_cells(played, names)
            cells["participant"] = [f"{person.participant} {run}" for run in player % runs]
            if self.kind == NEW:
                cells |= {"row": np.array([r[0] for r in rows])[player], "trial": played.game_trial}
            else:
                is_known = ~np.isnan(played.schedule.expected.astype(float)).any(axis=1)
                best = np.where(is_known, cells["best"], np.nan)
                cells |= {"row": np.concatenate(rows), "best": best}
            yield pd.DataFrame(cells)

    def _task(self, game: Game) -> Task:
        if self.kind != NEW:
            return game.task.model_copy(update={"trials": len(game.rows)})
        return game.design if game.design.trials >= game.task.trials else game.task

    def _planned(self, person: Trials, game: Game) -> Schedule | None:
        rows = self.answered.iloc[self.rows[person.participant, game.number]]
        return self.report.planned(game.task, rows)

    def _schedule(self, person: Trials, game: Game, split: dict[str, Any]) -> Schedule:
        """The game as this person met it, with the columns to `split` parameters by."""
        task, rows = game.task, self.rows[person.participant, game.number]
        # Models care only for which option stood first.
        layout = (person.first[game.rows, None] + np.arange(task.options)) % task.options + 1
        if task.depends_on_choices() and (planned := self._planned(person, game)):
            return replace(planned, layout=layout, hidden={**split, **planned.hidden})
        offered = None if person.offered is None else person.offered[game.rows, : task.options]
        stakes = None if person.stakes is None else person.stakes[game.rows, : task.options]
        expected, outcomes = (table[rows, : task.options] for table in self.known.values())
        columns = {name: cells[game.rows] for name, cells in person.columns.items()}
        losses = None
        if self.kind == GUESSED:
            guessed, losses = self._guessed(rows, task.options)
            outcomes = np.where(np.isnan(outcomes) | (losses is not None), guessed, outcomes)
        varies = task.feedback != "delayed" and (person.columns["feedback"] != task.feedback).any()
        return Schedule(
            np.where(True if offered is None else offered, expected, 0),
            np.nan_to_num(outcomes),
            {name: columns[name] for name in person.cues},
            split,
            layout,
            offered,
            losses=losses,
            stakes=stakes,
            cue=columns.get("cue"),
            feedback=columns["feedback"] if varies else None,
        )

    def _guessed(self, rows: Integers, options: int) -> tuple[Floats, Floats | None]:
        """Each option's outcomes and losses, as those of other `rows` on which it was chosen."""
        choices, rewards, cues, firsts = self._chosen
        sources = np.full((len(rows), options), rows[np.nan_to_num(rewards[rows]).argmin()])
        for cue, option in np.ndindex(cues[rows].max() + 2, options):
            met = rows[is_cue := cues[rows] == cue - 1]
            if len(taken := met[(choices[met] == option + 1) & ~np.isnan(rewards[met])]):
                halfway = (taken[1:] + taken[:-1]) / 2
                sources[is_cue, option] = taken[halfway.searchsorted(met)]
            elif not cue and len(others := firsts[choices[firsts] == option + 1]):
                sources[is_cue, option] = self.rng.choice(others)
        losses = self.answered["loss"].fillna(0).to_numpy() if "loss" in self.answered else None
        return rewards[sources], None if losses is None else losses[sources]

    @cached_property
    def _chosen(self) -> tuple[Integers, Floats, Integers, Integers]:
        """Choices, rewards, cues from 0 (or −1), and the rows of each game's first of a choice."""
        rows = self.answered.reindex(columns=[*GAME, "choice", "reward", "cue"])
        firsts = np.flatnonzero(~rows.duplicated([*GAME, "choice"]))
        rewards = rows["reward"].to_numpy(float, na_value=np.nan)
        return rows["choice"].to_numpy(int), rewards, pd.factorize(rows["cue"])[0], firsts

    def _table(self, prefix: str) -> Floats:
        names = [f"{prefix}{option + 1}" for option in range(self.options)]
        return self.answered.reindex(columns=names).to_numpy(float, na_value=np.nan)


def _design(game: Game) -> tuple[int, int]:
    """Games that share it are played together."""
    return id(game.task), len(game.rows)
