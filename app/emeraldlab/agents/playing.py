"""A model's agents play games of one task."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from math import nan
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.random import Generator

from emeraldlab.core.episode import Episode, Outcome, Progress, Scene
from emeraldlab.core.errors import UserError, suggestion
from emeraldlab.core.records import Cell, ends_block
from emeraldlab.core.schedule import Schedule, picked
from emeraldlab.core.task import Draw, Task, schedule_of
from emeraldlab.core.trials import Game, Played, Trials
from emeraldlab.models.bound import BoundModel
from emeraldlab.models.splits import columns_of


class Player(NamedTuple):
    """One agent, about to play one game."""

    values: Mapping[str, float]
    rng: Generator
    drawn: Draw
    """The game's schedule, or what it is made from."""

    columns: Mapping[str, Cell] = {}
    """Those that hold for the whole game, such as its condition, to split parameters by."""


def true_scene(episode: Episode, split: Sequence[str] = (), game: Mapping[str, Cell] = {}) -> Scene:
    """With options and cues as a trials file names them, and the columns to `split` by."""
    scene, trial = episode.scene(), cast(Any, episode.trial)
    if "offer" in trial:
        scene["identities"] = trial["offer"]
    if trial.get("cue"):
        scene["cue"] = trial["cue"]
    if split:
        given = {name: trial[name] for name in ("cue", "feedback") if name in trial}
        known = {**game, "game_trial": episode.number, **given, **trial["cues"], **trial["hidden"]}
        scene["columns"] = _split_columns(split, known)
    return scene


def _split_columns(split: Sequence[str], known: Mapping[str, Any]) -> dict[str, Any]:
    for name in (name for name in split if name not in known):
        raise UserError(
            f"Agents cannot split a parameter by '{name}'.{suggestion(name, known)} Known before a "
            f"choice: {', '.join(known)}."
        )
    return {name: known[name] for name in split}


def play_games(task: Task, model: BoundModel, players: Sequence[Player]) -> Played:
    """All in one compiled call where nothing but the choices is open. It makes the same choices."""
    if task.depends_on_choices() or type(task).reveal is not Task.reveal or not model.is_compiled:
        return play_stepwise(task, model, players)
    planned = schedule_of(task, [player.drawn for player in players])
    schedule = planned.by_option(task.options)
    trials = _unplayed(task, schedule, players)
    values, rngs = [player.values for player in players], [player.rng for player in players]
    if not (made := model.simulate(trials, values, rngs)):
        return play_stepwise(task, model, players)
    choice, rt_ms = made
    reward, totals = picked(schedule.outcomes, choice), trials.columns["shown_block_total"].copy()
    if len(ends := np.flatnonzero(totals == 0)):
        totals[ends] = np.add.reduceat(reward, np.append(0, ends[:-1] + 1)).round(9)
    if planned.offer is not None:
        choice = (planned.offer == choice[:, None]).argmax(axis=1) + 1
    shown = reward + trials.columns["shown_reward"]
    return Played(planned, trials.time, choice[:, None], shown, totals, rt_ms)


def _unplayed(task: Task, schedule: Schedule, players: Sequence[Player]) -> Trials:
    """The record of these games but for the choices. Each amount that will be shown is 0."""
    count, rows = task.trials, task.trials * len(players)
    time = np.tile(np.arange(1, count + 1), len(players))
    kind = task.feedback if schedule.feedback is None else schedule.feedback
    is_shown = np.broadcast_to((kind == "immediate") | (kind == "counterfactual"), rows)
    has_total = (kind == "delayed") & ends_block(time, task.delay, count)
    columns = {"game_trial": time, "feedback": np.broadcast_to(kind, rows), **schedule.cues}
    columns |= {} if schedule.cue is None else {"cue": schedule.cue}
    if split := columns_of({name for player in players for name in player.values}):
        games = {k: np.repeat([p.columns[k] for p in players], count) for k in players[0].columns}
        known = _split_columns(split, games | columns | {**schedule.hidden})
        columns |= {name: np.asarray(cells) for name, cells in known.items()}
    columns["choice"], columns["shown_reward"] = np.ones(rows, np.int64), np.where(is_shown, 0, nan)
    columns["shown_block_total"] = np.where(has_total, 0, nan)
    played = [Game(1, task, task, range(n, n + count)) for n in range(0, rows, count)]
    tables = schedule.available, schedule.outcomes, schedule.stakes, schedule.losses
    return Trials("an agent", None, played, columns, schedule.positions()[:, 0] - 1, *tables)


def play_stepwise(task: Task, model: BoundModel, players: Sequence[Player]) -> Played:
    """Makes the calls to the task that the server makes for a person."""
    outcomes: list[Outcome] = []
    times = []
    for values, rng, drawn, game in players:
        plan, split = schedule_of(task, [drawn]).trials(), columns_of(values)
        # Each trial as it would be without any memory of choices.
        planned = (Episode(task, plan, Progress(number + 1)) for number in range(len(plan)))
        foreseen = map(partial(true_scene, split=split, game=game), planned)
        agent, episode = model.agent(values, task, rng, foreseen), Episode(task, plan)
        while not episode.is_over:
            outcome = episode.answer(agent.choose(true_scene(episode, split, game)))
            outcomes.append(outcome)
            agent.learn(outcome.choice, outcome.feedback)
            times.append(agent.rt_ms)
    played = Played.of(outcomes, task.steps)
    return replace(played, rt_ms=np.array(times, float)) if model.uses_times else played
