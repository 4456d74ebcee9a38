"""Says what a search would go along with: another scale, a user's mistake, a model under chance."""

from collections.abc import Sequence
from contextlib import suppress
from math import ceil
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd

from emeraldlab.core.errors import UserError
from emeraldlab.core.plugins import is_ours
from emeraldlab.core.trials import Trials
from emeraldlab.fitting.maximum_likelihood.estimation import Plan
from emeraldlab.fitting.results import criterion_of
from emeraldlab.models.bound import BoundModel, Values
from emeraldlab.models.composed import ComposedModel
from emeraldlab.models.mistakes import NotFinite
from emeraldlab.models.parameters import meant_for, parameter_values
from emeraldlab.models.splits import SplitName
from emeraldlab.models.traits import profile
from emeraldlab.models.whole import SUM_TOLERANCE

SCALING = ("reward_offset", "reward_scale")
PEOPLE_TRIED = 8
ROWS_TRIED = 3


def on_scale(models: Sequence[BoundModel], given: Values, people: Sequence[Trials]) -> list[str]:
    """Says what was taken from the rewards, and which learners the outcomes do not suit."""
    designs: dict[int, list[Trials]] = {}
    for person in people:
        designs.setdefault(id(person.games[0].design), []).append(person)
    reasons: dict[str, list[str]] = {}
    taken: dict[str, list[str]] = {}
    for group in designs.values():
        task, scale = group[0].games[0].design, group[0].scale
        key = profile(task).briefing.learnt_from
        rewards = np.concatenate([p.columns.get(key, p.columns["reward"]) for p in group])
        for model in (model.suited([task], scale) for model in models):
            values = parameter_values(model, meant_for(model, given), likelihood=True)
            if reason := model.misfit(values, rewards[~np.isnan(rewards)]):
                reasons.setdefault(reason, []).append(model.parts[0].name)
            if scale and (names := [k for k in SCALING if k in values and k not in given]):
                scaling = " and ".join(f"{k} {values[k]:g}" for k in names)
                taken.setdefault(scaling, []).append(model.name)
    why = (
        "does not give its scale" if scale and scale.spread else "is not on its task's usual scale"
    )
    return [
        *(
            f"The file {why}, so its rewards give {values}"
            f"{f' for {_listed(names)}' * (len(taken) > 1)}. --param sets others."
            for values, names in taken.items()
        ),
        *(
            f"These data do not suit {_listed(names)}: {reason}"
            for reason, names in reasons.items()
        ),
    ]


def _listed(names: Sequence[str]) -> str:
    return ", ".join(dict.fromkeys(names))


def on_guessing(fits: pd.DataFrame, people: Sequence[Trials]) -> list[str]:
    """Guessing has no parameters, so its BIC is −2 times its log-likelihood."""
    name = criterion_of(fits)
    guessed = -2 * sum(map(guessing, people)) / len(people)
    total, bic = guessed * len(people), fits.groupby("model", sort=False)[name].mean()
    if worse := list(bic.index[bic > guessed * (1 + 1e-9)]):
        score = f"mean BIC is {guessed:.1f}" if name == "bic" else f"iBIC is {total:.1f}"
        return [f"Worse than guessing, whose {score}: {', '.join(worse)}."]
    return []


def guessing(person: Trials) -> float:
    """The log-likelihood of equal chances for the options on offer."""
    return -float(np.log(person.on_offer).sum())


def on_code(plan: Plan, people: Sequence[Trials]) -> list[str]:
    """Of a user's model: refuses chances that are no probabilities, and names idle parameters."""
    if not plan.model.is_compiled or all(map(is_ours, plan.model.parts)):
        return []
    acts: dict[str, bool] = {}
    for person in people[:: ceil(len(people) / PEOPLE_TRIED)]:
        mine = plan.for_person(person)
        # Off centre, since a weight of 0 would switch other parameters off.
        middle = mine.values | {k: 0.49 * low + 0.51 * high for k, (low, high) in mine.free.items()}
        with suppress(NotFinite):
            usual = (replay := mine.model.replay(person, middle)).predict()
            for row in np.flatnonzero(person.scored)[-ROWS_TRIED:]:
                offered = usual.probabilities[row] > 0
                check_chances(mine.model, middle, *(table[row, offered] for table in usual[:3]))
            for name in (name for name in mine.free if not acts.get(name)):
                ends = (replay.at(middle | {name: end}).scores() for end in mine.free[name])
                # It stays so if an end is no number, which is an effect too.
                acts[name] = True
                acts[name] = any(not np.allclose(usual.log_likelihood, e, 0, 1e-12) for e in ends)
    return [
        f"In {plan.model.name}, {name} changed no prediction for the people tried, yet it is "
        "fitted and counted. The command verify checks a model further."
        for name in acts
        if not acts[name]
    ]


def check_chances(model: BoundModel, values: Values, mean: Any, variance: Any, final: Any) -> None:
    """Of one trial. A fit asks only for the chosen option's chance, and so relies on their sum."""
    assert isinstance(model, ComposedModel)
    rule, totals = model.recipe.rule, {"the probabilities after its add-ons": sum(final)}
    if rule and model.recipe.has_chances and len(mean) == (rule.options or len(mean)):
        given = {SplitName.parse(name).parameter: value for name, value in values.items()}
        p, variance = SimpleNamespace(**model.completed(given)), np.nan_to_num(variance).clip(0)
        # Compiled arithmetic goes on with infinities where Python's would stop.
        with suppress(ArithmeticError, ValueError), np.errstate(all="ignore"):
            chances = (rule.chance(n, np.array(mean), variance, p) for n in range(len(mean)))
            totals["the rule's chances"] = sum(chances)
    for what, total in totals.items():
        if abs(total - 1) >= SUM_TOLERANCE:
            raise UserError(f"In {model.name}, {what} sum to {total:g}, not 1.")
