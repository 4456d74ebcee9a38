"""Plays a task's games, and looks for anything that gives away what people must not know."""

import json
from collections.abc import Collection, Iterator, Sequence
from copy import deepcopy
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator
from pandas.api.types import is_numeric_dtype

from emeraldlab.checker.findings import require, require_json
from emeraldlab.core.episode import Episode, Outcome
from emeraldlab.core.schedule import PlannedTrial, available, from_trials
from emeraldlab.core.task import Memory, Task

MAX_CATEGORIES = 30
MIN_TRIALS = 100
# A false alarm has a chance of 2 in a billion for each pair of a cue and an option.
LUCK_Z = 6

IF_MEANT = "if people are meant to see it."
MAX_MEMORY_CHARACTERS = 4_000
MISSED_SHARE = 0.02


def require_no_leak(
    steps: Sequence[Outcome], observations: Sequence[Any], shown: Collection[str], in_part: bool
) -> None:
    """Looks at many participants' trials. Keys in `shown` may be informative.

    `in_part` also looks at just the trials where a value is not its usual one, as where only
    certain choices bring it about.
    """
    if not steps:
        return
    offered = from_trials([step.offered for step in steps])
    expected, outcomes = offered.expected.astype(float), offered.outcomes.astype(float)
    secrets = _secrets(steps)
    seen = [
        {key: step.offered.get(key) for key in ("layout", "stakes", "cue")} | observation
        for step, observation in zip(steps, observations, strict=True)
    ]
    # A hidden column may record the layout. Stakes and cues are there to tell of the means.
    means, nothing = secrets.filter(regex="^(option|the best)"), secrets[[]]
    # With an `offer`, the layout says only how many options there are.
    places = means if offered.offer is None else nothing
    kept_from = {"layout": places, "stakes": nothing, "cue": nothing}
    kept_from |= dict.fromkeys(observations[0], secrets)
    for key, values in _columns(seen, shown):
        top, what = key.split(".")[0], f"`{key}` in the observation"
        secret = _given_away(values, kept_from.get(top, secrets), in_part)
        advice = f"Move it from `cues` to `hidden`, or give --shown {top} {IF_MEANT}"
        require(not secret, f"{what} gives away {secret}. {advice}")
        for option, tables in enumerate(zip(expected.T, outcomes.T, strict=True), 1):
            problem = f"{what} foretells option {option}'s outcome, beyond its expected reward."
            require(not _foretells_luck(values, *tables), problem)


def require_blind_items(task: Task, steps: Sequence[Outcome], shown: Collection[str]) -> None:
    """Likewise for what is shown beside a reward."""
    paid = [step for step in steps if step.reward is not None]
    items = [task.itemise(step.offered, step.choice or 0) for step in paid]
    secrets = _secrets(paid) if any(items) else pd.DataFrame()
    for key, values in _columns(items, shown):
        secret = _given_away(values, secrets, in_part=True)
        advice = f"Leave it out, or give --shown {key} {IF_MEANT}"
        require(not secret, f"`{key}`, which itemise() shows, gives away {secret}. {advice}")


def _columns(rows: Sequence[Any], shown: Collection[str]) -> Iterator[tuple[str, pd.Series]]:
    for key, values in pd.DataFrame([dict(_leaves(row)) for row in rows]).items():
        if values.nunique(dropna=False) > 1 and not set(str(key).split(".")) & set(shown):
            yield str(key), values


def _secrets(steps: Sequence[Outcome]) -> pd.DataFrame:
    hidden = pd.DataFrame([step.offered["hidden"] for step in steps])
    # As planned: what choices then do to a mean, such as a cost, may be something that is told.
    means = from_trials([step.planned for step in steps]).expected.astype(float)
    planned = {f"option {n}'s expected reward": line for n, line in enumerate(means.T, 1)}
    best = pd.DataFrame({"the best option": means.argmax(axis=1), **planned})
    return pd.concat([hidden.add_prefix("the hidden column "), best], axis=1)


def _given_away(values: pd.Series, secrets: pd.DataFrame, in_part: bool) -> str | None:
    unusual = values.notna() & (values != values.value_counts(dropna=False).index[0])
    apart = in_part and unusual.sum() >= MIN_TRIALS
    for secret, truth in secrets.items():
        if _gives_away(values, truth) or (apart and _gives_away(values[unusual], truth[unusual])):
            return str(secret)
    return None


def _leaves(whole: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    for key, item in whole.items() if isinstance(whole, dict) else enumerate(whole):
        if isinstance(item, (dict, list, tuple)):
            yield from _leaves(item, f"{path}{key}.")
        else:
            yield f"{path}{key}", item


def _gives_away(values: pd.Series, truth: pd.Series) -> bool:
    """Whether this one value settles the truth, in the same way for every participant."""
    if truth.nunique() < 2 or values.nunique(dropna=False) < 2:
        return False
    if values.nunique() <= MAX_CATEGORIES:
        return bool((truth.groupby(values, dropna=False).nunique() == 1).all())
    if is_numeric_dtype(values) and is_numeric_dtype(truth):
        return bool(abs(values.rank().corr(truth.rank())) > 0.999)
    return bool((values == truth).all())


def _foretells_luck(values: pd.Series, expected: Any, outcomes: Any) -> bool:
    """Compares trials in pairs of nearly equal mean, so that only the noise differs."""
    if is_numeric_dtype(values):
        features = values.astype(float).fillna(0).to_numpy()[:, None]
    else:
        commonest = values.value_counts().index[:MAX_CATEGORIES]
        features = pd.get_dummies(values.where(values.isin(commonest))).to_numpy(float)
    # Ties are shuffled, since neighbouring trials may be related by design.
    ties = np.random.default_rng(0).random(len(expected))
    first, second = np.lexsort((ties, expected))[: len(expected) // 2 * 2].reshape(-1, 2).T
    luck = outcomes - expected
    products = (features[first] - features[second]) * (luck[first] - luck[second])[:, None]
    return bool((abs(products.sum(axis=0)) > LUCK_Z * np.sqrt((products**2).sum(axis=0))).any())


def play(task: Task, schedule: Sequence[PlannedTrial], rng: Generator) -> Iterator[Outcome]:
    """One game. Players differ in how often they repeat a choice, so that long runs occur too."""
    episode, repeating, last = Episode(task, schedule), rng.random(), 1
    while not episode.is_over:
        _require_shape(schedule[episode.progress.planned - 1], episode.trial)
        options = episode.available
        if last not in options or rng.random() > repeating:
            last = options[int(rng.integers(len(options)))]
        yield episode.answer(None if rng.random() < MISSED_SHARE else last)


def _require_shape(planned: PlannedTrial, offered: PlannedTrial) -> None:
    if offered is planned:
        return
    options = sorted(planned["layout"])
    require(
        isinstance(offered, dict)
        and offered.keys() - {"available"} == planned.keys() - {"available"}
        and offered["cues"].keys() == planned["cues"].keys()
        and offered["hidden"].keys() == planned["hidden"].keys(),
        "adapt() must return a trial with the planned one's keys, cues and hidden facts. Plan a "
        "cue that is not known yet as None.",
    )
    require(
        len(offered["expected"]) == len(offered["outcomes"]) == len(options)
        and offered.get("offer") == planned.get("offer")
        and sorted(offered["layout"]) == options
        and offered.get("available") != []
        and set(available(offered)) <= set(options),
        f"adapt() must keep the `offer`, and a mean, an outcome and a place for each of "
        f"{options}, and offer some.",
    )


def require_replay(task: Task, schedule: Sequence[PlannedTrial]) -> None:
    """As the server plays: from what it stored, on any worker, and again after a retry."""
    for number, step in enumerate(play(task, deepcopy(schedule), np.random.default_rng(0)), 1):
        given = {step.before.planned - 1: step.planned}, step.before
        kept, episodes = deepcopy(given), [Episode(task, *given) for _ in range(2)]
        first, again = (deepcopy((each.answer(step.choice), each.progress)) for each in episodes)
        memory = episodes[0].progress.memory
        require_json([step.offered, step.played, step.feedback], "An adapted trial")
        require_json(memory, "The memory")
        is_kept = json.loads(json.dumps(memory)) == memory
        require(is_kept, "The memory changes when stored as JSON. Use lists, and text for keys.")
        require(
            len(json.dumps(memory)) <= MAX_MEMORY_CHARACTERS,
            f"The memory passes {MAX_MEMORY_CHARACTERS:,} characters after {number} choices. It is "
            "stored with every choice, so keep a summary in it, not the whole history.",
        )
        require(
            (step.played or step.offered)["hidden"].keys() == step.planned["hidden"].keys(),
            "itemise() may return only names that the schedule has among its hidden facts.",
        )
        require(
            given == kept and first == again,
            "adapt(), remember(), itemise() and next_trial() must give the same for the same "
            "arguments, and change none of them. Return new values, and draw every random number "
            "in generate().",
        )
    played = step.before.planned - step.before.skipped
    problem = f"A game ended after {played} trials, but fewest_trials() is {task.fewest_trials()}."
    require(played >= task.fewest_trials(), problem)


def require_blindness(
    task: Task, schedule: Sequence[PlannedTrial], shown: Collection[str], rng: Generator
) -> None:
    """Replays each step with other values for all that is still unseen, which must not show."""
    shadow: Memory = {}
    for step in play(task, schedule, rng):
        memory, earlier = step.before.memory, step.before.earlier
        seen = _on_screen(task, step.offered, shown)
        others = {
            "the trial's own means or outcomes": (_altered(step.planned, rng), memory),
            "means or unseen outcomes that remember() keeps": (step.planned, shadow),
        }
        for cause, (planned, kept) in others.items():
            other = _on_screen(task, task.adapt(planned, kept, earlier), shown)
            for key in sorted({*seen, *other}):
                require(
                    seen.get(key) == other.get(key),
                    f"`{key}`, which the participant sees, changes with {cause}. Keep it in "
                    f"`hidden`, or give --shown {key} if people are meant to see it.",
                )
        if step.choice is None or not step.played:
            continue
        kind = step.offered.get("feedback", task.feedback)
        by_kind = {"immediate": [step.choice], "counterfactual": available(step.offered)}
        known, number = by_kind.get(kind, []), step.before.planned
        altered, choices = _altered(step.offered, rng, known), (*earlier, step.choice)
        shadow = task.remember(shadow, altered, choices)
        memory = task.remember(memory, step.offered, choices)
        following = task.next_trial(memory, step.offered, number)
        require(
            "next_trial" in shown or following == task.next_trial(shadow, altered, number),
            "next_trial() changes with means or unseen outcomes, which the length of a game would "
            "give away. Give --shown next_trial if people are meant to learn that.",
        )
        require(
            not known
            or task.itemise(altered, step.choice) == task.itemise(step.offered, step.choice),
            "itemise() changes with a mean, or with the outcome of an option that was not chosen.",
        )


def _on_screen(task: Task, trial: PlannedTrial, shown: Collection[str]) -> dict[str, Any]:
    public = {key: trial.get(key) for key in ("layout", "stakes")}
    public |= {"available": list(available(trial)), **task.observe(dict(trial["cues"]))}
    return {key: value for key, value in public.items() if key not in shown}


def _altered(trial: PlannedTrial, rng: Generator, known: Collection[int] = ()) -> PlannedTrial:
    """With its means in another order, and other outcomes but for the options that are known."""
    shifts = rng.choice([-100, -1, 1, 100], len(trial["outcomes"])).tolist()
    means = rng.permutation(trial["expected"]) + rng.random(len(trial["expected"]))
    outcomes = [x + shifts[n] * (n + 1 not in known) for n, x in enumerate(trial["outcomes"])]
    altered: PlannedTrial = {**trial, "expected": means.tolist(), "outcomes": outcomes}
    if "losses" in trial:
        altered["losses"] = [loss + (n not in known) for n, loss in enumerate(trial["losses"], 1)]
    return altered
