"""Reads back the tables that `fit` wrote, for the report and for pilots."""

from collections.abc import Collection
from pathlib import Path

import pandas as pd

from emeraldlab.core.errors import UserError
from emeraldlab.data.reading.cells import as_numbers, as_numbers_or_text, as_text
from emeraldlab.data.reading.headers import Names
from emeraldlab.data.tables import Table, read_table
from emeraldlab.fitting.people import JOIN
from emeraldlab.models.splits import SplitName, names_in

TEXTS = ("participant", "condition", "model", "fitted", "at_bound")
NUMBERS = ("log_likelihood", "trials", "held_out", "parameters", "aic", "bic")
CRITERIA = {"bic": "BIC", "ibic": "iBIC"}


def read_results(
    file: Path,
    option: str,
    needed: Collection[str],
    parameters: Collection[str] = (),
    texts: Collection[str] = TEXTS,
) -> Table:
    """`option` named the file, and the first of `texts` tells its header.

    The header may spell `parameters` as loosely as our own columns.
    """
    advice = f"{option} takes a folder that `fit` wrote."
    if not file.is_file():
        raise UserError(f"There is no {file}. {advice}")
    names = Names(texts, (*NUMBERS, *parameters), key=next(iter(texts)))
    table = read_table(file, str(file), names)
    rows = table.rows
    if missing := [name for name in ("model", *needed) if name not in rows]:
        raise UserError(f"{file} has no column '{missing[0]}'. {advice}")
    for name in rows.columns:
        if name in texts:
            rows[name] = as_text(rows[name])
        else:
            rows[name] = (as_numbers if name in NUMBERS else as_numbers_or_text)(table, name)
    return table


def part_fitted(folder: Path) -> str | None:
    """Likelihoods cannot always tell: `random` has the same in two parts of one length."""
    file = folder / "comparison.csv"
    if not file.is_file():
        return None
    rows = read_results(file, "--fits", (), texts=("model", "part")).rows
    return next(iter(rows["part"]), None) if "part" in rows else None


def criterion_of(fits: pd.DataFrame) -> str:
    """The column that ranks these fits. Only hierarchical ones have an iBIC."""
    return "ibic" if "ibic" in fits and ("group_parameters" in fits or "bic" not in fits) else "bic"


def by_bic(fits: pd.DataFrame) -> list[str]:
    """The models by mean BIC or iBIC, best first. Those that did not converge come last."""
    scores = fits[criterion_of(fits)]
    scores = scores.mask(fits["converged"] == 0) if "converged" in fits else scores
    means = scores.groupby(fits["model"], sort=False).mean()
    return list(means.sort_values(kind="stable").index)


def fitted_names(fits: pd.DataFrame) -> list[str]:
    """The parameters that any of these fits searched, in order of appearance."""
    return list(dict.fromkeys(names_in(" ".join(fits["fitted"].unique()))))


def at_level(name: str, column: str, level: str) -> str:
    """The name of a parameter's value at that level. The parameter may be split already."""
    columns, levels = zip(*factors_of(name), (column, level), strict=True)
    return str(SplitName(SplitName.parse(name).parameter, JOIN.join(columns), JOIN.join(levels)))


def factors_of(name: str) -> list[tuple[str, str]]:
    """Each column and level in a name such as bias[valence+visit=win+1]."""
    _, column, level = SplitName.parse(name)
    columns = column.split(JOIN) if column and level.count(JOIN) >= column.count(JOIN) else [column]
    levels = level.rsplit(JOIN, len(columns) - 1)
    return list(zip(columns, levels, strict=True)) if column else []
