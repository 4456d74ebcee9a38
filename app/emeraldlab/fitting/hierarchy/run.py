"""A hierarchical fit of several models: sample, integrate, and tabulate."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from emeraldlab.agents.parallel import as_finished, parallel_map
from emeraldlab.core.errors import UserError
from emeraldlab.core.progress import showing_progress
from emeraldlab.data.result_tables import write_table
from emeraldlab.fitting import resuming
from emeraldlab.fitting.hierarchy import cautions, tables
from emeraldlab.fitting.hierarchy.draws import Draws, draws_of, write_draws
from emeraldlab.fitting.hierarchy.evidence import log_evidence
from emeraldlab.fitting.hierarchy.model import Hierarchy
from emeraldlab.fitting.hierarchy.sampler.chains import CHAINS, Chains, advance
from emeraldlab.fitting.hierarchy.sampler.diagnostics import modes
from emeraldlab.fitting.resuming import Workplace

TABLES = ("group", "group_effects", "cautions")


class Unfittable(UserError):
    """Every model gave some choice no chance."""


class GroupFit(NamedTuple):
    """What a hierarchical fit gives beside its rows for people."""

    group: pd.DataFrame
    group_effects: pd.DataFrame
    cautions: pd.DataFrame
    draws: dict[str, Draws]


def fit_group(hierarchies: Sequence[Hierarchy], where: Workplace) -> tuple[pd.DataFrame, GroupFit]:
    """The table of fits, and the group's."""
    _, jobs, scheduler, shown = where
    people, free = hierarchies[0].people, [each for each in hierarchies if each.parameters]
    everyone, notes = np.arange(len(people)), list(cautions.about_people(people))
    label = "Compiling or loading the models" if shown and free else None
    targets = [each.target for each in free]
    started = parallel_map(Chains.started, targets, jobs=jobs, scheduler=scheduler, label=label)
    runs, rows = dict(zip(free, started, strict=True)), {}
    for each in hierarchies:
        nothing = np.empty((1, len(people), 0))
        scores = np.zeros(1) if each in runs else each.likelihoods(nothing[0], everyone)
        failed = runs[each].impossible if each in runs else np.flatnonzero(scores == -np.inf)
        if len(failed):
            notes.append(cautions.impossible(each, failed))
            runs.pop(each, None)
        elif each not in runs:
            exact = np.column_stack([scores, np.zeros(len(people))])
            rows[each] = tables.person_rows(each, nothing, exact, converged=True)
    if not runs and not rows:
        raise Unfittable(f"No model could be fitted. {notes[-1].model}: {notes[-1].text}")

    _sample(runs, where)
    # The mean of two modes might suit nobody.
    integrals = [(run.target, run.bumps, modes(run.pooled[0])[0].mean(0)) for run in runs.values()]
    evidence = parallel_map(log_evidence, integrals, jobs=jobs, scheduler=scheduler)
    draws = {each.name: draws_of(each, run) for each, run in runs.items()}
    for (each, run), found in zip(runs.items(), evidence, strict=True):
        values = draws[each.name].posterior["person"].reshape(run.pooled[1].shape)
        rows[each] = tables.person_rows(each, values, found, run.diagnostics.converged)
        notes += cautions.about_chains(each, run, found[:, 1])

    by_person = zip(*(rows[each] for each in hierarchies if each in rows), strict=True)
    fits = pd.DataFrame([row for person in by_person for row in person])
    last = list(fits.loc[:, "trials":"converged"])
    group = [row for pair in runs.items() for row in tables.group_rows(*pair)]
    effects = [row for pair in runs.items() for row in tables.effect_rows(*pair)]
    return fits[[*(name for name in fits if name not in last), *last]], GroupFit(
        pd.DataFrame(group, columns=tables.GROUP_COLUMNS),
        pd.DataFrame(effects, columns=tables.EFFECT_COLUMNS),
        pd.DataFrame(notes, columns=cautions.Caution._fields),
        draws,
    )


def write_group(folder: Path, found: GroupFit | None) -> None:
    """After separate fits, it removes what an earlier hierarchical one left in the folder."""
    if found is None and not (folder / "cautions.csv").is_file():
        return
    for name in TABLES:
        if found:
            write_table(folder / f"{name}.csv", getattr(found, name))
        else:
            (folder / f"{name}.csv").unlink(missing_ok=True)
    write_draws(folder, found.draws if found else {})


def _sample(runs: dict[Hierarchy, Chains], where: Workplace) -> None:
    """Takes each model's chains to their end, a round of all models at a time."""
    folder, jobs, scheduler, shown = where
    files = resuming.chain_files(folder, list(runs))
    for each, file in files.items():
        runs[each] = resuming.saved_chains(file, each.target) or runs[each]

    def counts() -> tuple[int, int]:
        done = CHAINS * sum(run.length for run in runs.values())
        return done + CHAINS * sum(run.remaining for run in runs.values()), done

    with showing_progress("Sampling" if shown and runs else None, *counts()) as progress:
        while due := [each for each, run in runs.items() if run.remaining]:
            rounds = [work for each in due for work in runs[each].next_rounds()]
            results: dict[int, Any] = {}
            with closing(as_finished(advance, rounds, len(rounds), jobs, scheduler)) as finished:
                for index, results[index] in finished:
                    work, each = rounds[index], due[index // CHAINS]
                    siblings = range(index - index % CHAINS, index - index % CHAINS + CHAINS)
                    if all(chain in results for chain in siblings):
                        runs[each] = runs[each].after(work, [*map(results.pop, siblings)])
                        resuming.save_chains(files.get(each), runs[each])
                    steps, name = work.draws * work.thinning, due[0].name
                    progress.total = max(counts()[0], progress.done + steps)
                    progress(steps, f"Sampling {name if len(due) == 1 else f'{len(due)} models'}")
