"""Fits every model to every person alone, and tabulates the fits and what they predicted."""

from contextlib import closing
from itertools import islice
from math import log

import numpy as np
import pandas as pd

from emeraldlab.agents.parallel import as_finished, parallel_map
from emeraldlab.core.progress import showing_progress
from emeraldlab.core.trials import Trials
from emeraldlab.fitting import resuming
from emeraldlab.fitting.maximum_likelihood.estimation import Estimate, Plan, estimate, held_out_rows
from emeraldlab.models.engine.runner import SEARCH_FUNCTIONS, compile_ahead

Estimates = list[list[Estimate]]
"""By person and then by plan."""


def estimates_of(people: list[Trials], plans: list[Plan], where: resuming.Workplace) -> Estimates:
    folder, jobs, scheduler, shown = where
    plan_keys = [resuming.plan_key(plan) for plan in plans]
    keys = [[person + plan for plan in plan_keys] for person in map(resuming.person_key, people)]
    needed = {
        key: (plan, person)
        for person, line in zip(people, keys, strict=True)
        for plan, key in zip(plans, line, strict=True)
    }
    done = resuming.saved_fits(folder)
    due = [key for key in needed if key not in done]
    # Each model's first fit compiles it, and so says nothing about the time that is left.
    first = min(len(plans), len(due)) * any(plan.model.is_compiled for plan in plans)
    if first and len(due) > 1 and jobs != 1:
        # No two workers should compile the same code: they share the engine's, then the learners.
        label = "Compiling or loading the search" if shown else None
        parallel_map(compile_ahead, SEARCH_FUNCTIONS, jobs=jobs, scheduler=scheduler, label=label)
        learners = [needed[key][0].model.parts[0] for key in due[:first]]
        turns = {key: learners[:n].count(learners[n]) for n, key in enumerate(due[:first])}
        due[:first] = sorted(turns, key=turns.__getitem__)
    stages = [
        ("Compiling or loading the models", first, 0),
        ("Fitting", len(needed), len(needed) - len(due) + first),
    ]
    work = as_finished(estimate, map(needed.__getitem__, due), len(due), jobs, scheduler)
    with resuming.saving(folder) as save, closing(work):
        for label, total, before in stages:
            with showing_progress(label if shown and total else None, total, before) as step:
                for index, done[due[index]] in islice(work, total - before):
                    save(due[index], done[due[index]])
                    step()
        # Workers are kept for the next run only if this one is seen to end.
        next(work, None)
    return [[done[key] for key in line] for line in keys]


def fits_table(people: list[Trials], plans: list[Plan], estimates: Estimates) -> pd.DataFrame:
    rows = []
    derived: dict[str, float] = {}
    for person, line in zip(people, estimates, strict=True):
        for plan, found in zip(plans, line, strict=True):
            count, extra = len(found.fitted), plan.model.derived(found.values)
            derived |= extra
            rows.append(
                {
                    "participant": person.participant,
                    "condition": person.condition,
                    "model": plan.model.name,
                    "log_likelihood": found.log_likelihood,
                    **found.values,
                    **extra,
                    "trials": len(person),
                    "held_out": len(found.held_out),
                    "parameters": count,
                    "aic": 2 * count - 2 * found.log_likelihood,
                    "bic": log(len(person)) * count - 2 * found.log_likelihood,
                    "fitted": " ".join(found.fitted),
                    "at_bound": " ".join(found.at_bound),
                }
            )
    free = [name for plan in plans for name in plan.free]
    fixed = [name for plan in plans for name in plan.values]
    first = ["participant", "condition", "model", "log_likelihood"]
    last = ["trials", "held_out", "parameters", "aic", "bic", "fitted", "at_bound"]
    return pd.DataFrame(rows, columns=list(dict.fromkeys([*first, *free, *derived, *fixed, *last])))


def predictions_table(
    people: list[Trials], plans: list[Plan], estimates: Estimates, options: int
) -> pd.DataFrame:
    held_out = [held_out_rows(person, plans[0].cuts) for person in people]
    names = np.array([plan.model.name for plan in plans], object)
    codes = np.array([person.participant for person in people], object)
    table = {
        "participant": codes.repeat([len(rows) * len(plans) for rows in held_out]),
        "model": np.concatenate([names.repeat(len(rows)) for rows in held_out]),
    }
    steps = people[0].steps
    cells = [
        {name: person.columns[name][rows // steps] for name in ("game", "trial")}
        | ({"step": rows % steps + 1} if steps > 1 else {})
        | {"choice": person.choices[rows], "options": person.on_offer[rows]}
        for person, rows in zip(people, held_out, strict=True)
    ]
    for column in cells[0]:
        table[column] = np.concatenate([np.tile(each[column], len(plans)) for each in cells])
    if (table["options"] == options).all():
        del table["options"]
    scores = np.concatenate([[], *(found.held_out for line in estimates for found in line)])
    return pd.DataFrame(table | {"probability": np.exp(scores), "log_likelihood": scores})
