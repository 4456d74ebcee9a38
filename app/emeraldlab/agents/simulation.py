"""Lets a model's agents play a study."""

import hashlib
import warnings
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from functools import cache
from itertools import chain, product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from emeraldlab.agents.language_models.chat import is_language_model
from emeraldlab.agents.language_models.playing import Players
from emeraldlab.agents.model_lookup import StudyReference, by_part, check_seed, one_model
from emeraldlab.agents.parallel import as_finished
from emeraldlab.agents.playing import Player, play_games
from emeraldlab.agents.sitting import AGENT, round_cells, study_of, table_of
from emeraldlab.core.columns import order_column
from emeraldlab.core.errors import UserError
from emeraldlab.core.progress import showing_progress
from emeraldlab.core.records import Column
from emeraldlab.core.schedule import Labels
from emeraldlab.core.task import Task
from emeraldlab.core.trials import Cells, trial_cells
from emeraldlab.models.bound import BoundModel, Values
from emeraldlab.models.parameters import parameter_values
from emeraldlab.models.registry import ModelReference
from emeraldlab.models.splits import check_levels, columns_of, levels_in
from emeraldlab.study.drawing import Round, draw_rounds
from emeraldlab.study.loading.loader import load_study
from emeraldlab.study.schema.frozen import Study

OUTCOMES_PER_BATCH, STEP_COST = 150_000, 60
"""Trials times options. A trial that is played step by step counts as so many more."""

# Below this, starting workers takes longer than the work.
BATCHES_WORTH_WORKERS = 10
BATCHES_WORTH_WORKERS_IF_COMPILED = 40
MAX_SIMULATED_TRIALS = 50_000_000


class Cast(NamedTuple):
    """Who plays one part in one condition."""

    model: BoundModel
    sets: list[Values]
    """One for everyone, or for each agent in turn."""


class Batch(NamedTuple):
    """Some of one condition's agents."""

    study: Study
    condition: str
    casts: dict[str, Cast]
    """By part."""

    seed: int
    prefix: str
    agents: range
    """Their numbers in the whole simulation, and next that of the condition's first."""

    first: int

    @property
    def names(self) -> set[str]:
        """Of the parameters that any of them has a value for."""
        return {name for cast in self.casts.values() for values in cast.sets for name in values}


def simulate(
    study: StudyReference | Task,
    model: ModelReference,
    params: Values | Sequence[Values] | None = None,
    agents: int = 100,
    seed: int = 0,
    *,
    jobs: int | None = 1,
    progress: bool = False,
    endpoint: str | None = None,
    journal: str | Path | None = None,
) -> pd.DataFrame:
    """Lets a model's agents play, and gives their trials as an export would.

    Args:
        study: A preset's name, a study's folder or its `study.toml`, or a `Task`.
        model: A name such as `delta+softmax`, a Python file, a class, or what `combine` gives.
        params: Everyone's values by name, or a list with those of each agent: for one condition's
            agents, or for all conditions' in turn. Participants' codes sort in that order.
        agents: How many play each condition.
        seed: The same one gives the same trials.
        jobs: The number of processes. None takes one for each core, if the work is large.
        progress: Whether to show how far it has come.
        endpoint: A language model's server.
        journal: A file that keeps a language model's calls.
    """
    columns, runs = simulated(study, model, params, agents, seed, jobs, progress, endpoint, journal)
    return table_of(list(chain.from_iterable(runs)), columns)


def simulated(
    study: StudyReference | Task,
    model: ModelReference,
    params: Values | Sequence[Values] | None,
    agents: int,
    seed: int,
    jobs: int | None,
    shown: bool,
    endpoint: str | None,
    journal: str | Path | None,
) -> tuple[list[Column], Iterator[list[Cells]]]:
    """As `simulate`: the columns, and then some whole agents' trials at a time, in order."""
    if endpoint or is_language_model(model):
        players = players_for(study, model, params, agents, seed)
        return players.study.columns, players.play(endpoint, journal, jobs or 1, shown)
    design = _design(study, agents, seed)
    models, refusals = by_part(model, design, None if isinstance(study, Task) else study)
    for part, reason in refusals.items():
        warnings.warn(f"Choices in the part {part} are random. {reason}", stacklevel=3)
    batches = list(_batches(design, models, params, agents, seed))
    return design.columns, _played(batches, jobs, shown)


def _played(batches: list[Batch], jobs: int | None, shown: bool) -> Iterator[list[Cells]]:
    is_compiled = all(cast.model.is_compiled for cast in batches[0].casts.values())
    worth = BATCHES_WORTH_WORKERS_IF_COMPILED if is_compiled else BATCHES_WORTH_WORKERS
    if jobs is None and len(batches) < worth:
        jobs = 1
    waiting, due = {}, 0
    met: dict[str, set[str]] = {column: set() for column in columns_of(batches[0].names)}
    work = as_finished(_play, batches, len(batches), jobs)
    with showing_progress("Simulating" if shown else None, len(batches)) as advance, closing(work):
        for index, pieces in work:
            waiting[index] = pieces
            if shown and not index:
                _warn_of_misfit(batches[0], pieces)
            advance()
            for column, piece in product(met, pieces):
                met[column] |= {*levels_in(np.ravel(piece.get(column, "")))[0]}
            while due in waiting:
                yield waiting.pop(due)
                due += 1
    check_levels(batches[0].names, met)


def _warn_of_misfit(batch: Batch, pieces: Sequence[Cells]) -> None:
    """Agents that the rewards defeat still fill a file, which looks like any other."""
    for part, cast in batch.casts.items():
        rewards = np.concatenate([piece["reward"] for piece in pieces if piece["part"] == part])
        if reason := cast.model.misfit(cast.sets[0], rewards):
            warnings.warn(f"These rewards do not suit {cast.model.name}: {reason}", stacklevel=4)


def players_for(study: Any, model: Any, params: Any, agents: int, seed: int) -> Players:
    if not is_language_model(model):
        raise UserError("--endpoint and --dry-run are for a language model: --model llm:NAME.")
    if isinstance(study, Task) or not isinstance(params, Mapping | None):
        raise UserError(f"{model} needs a study, for its instructions, and one set of settings.")
    return Players(_design(study, agents, seed), model, params or {}, agents, seed)


def _design(study: StudyReference | Task, agents: int, seed: int) -> Study:
    if not isinstance(study, Study):
        study = study_of(study) if isinstance(study, Task) else load_study(study)
    check_seed(seed)
    if not 1 <= agents <= (most := MAX_SIMULATED_TRIALS // sum(map(study.trials, study.levels))):
        raise UserError(f"agents: expected 1 to {most:,} for this study, not {agents:,}.")
    return study


def _batches(
    study: Study, models: Mapping[str, BoundModel], params: Any, agents: int, seed: int
) -> Iterator[Batch]:
    """Choices are random in the parts that `models` lacks."""
    prefix, conditions = "", len(study.levels)
    value_sets = cache(lambda model: _value_sets(model, params, agents, conditions))
    for place, condition in enumerate(study.levels):
        casts, cost = {}, 0
        for part in study.task_parts:
            tasks = study.tasks_of(part, condition)
            cost = max(cost, *(STEP_COST * t.depends_on_choices() + t.options for t in tasks))
            if model := models.get(part.name):
                casts[part.name] = Cast(model := model.suited(tasks), value_sets(model))
            else:
                casts[part.name] = Cast(one_model("random", tasks[0]), [{}])
        if not prefix:
            # Codes differ between simulations, so that their files can be pooled.
            lead = next(casts[part] for part in (study.main.name, *models) if part in models)
            described = repr((study.name, lead.model.name, lead.sets, seed))
            prefix = "sim-" + hashlib.sha256(described.encode()).hexdigest()[:8]
        numbers = range(place * agents, (place + 1) * agents)
        size = max(OUTCOMES_PER_BATCH // (study.trials(condition) * cost), 1)
        for n in range(0, agents, size):
            yield Batch(study, condition, casts, seed, prefix, numbers[n : n + size], numbers[0])


def _value_sets(model: BoundModel, params: Any, agents: int, conditions: int) -> list[Values]:
    if params is None or isinstance(params, Mapping):
        return [parameter_values(model, params)]
    if len(params) not in (agents, agents * conditions):
        raise UserError(
            f"params: expected a set for each of {agents} agents, or for each of them in each of "
            f"{conditions} conditions, not {len(params)} sets."
        )
    return [parameter_values(model, given) for given in params]


def _play(batch: Batch) -> list[Cells]:
    """Plays the rounds of each kind together."""
    study, condition, is_split = batch.study, batch.condition, bool(columns_of(batch.names))
    orders = [study.orders[(number - batch.first) % len(study.orders)] for number in batch.agents]
    codes = [f"{batch.prefix}-{number + 1:08d}" for number in batch.agents]
    by_agent = {order_column(key).name: [order[key] for order in orders] for key in orders[0]}
    kinds: dict[tuple[str, int], list[tuple[int, Round, Player]]] = defaultdict(list)
    for agent, rng in enumerate(_generators(int(batch.seed), batch.agents)):
        for each in draw_rounds(study, condition, orders[agent], rng):
            sets = batch.casts[each.part.name].sets
            columns = round_cells(study, condition, each) if is_split else {}
            player = Player(sets[batch.agents[agent] % len(sets)], rng, each.drawn, columns)
            kinds[each.part.name, each.cell].append((agent, each, player))
    pieces = []
    for part, cell in sorted(kinds):
        agents, rounds, players = zip(*kinds[part, cell], strict=True)
        played = play_games(rounds[0].task, batch.casts[part].model, players)
        lengths = np.diff(np.flatnonzero(played.game_trial == 1), append=len(played.choices))
        by_row, cells = np.repeat(agents, lengths), round_cells(study, condition, rounds[0])
        cells |= {AGENT: by_row + batch.agents.start}
        cells["game"] = np.repeat([each.game for each in rounds], lengths)
        for name, labels in (by_agent | {"participant": codes}).items():
            cells[name] = Labels(by_row, np.array(labels, object))
        pieces.append(cells | trial_cells(played, rounds[0].part.trial_column_names))
    return pieces


def _generators(seed: int, agents: range) -> list[np.random.Generator]:
    """Each is `default_rng([seed, agent])`, which is quicker to make from 32-bit words."""
    words = [seed >> bit & 0xFFFFFFFF for bit in range(0, seed.bit_length() or 1, 32)]
    seeds = np.array([[*words, agent] for agent in agents], np.uint32)
    return [np.random.Generator(np.random.PCG64(each)) for each in seeds]
