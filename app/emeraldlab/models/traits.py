"""What models need to know of a task: what it tells learners, and what its trials show and pay."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from math import floor, log10
from numbers import Real
from typing import Any, NamedTuple, NoReturn

import numpy as np

from emeraldlab.core.episode import Episode, in_turn
from emeraldlab.core.errors import UserError
from emeraldlab.core.model import Floats
from emeraldlab.core.records import Observation
from emeraldlab.core.schedule import PlannedTrial
from emeraldlab.core.task import Briefing, Task
from emeraldlab.core.trials import RewardScale

FEWEST_REWARDS = 20
SCHEDULES_DRAWN = 8
WIDEST_RATIO = 5.0
"""Of two standard deviations on one scale."""

SUITED_SPREADS = (0.1, 100.0)
"""The parameters' ranges suit these as they are, so such rewards keep their own units."""


class Traits(NamedTuple):
    """All that decides whether a model can play a task, and with which defaults."""

    task: str
    options: int
    most_offered: int
    steps: int
    offers: tuple[str, ...]
    spread: float
    defaults: tuple[tuple[str, float | None], ...]
    plausible: tuple[tuple[str, tuple[float, float]], ...]
    varying: tuple[str, ...] = ()
    """The defaults that differ between someone's games."""

    scale: RewardScale | None = None


class Profile(NamedTuple):
    briefing: Briefing
    traits: Traits
    later_cues: list[str]
    """Those that follow from a trial's first choice, and so come after it."""

    items: list[str]
    """What it shows beside a reward."""

    feedback: set[str]
    """The kinds that its trials have."""


_profiles: dict[tuple[type, str], Profile] = {}
_latest: list[Any] = [None, None]


def profile(task: Task) -> Profile:
    # Spelling out a large table's settings would take longer than a likelihood.
    if (latest := _latest[:])[0] is task:
        return latest[1]  # type: ignore[no-any-return]
    key = type(task), repr(task.__dict__)
    if key not in _profiles:
        _profiles[key] = _profile(task)
    _latest[:] = task, _profiles[key]
    return _profiles[key]


def shared_traits(tasks: Iterable[Task], scale: RewardScale | None = None) -> Traits:
    """Those of someone's games together, in whichever order they come."""
    each = {profile(task).traits for task in tasks}
    told = [set(traits.defaults) for traits in each]
    return min(each, key=repr)._replace(
        plausible=tuple(sorted({pair for traits in each for pair in traits.plausible})),
        varying=tuple(sorted({name for name, _ in set.union(*told) - set.intersection(*told)})),
        scale=scale,
    )


def _profile(task: Task) -> Profile:
    briefing, schedule = task.for_learners(), task.generate(np.random.default_rng(0))
    plan, steps, choosable = schedule.trials(), task.steps, schedule.choosable()
    if briefing.learnt_from != "reward":
        _check_taught(task, plan, briefing.learnt_from)
    briefing = replace(briefing, features=_fixed_features(task, briefing.features))
    context, features = stimuli_in(task.observe(plan[0]["cues"]))
    labels = [x for option in features for x in option] if len(features) == task.options else []
    has = {
        "context": context and all(isinstance(x, Real) for x in context),
        "features": briefing.features or (labels and all(isinstance(x, Real) for x in labels)),
        "labels": labels and all(isinstance(x, Real | str) for x in labels),
        "steps": steps > 1,
        "stakes": schedule.stakes is not None,
        "cues": schedule.cue is not None,
        "first": True,
    }
    traits = Traits(
        task.name,
        task.options,
        int(choosable.sum(axis=1).max()),
        steps,
        tuple(sorted(name for name in has if has[name])),
        briefing.spread or float(f"{np.std(schedule.expected[choosable]):.1g}") or 1.0,
        tuple(sorted(briefing.defaults.items())),
        tuple(sorted(briefing.plausible.items())),
    )
    later = [name for name, cue in plan[0]["cues"].items() if cue is None and steps > 1]
    items = list(task.itemise(plan[0], 1)) if task.depends_on_choices() else []
    feedback = {trial.get("feedback", task.feedback) for trial in plan}
    return Profile(briefing, traits, later, items, feedback)


def _check_taught(task: Task, plan: list[PlannedTrial], key: str) -> None:
    shown = {"reward": None}
    for outcome in Episode(task, plan).play(in_turn):
        if key in (shown := shown | (outcome.feedback or {})):
            return
    raise UserError(
        f"The task '{task.name}' has learners learn from '{key}', but its feedback holds only "
        f"{', '.join(shown)}."
    )


def _fixed_features(task: Task, given: Any) -> list[list[float]] | None:
    if given is None:
        return None
    with suppress(TypeError, ValueError):
        features = np.array(given, float)
        if features.ndim == 2 and len(features) == task.options and np.isfinite(features).all():
            return list(features.tolist())
    raise UserError(
        f"The task '{task.name}': expected `features` to hold a list of numbers for each of its "
        f"{task.options} options, all of one length."
    )


class Stimuli(NamedTuple):
    """Each holds a value for each row: in one observation a number or label, else an array."""

    context: list[Any]
    features: list[list[Any]]
    """By option and then by dimension."""


def stimuli_in(observation: Observation) -> Stimuli:
    context, options = observation.get("context"), observation.get("options")
    if not (isinstance(options, list | tuple) and all(isinstance(o, Mapping) for o in options)):
        options = []
    # A file that pools conditions with different dimensions leaves the unused ones empty.
    dimensions = [key for key, value in options[0].items() if value is not None] if options else []
    return Stimuli(
        list(context) if isinstance(context, list | tuple) else [],
        [[option.get(dimension) for dimension in dimensions] for option in options],
    )


def state_in(observation: Observation) -> int:
    """Where a trial's earlier choices led, from 0, or -1 if it does not say."""
    state = observation.get("state")
    number = float(state) if isinstance(state, (int, Real)) else 0.0
    return int(number) - 1 if number.is_integer() and number > 0 else -1


def stacked(rows: Sequence[Stimuli]) -> Stimuli:
    """Empty if the rows differ in what they show."""
    if len({(len(row.context), *map(len, row.features)) for row in rows}) > 1:
        return Stimuli([], [])
    context, features = zip(*rows, strict=True)
    tables = np.array(context, object).T, np.moveaxis(np.array(features, object), 0, -1)
    return Stimuli(list(tables[0]), list(map(list, tables[1])))


def stimuli_of(task: Task, cues: Mapping[str, np.ndarray], rows: int) -> Stimuli:
    """What the task shows on each row. One that only arranges its cues is asked just once."""
    try:
        whole: Any = {name: _Cue(values) for name, values in cues.items()}
        context, features = stimuli_in(task.observe(whole))
        return Stimuli([cue.values for cue in context], [[c.values for c in o] for o in features])
    except Exception:
        listed = {name: values.tolist() for name, values in cues.items()}
        each = ({name: values[row] for name, values in listed.items()} for row in range(rows))
        return stacked([stimuli_in(task.observe(row)) for row in each])


class _Cue:
    """Stands for a whole column, and fails as soon as anything depends on its value."""

    def __init__(self, values: np.ndarray) -> None:
        self.values = values

    def _refuse(self, *_: Any) -> NoReturn:
        raise TypeError

    __bool__ = __eq__ = __ne__ = __hash__ = __repr__ = __str__ = __format__ = _refuse


def scale_from_rewards(rewards: Floats, firsts: Floats) -> RewardScale | None:
    """For a file of no known task. `firsts` are each option's first reward in each game.

    People learn to get more than the middle, which the first rewards do not show yet.
    """
    if not len(rewards) or not (spread := float(rewards.std())):
        return None
    low, high = SUITED_SPREADS
    factor = 1.0 if low <= spread < high else 10.0 ** floor(log10(spread))
    centre = float(rewards.min() + rewards.max()) / 2
    if len(np.unique(rewards)) > 2:
        sample = firsts if len(firsts) >= FEWEST_REWARDS else rewards
        centre = _rounded(sample.mean(), spread)
    return RewardScale(centre, factor, float(f"{spread / factor:.2g}"))


def scale_beside_task(rewards: Floats, task: Task) -> RewardScale | None:
    """None where they are on the task's usual scale. A change of units is undone exactly."""
    if len(rewards) < FEWEST_REWARDS or not rewards.std():
        return None
    schedules = (task.generate(np.random.default_rng(n)) for n in range(SCHEDULES_DRAWN))
    usual = np.concatenate([each.outcomes[each.choosable()] for each in schedules]).astype(float)
    if not usual.std() or _is_alike(rewards, usual):
        return None
    ratio = float(rewards.std() / usual.std())
    if _is_alike(rewards / (factor := 10.0 ** round(log10(ratio))), usual, 2):
        return RewardScale(0.0, factor)
    if len(np.unique(rewards)) == len(np.unique(usual)) == 2:
        factor = float(np.ptp(rewards) / np.ptp(usual))
        return RewardScale(float(rewards.min() - factor * usual.min()), factor)
    factor = float(f"{ratio:.2g}")
    return RewardScale(_rounded(rewards.mean() - factor * usual.mean(), rewards.std()), factor)


def _is_alike(rewards: Floats, usual: Floats, widest: float = WIDEST_RATIO) -> bool:
    """Good players get more than the usual mean, and vary less."""
    margin = usual.std() / 2
    is_within = usual.min() - margin <= rewards.mean() <= usual.max() + margin
    return bool(is_within and 1 / (2 * widest) < rewards.std() / usual.std() < widest)


def _rounded(number: float, spread: float) -> float:
    return round(float(number), -floor(log10(spread / 4))) + 0.0
