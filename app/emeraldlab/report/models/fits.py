"""Reads what `fit` wrote, and makes sure that it was fitted to these very trials."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import product
from math import inf
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from emeraldlab.core.errors import UserError
from emeraldlab.core.formatting import listing
from emeraldlab.core.task import Task
from emeraldlab.core.trials import Trials
from emeraldlab.data.reading.cells import as_numbers
from emeraldlab.data.tables import Table
from emeraldlab.fitting import results
from emeraldlab.fitting.comparison import pseudo_r2
from emeraldlab.fitting.hierarchy.cautions import Caution
from emeraldlab.fitting.hierarchy.tables import EFFECT_COLUMNS, GROUP_COLUMNS
from emeraldlab.fitting.people import people_in
from emeraldlab.fitting.results import by_bic, criterion_of, fitted_names, read_results
from emeraldlab.fitting.visits import VISIT
from emeraldlab.models.bound import BoundModel
from emeraldlab.models.engine.scoring import LOG_FLOOR
from emeraldlab.models.parameters import meant_for, parameter_values
from emeraldlab.models.registry import load_model_file, model_types
from emeraldlab.models.splits import SplitName, columns_of, names_in
from emeraldlab.report.datasets import Dataset, Group

# Loose enough for a file whose digits a spreadsheet has cut; one other choice moves it further.
LIKELIHOOD_TOLERANCE = 0.01
GROUP_NUMBERS = ("ibic", "log_evidence", "group_parameters", "converged")
GROUP_TEXTS = ("model", "parameter", "scale", "column", "level", "baseline", "kind", "text")
GROUP_FILES = {
    "group.csv": GROUP_COLUMNS,
    "group_effects.csv": EFFECT_COLUMNS,
    "cautions.csv": Caution._fields,
}


@dataclass(frozen=True)
class GroupTables:
    """What only a hierarchical fit writes."""

    estimates: pd.DataFrame
    effects: pd.DataFrame
    cautions: pd.DataFrame


@dataclass(frozen=True)
class Fits:
    """The fits of those people in one dataset who are analysed."""

    dataset: Dataset
    table: pd.DataFrame
    predictions: pd.DataFrame
    models: dict[str, BoundModel]
    """Those whose code is at hand, best first."""

    group: GroupTables | None
    """Of a hierarchical fit."""

    people: dict[str, Trials] = field(default_factory=dict)
    unused: Sequence[str] = ()
    """Who was fitted, but is left out of the report."""

    def model_of(self, row: Mapping[Any, Any]) -> BoundModel:
        """That of a row of `table`, with the defaults of the person's own games."""
        person = self.people[row["participant"]]
        return self.models[row["model"]].suited(person.designs, person.scale)

    def of(self, group: Group) -> pd.DataFrame:
        return self.table[self.table["participant"].isin(group.members)]

    @property
    def sound(self) -> list[str]:
        """The models that can be ranked, best first."""
        failed = self.table.loc[self.table["converged"] == 0, "model"] if self.group else ()
        return [name for name in by_bic(self.table) if name not in set(failed)]

    def estimates(self, model: str) -> pd.DataFrame:
        """Its rows, by participant."""
        return self.table[self.table["model"] == model].set_index("participant")

    def held_out(self) -> pd.DataFrame:
        """Both forms of pseudo-R², for each participant and model."""
        return pseudo_r2(self.predictions, self.dataset.data.task.options)

    def logarithmic(self, model: str) -> set[str]:
        parameters = self.models[model].parameters if model in self.models else ()
        return {parameter.name for parameter in parameters if parameter.logarithmic}

    def settings(self, model: str) -> dict[str, Any]:
        """The arguments that make `fit` take this model as it was fitted."""
        rows = self.estimates(model)
        free = list(map(SplitName.parse, fitted_names(rows)))
        others = {p.name for p in self.models[model].parameters} - {n.parameter for n in free}
        fixed = rows.filter(sorted(others)).dropna(axis=1)
        found: dict[str, Any] = {"params": fixed.loc[:, fixed.nunique() == 1].iloc[0].to_dict()}
        found["split"] = {name.parameter: name.column for name in free if name.column}
        if self.group:
            estimates = self.group.estimates[self.group.estimates["model"] == model]
            found |= {"bounds": {}, "priors": {}}
            for row in estimates.to_dict("records"):
                name = SplitName.parse(row["parameter"]).parameter
                found["bounds"][name] = row["range_low"], row["range_high"]
                found["priors"][f"{name}.mu"] = row["mu_prior_mean"], row["mu_prior_sd"]
                found["priors"][f"{name}.sigma"] = row["sigma_prior_sd"]
        return found


def attach(
    folders: Sequence[Path], datasets: Sequence[Dataset], model_files: Sequence[Path] = ()
) -> list[Fits]:
    """Each folder goes with the dataset that it belongs to, in whichever order they are given."""
    for file in model_files:
        load_model_file(file)
    found: list[Fits] = []
    for folder in folders:
        names = read_results(folder / "fits.csv", "--fits", ()).rows["model"].dropna().unique()
        part, problems = results.part_fitted(folder), []
        for dataset in [each for each in datasets if each.data.part == part] or datasets:
            known = _known_models(list(names), dataset.data.task, model_files)
            table = _read_fits(folder / "fits.csv", known.values())
            predictions = _read_predictions(folder / "predictions.csv", table)
            group = _read_group(folder, set(names)) if criterion_of(table) == "ibic" else None
            try:
                if any(fits.dataset is dataset for fits in found):
                    raise UserError("another --fits already goes with these trials.")
                found.append(_checked(Fits(dataset, table, predictions, known, group)))
                break
            except UserError as problem:
                place = dataset.name + f", part {dataset.data.part}" * bool(dataset.data.part)
                problems.append(f"{place}: {problem}")
        else:
            wanted = "FIRST SECOND --retest" if VISIT in datasets[0].within else "DATA"
            raise UserError(
                f"The fits in {folder} do not belong to the data. {' '.join(problems)} "
                f"Run `emeraldlab fit {wanted} --out DIR` again."
            )
    return found


def _known_models(names: Sequence[str], task: Task, files: Sequence[Path]) -> dict[str, BoundModel]:
    """Those whose code is at hand. One that `fit` was given as a file may not be."""
    found = []
    # A name in a table must not load a file.
    for name in (name for name in names if ".py" not in name):
        with suppress(UserError):
            found += model_types([name], task, files)
    return {model.name: model for model in found}


def values_of(model: BoundModel, row: Mapping[Any, Any]) -> dict[str, float]:
    """The parameters in a row of `fits.csv`."""
    given = {name: value for name, value in meant_for(model, row).items() if pd.notna(value)}
    return parameter_values(model, given, likelihood=True)


def _read_fits(file: Path, known: Collection[BoundModel]) -> pd.DataFrame:
    names = {parameter.name for model in known for parameter in model.parameters}
    names |= {name for model in known for name in model.derived(values_of(model, {}))}
    table = read_results(file, "--fits", (*results.NUMBERS, "fitted", "at_bound"), names)
    rows = table.rows
    rows.fillna({"fitted": "", "at_bound": ""}, inplace=True)
    is_group, fitted = criterion_of(rows) == "ibic", rows["fitted"].map(names_in)
    for name in ("log_likelihood", "trials", "held_out", *(GROUP_NUMBERS if is_group else ["bic"])):
        _require(table, name)
    # A fitted value that is missing would be replaced by its default.
    for name, end in product(fitted_names(rows), ("", "_low", "_high") if is_group else ("",)):
        _require(table, name + end, pd.Series([name in each for each in fitted], rows.index))
    return rows


def _read_predictions(file: Path, fits: pd.DataFrame) -> pd.DataFrame:
    """Those of the fits that are left, since a researcher may have dropped people or models."""
    table = read_results(file, "--fits", ("log_likelihood",))
    for name in table.rows.columns.intersection(["log_likelihood", "options"]):
        _require(table, name)
    keys = ["participant", "model"]
    rows = table.rows.merge(fits[keys].drop_duplicates(), on=keys)
    counts = rows.value_counts(keys).to_dict()
    for person, model, due in fits[[*keys, "held_out"]].itertuples(index=False):
        if (found := counts.get((person, model), 0)) != due:
            raise UserError(
                f"{file} has {found} held-out choices of {person} under {model}, "
                f"but fits.csv says {due}. Run `fit` again."
            )
    return rows


def _read_group(folder: Path, models: Collection[str]) -> GroupTables:
    """The rows of these models, since a researcher may have dropped others from `fits.csv`."""
    found = []
    for file, columns in GROUP_FILES.items():
        texts = [name for name in columns if name in GROUP_TEXTS]
        # Earlier releases wrote no tail ESS.
        needed = [name for name in columns if name != "ess_tail"]
        table = read_results(folder / file, "--fits", needed, {*columns} - {*texts}, texts)
        numeric = table.rows.columns.intersection(list(columns)).difference(texts)
        numbers = {name: as_numbers(table, name).astype(float) for name in numeric}
        rows = table.rows.assign(**numbers).fillna(dict.fromkeys(texts, ""))
        found.append(rows[rows["model"].isin(["", *models]) | (rows.get("kind") == "impossible")])
    return GroupTables(*found)


def _require(table: Table, name: str, where: Any = True) -> None:
    """Makes a column numbers. It must have one in every row, or in the rows `where` it is true."""
    if name not in table.rows:
        raise UserError(f"{table.name} has no column '{name}', which `fit` wrote.")
    table.rows[name] = as_numbers(table, name)
    for column in ("participant", "model", name):
        table.refuse(table.rows[column].isna() & where, column, "a value")


def _checked(read: Fits) -> Fits:
    """What was `read`, for the people who are analysed, if it was fitted to their trials."""
    dataset, table = read.dataset, read.table
    fitted = set(table["participant"])
    if strangers := sorted(fitted - set(dataset.people.index)):
        raise UserError(f"the trials hold no participant {listing(strangers, 3)}.")
    split = columns_of(fitted_names(table))
    people = {p.participant: p for p in people_in(dataset.data, split) if p.participant in fitted}
    if not people:
        raise UserError("none of the people analysed was fitted.")
    table = table[table["participant"].isin(list(people))]
    if (pd.crosstab(table["participant"], table["model"]) != 1).any(axis=None):
        raise UserError("expected one fit of each model for each participant.")
    for code, choices in zip(table["participant"], table["trials"], strict=True):
        if choices != len(people[code]):
            raise UserError(f"{code} made {len(people[code])} choices, but {choices} were fitted.")

    models = {name: read.models[name] for name in by_bic(table) if name in read.models}
    held_out = read.predictions[read.predictions["participant"].isin(list(people))]
    fits = Fits(dataset, table, held_out, models, read.group, people, sorted(fitted - set(people)))
    floor = LOG_FLOOR if read.group is None else -inf
    for row in table[table["model"].isin(list(models)[:1])].to_dict("records"):
        suited, person = fits.model_of(row), people[row["participant"]]
        found = np.maximum(suited.replay(person, values_of(suited, row)).scores(), floor).sum()
        # A probability too small for a float leaves nothing to compare.
        if found != -inf and not abs(found - row["log_likelihood"]) <= LIKELIHOOD_TOLERANCE:
            raise UserError(
                f"at its fitted parameters {suited.name} gives {row['participant']}'s trials a "
                f"log-likelihood of {found:.2f}, but the fits say {row['log_likelihood']:.2f}."
            )
    return fits
