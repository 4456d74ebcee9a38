"""Puts a recipe, a person's trials and parameter values together as a job, and runs it."""

import weakref
from collections import namedtuple
from collections.abc import Mapping, Sequence
from functools import cache, partial
from math import isnan, nan
from typing import Any

import numpy as np
from numpy.random import Generator

from emeraldlab.core.errors import UserError
from emeraldlab.core.model import Floats, Integers, Learner, Part
from emeraldlab.core.plugins import is_ours
from emeraldlab.core.trials import Trials
from emeraldlab.models.bound import Predictions, Replay, Scorer, Values
from emeraldlab.models.engine import climbing, compiling, flow, passes, scoring
from emeraldlab.models.engine.compiling import Kernel
from emeraldlab.models.engine.job import FORGET, LEARN, OUTCOME, STATE_PER, STATE_WORDS, Job, Shown
from emeraldlab.models.engine.layout import Fields, lay_out, repeated, used_by
from emeraldlab.models.engine.primitives import Lines, address_of
from emeraldlab.models.maths import UNKNOWN, VECTOR, whole_vectors
from emeraldlab.models.mistakes import NotFinite, blaming, not_compiled, setting
from emeraldlab.models.recipes import POWERS, Recipe, declared
from emeraldlab.models.splits import SplitName, columns_of, levels_in
from emeraldlab.models.traits import profile

# Compiled code cannot be interrupted, so past this many choices Python drives a search.
MOST_CHOICES_IN_ONE_CALL = 1_000

_LINE, _TABLE = np.zeros(2), np.zeros((2, 2))
_WHOLES, _FOLDS = np.zeros(2, np.int64), np.zeros((2, 2), np.int64)
_SCORING = (0, Lines(_FOLDS), 0, Lines(_LINE), 0.0, Lines(_TABLE))
EXAMPLE_ARGUMENTS: dict[Any, tuple[Any, ...]] = {
    flow.run_parts: (0,) * 6,
    flow.choose: (0,) * 5,
    flow.predict: (0, 0),
    flow.play: (0, 0),
    flow.step: (0,) * 4,
    scoring.exact_scores: (_WHOLES, _TABLE, _WHOLES, _LINE),
    scoring.score_once: (0, 0, _FOLDS, 0, _LINE, 0.0, _TABLE),
    scoring.floored_scores: _SCORING,
    scoring.solved_scores: _SCORING,
    climbing.explore: (0, 0, _TABLE, _LINE, _LINE, _FOLDS, _TABLE, 0.0, 0.0, *[_TABLE] * 3),
}

SEARCH_FUNCTIONS = scoring.solved_scores, climbing.explore, flow.choose, flow.run_parts
"""Those that nearly every fit needs, the slowest to compile first."""

_parameters = cache(partial(namedtuple, "Parameters", module=__name__))

_UNUSED = np.random.default_rng(0)


class Runner(Replay):
    """`values` and `rngs` have an entry for each game, in a simulation. Jobs may share `room`."""

    def __init__(
        self,
        recipe: Recipe,
        trials: Trials,
        values: Sequence[Values],
        *,
        rngs: Sequence[Generator] = (),
        rows: Fields | None = None,
        room: Fields | None = None,
        plain: bool = False,
    ) -> None:
        self.recipe, self.trials = recipe, trials
        self.is_compiled = compiling.is_wanted() and not plain
        self.rows = rows = rows or lay_out(recipe, trials)
        self._rngs = rngs
        self._parts = parts = [recipe.learner, *recipe.add_ons]
        names, parameters, varying = _parameter_sets(recipe, trials, values, rows["game"])
        super().__init__(names, parameters["values"])
        softness = declared(recipe, profile(trials.designs[0]).traits).softness
        late = sum(part.defines("probabilities") for part in parts)
        self.softness = "" if late or softness in varying else softness

        phases = [_phases_of(part) for part in parts]
        is_counterfactual = rows["shown"] == Shown.OUTCOMES
        taught = np.where(is_counterfactual, rows["options"], 1)
        sees_outcomes = any(each & (OUTCOME | LEARN) for each in phases[1:])
        fields = rows | parameters | (room or _room(recipe, [rows], self.is_compiled))
        fields |= self._kernels(varying) | {
            "game_outcomes": np.add.reduceat(taught, np.append(0, rows["game_end"][:-1])),
            "rng": np.resize(list(map(address_of, rngs or [_UNUSED])), len(trials.games)),
            "parts": len(parts),
            "early_parts": len(parts) - late,
            "phases": np.array(phases),
            "first_mean": _first_with(parts, "mean"),
            "first_weight": _first_with(parts, "log_weight"),
            "is_interleaved": any(each & OUTCOME for each in phases),
            "fills_taught": bool(is_counterfactual.any()) or sees_outcomes,
            "power": POWERS.get(softness, 0),
            "has_chances": recipe.has_chances,
            "extent": np.array([rows["rows"], 0]),
        }
        del fields["sizes"]
        self._hold(Job(**fields))
        if self.is_compiled and not room:
            self.free_states_at_end()

    def _kernels(self, varying: set[str]) -> Fields:
        recipe, sizes = self.recipe, self.rows["sizes"]
        uses = frozenset(used_by(recipe, ()))

        def kernel(part: Any, size: tuple[int, ...]) -> Kernel:
            names = () if part is recipe.learner else _names_of(part)
            is_split = bool(varying & {*names} - {*POWERS})
            return _pass_of(part, size, uses, is_split, self.is_compiled)

        try:
            found = {size: [kernel(part, size) for part in self._parts] for size in set(sizes)}
            rule = kernel(recipe.rule, ()).address if recipe.rule and not recipe.weighs_means else 0
        except Exception as error:
            if all(map(is_ours, recipe.parts)) or not self.is_compiled:
                raise
            self._explain()
            raise not_compiled(recipe.name, error) from None
        self._passes = found[sizes[0]]
        lines = {size: [each.address for each in line] for size, line in found.items()}
        return {
            "kernels": np.array([lines[size] for size in sizes]),
            "rule": rule,
            "run_parts": _shared(flow.run_parts, self.is_compiled).address,
            "choose": _shared(flow.choose, self.is_compiled).address,
        }

    def _hold(self, job: Job) -> None:
        self.job, self._words = job, job.words() if self.is_compiled else None
        self.handle: Any = job if self._words is None else self._words.ctypes.data

    def free_states_at_end(self) -> None:
        """Compiled states are not Python's to collect."""
        started = [
            (n, p.run) for n, p in enumerate(self._passes) if self._parts[n].defines("start")
        ]
        weakref.finalize(self, _forget, started, self.job, self._words).atexit = False

    def run(self, function: Any, *arguments: Any) -> Any:
        """Calls one of the engine's functions, and blames the model for any failure."""
        run = _shared(function, self.is_compiled).run
        try:
            if self.is_compiled:
                return run(*arguments)
            with np.errstate(all="ignore"):
                return run(*arguments)
        except Exception:
            if self.is_compiled:
                self._explain()
            with blaming(self.recipe.name, self.current()):
                raise

    def finite(self, function: Any, *arguments: Any) -> None:
        """Likewise for one that takes the handle, and gives NaN where the model did."""
        if isnan(self.run(function, self.handle, *arguments)):
            raise NotFinite(
                f"The model {self.recipe.name} gave beliefs or probabilities that are not finite "
                f"numbers, as after an overflow or a division by 0. {setting(self.current())}"
            )

    def _explain(self) -> None:
        """Fails as plain Python does, which knows the line."""
        Runner(self.recipe, self.trials, [self.current()], rows=self.rows, plain=True).scores()

    def scores(self, stop: int | None = None) -> Floats:
        stop = self.job.rows if stop is None else stop
        self.finite(flow.predict, stop)
        return np.array(self.job.scores[:stop])

    def predict(self) -> Predictions:
        if not self.job.fills_taught:
            self._hold(self.job._replace(fills_taught=True))
        job = self.job
        job.taught[:] = nan
        scores = self.scores()
        tables = job.means, job.variances, job.probabilities
        means, variances, probabilities = (table[:, : job.rows].T.copy() for table in tables)
        for game in self.trials.games if len(self.trials.designs) > 1 else ():
            rows = slice(game.rows.start * self.trials.steps, game.rows.stop * self.trials.steps)
            means[rows, game.task.options :] = variances[rows, game.task.options :] = nan
        means[means == UNKNOWN] = nan
        if not self.recipe.learner.has_variance:
            variances[:] = nan
        every = np.arange(job.rows)
        errors = job.taught[job.choice, every] - means[every, job.choice]
        return Predictions(means, variances, probabilities, scores, errors)

    def explore(self, rows: int, solving: bool, *arguments: Any) -> float:
        function = scoring.solved_scores if solving else scoring.floored_scores
        score = _shared(function, self.is_compiled).address
        if rows <= MOST_CHOICES_IN_ONE_CALL:
            return float(self.run(climbing.explore, score, self.handle, *arguments))
        once = partial(self.run, scoring.score_once, score)
        return climbing.explore(once, self.handle, *arguments)


def scorer(recipe: Recipe, people: Sequence[Trials], values: Sequence[Values]) -> Scorer:
    """See `BoundModel.likelihoods`. One shared room keeps a group in the processor's cache."""
    rows = [lay_out(recipe, person) for person in people]
    room = _room(recipe, rows, compiling.is_wanted())
    each = zip(people, values, rows, strict=True)
    runners = [Runner(recipe, who, [given], rows=fields, room=room) for who, given, fields in each]
    handles: Any = [runner.handle for runner in runners]
    if runners[0].is_compiled:
        handles = np.array(handles)
        runners[0].free_states_at_end()

    def score(free: Floats, who: Integers) -> Floats:
        found, who = np.empty(len(who)), np.ascontiguousarray(who, np.int64)
        runners[0].run(scoring.exact_scores, handles, np.ascontiguousarray(free, float), who, found)
        return found

    return score


def compile_ahead(function: Any) -> None:
    """Leaves one of the engine's functions in the cache, for other processes to load."""
    _shared(function, compiling.is_wanted())


def _room(recipe: Recipe, people: Sequence[Fields], is_compiled: bool) -> Fields:
    options = max(rows["options"] for rows in people)
    length = whole_vectors(max(options, *(rows["rows"] for rows in people))) + VECTOR
    names = Job._fields[Job._fields.index("means") : Job._fields.index("scores")]
    block = np.zeros((len(names) * options + 5) * length + VECTOR)
    # Vectors are quicker to reach where they begin on a line of the cache.
    table = block[-block.ctypes.data // 8 % VECTOR :][: len(block) - VECTOR].reshape(-1, length)
    room = dict(zip(names, table[5:].reshape(-1, options, length), strict=True))
    slots = max(int(rows["slot"].max()) for rows in people) + 1
    states: Any = np.empty((1 + len(recipe.add_ons), slots), object)
    if is_compiled:
        states = np.zeros((len(states), 1 + slots * STATE_WORDS), np.int64)
        states[:, 0] = slots
    if not _first_with(recipe.parts, "log_weight"):
        room |= {"log_weights": repeated(room["log_weights"][0]), "odds": repeated(np.ones(length))}
    room["changed_means"] = room["changed_means" if _first_with(recipe.parts, "mean") else "means"]
    room["worth"] = room["changed_means" if recipe.weighs_means else "worth"]
    return room | {"scores": table[0], "spare": table[1:5], "states": states}


def _first_with(parts: Sequence[Any], function: str) -> int:
    return next((n for n, part in enumerate(parts) if n and part.defines(function)), 0)


def _forget(started: Sequence[tuple[int, Any]], _job: Job, words: Any) -> None:
    for part, run in started:
        run(words.ctypes.data, part, 0, 1, FORGET)


def _parameter_sets(
    recipe: Recipe, trials: Trials, values: Sequence[Values], game: Integers
) -> tuple[list[str], Fields, set[str]]:
    """The values' names, the job's fields, and the parameters that differ between rows.

    Rows share a set where they have the same agent, task and levels. A parameter is that level's
    value, or else the agent's, or else the default of the game's own task.
    """
    agents = list({id(each): each for each in values}.values())
    names = list(dict.fromkeys(name for agent in agents for name in agent))
    tasks = [profile(task).traits._replace(scale=trials.scale) for task in trials.designs]
    defaults = [declared(recipe, traits).defaults for traits in tasks]
    softness = declared(recipe, tasks[0]).softness
    parts = [recipe.learner, *recipe.add_ons, *filter(None, [recipe.rule])]
    places = [softness, *(name for part in parts for name in _names_of(part))]
    varying = {name for name in places if len({d.get(name) for d in defaults}) > 1} - {*names}
    varying |= {name.parameter for name in map(SplitName.parse, names) if name.column}

    keys, levels = [], {}
    for listed, distinct in ((values, agents), ([g.design for g in trials.games], trials.designs)):
        index = {id(each): number for number, each in enumerate(distinct)}
        keys.append(np.array([index[id(each)] for each in listed])[game] if len(index) > 1 else 0)
    for column in columns_of(names):
        if column not in trials.columns:
            raise UserError(f"A parameter is split by {column}, and the trials lack that column.")
        levels[column], codes = levels_in(trials.columns[column])
        keys.append(codes.repeat(trials.steps))
    shape = len(agents), len(tasks), *map(len, levels.values())
    used, parameter_set = np.zeros(1, np.int64), np.zeros(len(game), np.int32)
    if max(shape) > 1:
        used, parameter_set[:] = np.unique(np.ravel_multi_index(keys, shape), return_inverse=True)

    numbers = [_value(agent, name, defaults[0]) for agent in agents for name in names]
    sources, after = [], len(numbers)
    numbers += [each.get(name, nan) for each in defaults for name in places]
    # A level's value comes later, and so wins.
    split = sorted(enumerate(map(SplitName.parse, names)), key=lambda pair: bool(pair[1].column))
    for agent, task, *codes in np.transpose(np.unravel_index(used, shape)).tolist():
        here = {(column, levels[column][code]) for column, code in zip(levels, codes, strict=True)}
        holding = ((n, name) for n, name in split if not name.column or name[1:] in here)
        given = {name.parameter: agent * len(names) + n for n, name in holding}
        usual = enumerate(places, after + task * len(places))
        sources.append([given.get(name, default) for default, name in usual])
    lengths = [1, *(len(_names_of(part)) for part in parts), 0]
    fields = {
        "values": np.array(numbers, float),
        "parameter_set": parameter_set,
        "sets": len(used),
        "theta": np.zeros((len(used), len(places))),
        "theta_from": np.array(sources),
        "theta_at": np.cumsum(lengths),
        "sharpness": np.zeros(len(used)),
    }
    return names, fields, varying


def _value(values: Values, name: str, defaults: Mapping[str, float | None]) -> float | None:
    """An agent of a simulation may lack what another sets."""
    parameter = SplitName.parse(name).parameter
    return values.get(name, values.get(parameter, defaults.get(parameter)))


@cache
def _names_of(part: type[Part]) -> tuple[str, ...]:
    """The fields of its `p`. A learner's leave out a softmax's parameter, which it may declare."""
    names = [each.name for each in part.parameters]
    names = [name for name in names if not (name in POWERS and issubclass(part, Learner))]
    return tuple(dict.fromkeys(["reward_offset", "reward_scale", *names, *part.borrows]))


@cache
def _phases_of(part: type[Part]) -> int:
    return sum(phase for phase, names in passes.PHASES.items() if any(map(part.defines, names)))


@cache
def _shared(function: Any, is_compiled: bool) -> Kernel:
    """One of the engine's own functions, which are the same for every model."""
    if not is_compiled:
        return Kernel(function, function)
    return compiling.compiled(function, EXAMPLE_ARGUMENTS[function], {})


@cache
def _pass_of(
    part: Any, sizes: tuple[int, ...], uses: frozenset[str], is_split: bool, is_compiled: bool
) -> Kernel:
    """A rule has no sizes."""
    bindings = {name: getattr(part, name) for name in passes.FUNCTIONS if hasattr(part, name)}
    bindings |= {f"HAS_{name.upper()}": part.defines(name) for name in passes.FUNCTIONS}
    bindings |= dict(zip(("OPTIONS", "FACTORS", "FEATURES", "LABELS"), sizes, strict=False))
    bindings |= {
        "Parameters": _parameters(_names_of(part)),
        "POINTS": int("points" in uses),
        "PER": STATE_PER.index(getattr(part, "state_per", "game")),
        "HAS_VARIANCE": getattr(part, "has_variance", False),
        "IS_SPLIT": is_split,
    }
    function: Any = passes.run_learner if issubclass(part, Learner) else passes.run_add_on
    if not sizes:
        function = passes.run_chance if part.defines("chance") else passes.run_worth
    if not is_compiled:
        return compiling.plain(function, bindings)
    allocates = part.defines("start") or not is_ours(part)
    return compiling.compiled(function, (0,) * (5 if sizes else 4), bindings, counted=allocates)
