"""A model's beliefs and choice probabilities on every trial."""

import warnings
from collections.abc import Mapping
from math import isnan, nan
from pathlib import Path
from typing import Any, Unpack

import numpy as np
import pandas as pd

from emeraldlab.agents.language_models.scoring import with_scores
from emeraldlab.agents.model_lookup import StudyReference, one_model
from emeraldlab.agents.parallel import parallel_map
from emeraldlab.core.errors import UserError
from emeraldlab.core.task import Task
from emeraldlab.core.trials import Trials
from emeraldlab.data.reading.cells import as_numbers, as_text
from emeraldlab.data.reading.headers import Names
from emeraldlab.data.sources.opening import Data, DataSource, Reading, as_data
from emeraldlab.data.tables import frame_table, read_table
from emeraldlab.fitting import cautions
from emeraldlab.fitting.maximum_likelihood.estimation import check_times
from emeraldlab.fitting.people import people_in
from emeraldlab.models.bound import BoundModel, Values
from emeraldlab.models.parameters import check_names, meant_for, parameter_values
from emeraldlab.models.registry import ModelReference
from emeraldlab.models.splits import SplitName, check_levels, levels_of, with_splits

# Below this, starting workers takes longer than the work of a model in plain Python.
TRIALS_WORTH_WORKERS = 30_000


def predict(
    data: DataSource | Data,
    model: ModelReference | None = None,
    params: Values | None = None,
    *,
    fits: str | Path | pd.DataFrame | None = None,
    split: Mapping[str, str] | None = None,
    jobs: int | None = None,
    progress: bool = False,
    endpoint: str | None = None,
    journal: str | Path | None = None,
    **reading: Unpack[Reading],
) -> pd.DataFrame:
    """A row per scored trial. Its `attrs["notes"]` say if the data do not suit the model.

    Args:
        data: A trials file, a folder, an export URL or a DataFrame.
        model: A name, a Python file or a class. It may be left out if `fits` holds just one.
        params: Everyone's values by name, such as `learning_rate` or `learning_rate[phase=test]`.
            They go before those of `fits`, and the rest take their defaults.
        fits: A fits.csv, its folder, or any table with `participant` and a column per parameter.
        split: The column by parameter, as for `fit`. The names of levels imply it.
        jobs: The number of processes. By default, one unless the work is large.
        progress: Whether to show how far it has come.
        endpoint: A language model's server.
        journal: A file that keeps a language model's calls.
        **reading: Whom and what to take from `data`: `token`, `include`, `pool_versions`, `study`
            (which also brings your own task and models), and the keywords of `load`.
    """
    opened, study = as_data(data, **reading), reading.get("study")
    if opened is not data and opened.left_out:
        named = ", ".join(f"{person} ({why})" for person, why in opened.left_out.items())
        warnings.warn(f"Left out {named}.", stacklevel=2)
    if fits is not None:
        chosen, stored = _stored_values(fits, model, opened.task, study)
    elif model is None:
        raise UserError("Name a model, or give the fits of one.")
    else:
        chosen, stored = one_model(model, opened.task, study), {}
    names = [*(params or {}), *{name for values in stored.values() for name in values}]
    columns = with_splits(split, names)
    check_names([chosen], [*names, *columns])
    people = [person for person in people_in(opened, columns.values()) if person.games]
    check_times([chosen], people)
    check_levels(params or {}, levels_of(people, columns.values()))
    unfitted = [p.participant for p in people if fits is not None and p.participant not in stored]
    people = [person for person in people if person.participant not in unfitted]
    if not people:
        raise UserError(
            "The fits hold nobody of these trials." if unfitted else "Nobody made a choice."
        )
    people = with_scores([chosen], people, opened, endpoint, journal, progress)
    given = [_over(stored.get(person.participant, {}), params or {}) for person in people]
    notes = cautions.on_scale([chosen], given[0], people)
    notes += [f"Left out, since the fits lack them: {', '.join(unfitted)}."] * bool(unfitted)
    if jobs is None and (chosen.is_compiled or len(opened.trials) < TRIALS_WORTH_WORKERS):
        jobs = 1
    options = max(person.options for person in people)
    work = [(chosen, values, options, person) for values, person in zip(given, people, strict=True)]
    parts = parallel_map(_columns, work, jobs=jobs, label="Predicting" if progress else None)
    table = pd.DataFrame({name: np.concatenate([p[name] for p in parts]) for name in parts[0]})
    guessed = sum(map(cautions.guessing, people))
    if table["log_likelihood"].sum() < guessed * (1 + 1e-9) and not chosen.uses_times:
        notes.append(
            f"At these parameters {chosen.name} does worse than guessing, whose log-likelihood is "
            f"{guessed:.4f}."
        )
    table.attrs["notes"] = notes
    return table


def _over(stored: Values, params: Values) -> dict[str, float]:
    kept = {k: v for k, v in stored.items() if SplitName.parse(k).parameter not in params}
    return {**kept, **params}


def _columns(work: tuple[BoundModel, Values, int, Trials]) -> dict[str, Any]:
    """A trial of several steps has its first step's beliefs, and its last one's error."""
    model, given, options, person = work
    model, steps = model.suited(person.designs, person.scale), person.steps
    found = model.predict(person, parameter_values(model, given, likelihood=True))
    kept = person.scored.reshape(-1, steps).any(axis=1)
    columns: dict[str, Any] = {"participant": np.full(kept.sum(), person.participant, object)}
    columns |= {name: person.columns[name][kept] for name in ("game", "trial", "choice")}
    for prefix, table in zip(("mean", "variance", "p"), found, strict=False):
        lines = [*table[::steps][kept].T, *[np.full(kept.sum(), nan)] * (options - person.options)]
        columns |= {f"{prefix}{number}": line for number, line in enumerate(lines, 1)}
    return columns | {
        "log_likelihood": found.log_likelihood.reshape(-1, steps).sum(axis=1)[kept],
        "prediction_error": found.prediction_error[steps - 1 :: steps][kept],
    }


def _stored_values(
    fits: str | Path | pd.DataFrame,
    model: ModelReference | None,
    task: Task,
    study: StudyReference | None,
) -> tuple[BoundModel, dict[str, dict[str, float]]]:
    """The model, which the table may name, and its values by participant. Empty cells are unset."""
    chosen = None if model is None else one_model(model, task, study)
    naming = Names(("participant", "model"), [p.name for p in chosen.unsplit] if chosen else ())
    if isinstance(fits, pd.DataFrame):
        table, place = frame_table(fits, naming), "fits"
    else:
        file = Path(fits, "fits.csv") if Path(fits).is_dir() else Path(fits)
        table = read_table(file, place := str(file), naming)
    if "participant" not in table.rows:
        raise UserError(f"{place} has no column 'participant'.")
    names = as_text(table.rows.reindex(columns=["model"])["model"])
    listed = list(names.dropna().unique())
    if (chosen and listed and chosen.name not in listed) or (not chosen and len(listed) != 1):
        raise UserError(
            f"{place} holds fits of {', '.join(listed) or 'no named model'}. Give --model."
        )
    chosen = chosen or one_model(listed[0], task, study)
    columns = meant_for(chosen, dict.fromkeys(table.rows.columns))
    if not columns and any(parameter.bounds for parameter in chosen.unsplit):
        raise UserError(f"{place} has no column for any parameter of {chosen.name}.")
    codes = as_text(table.rows["participant"])[(names == chosen.name) | (not listed)]
    table.refuse(
        codes.duplicated().reindex(names.index, fill_value=False), "participant", "each one once"
    )
    values = pd.DataFrame({name: as_numbers(table, name) for name in columns}, names.index)
    rows = zip(codes, values.loc[codes.index].to_numpy(float, na_value=nan).tolist(), strict=True)
    return chosen, {
        code: {name: x for name, x in zip(columns, row, strict=True) if not isnan(x)}
        for code, row in rows
    }
