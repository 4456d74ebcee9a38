"""Reads the columns that `--effect` names."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from emeraldlab.core import formatting as show
from emeraldlab.core.errors import UserError, suggestion
from emeraldlab.core.model import Floats
from emeraldlab.core.trials import Trials
from emeraldlab.data.sources.opening import Data
from emeraldlab.models.splits import level_of

MOST_LEVELS = 36


class Predictor(NamedTuple):
    """A column with one value a person."""

    levels: list[str]
    """In sorted order, the baseline first. A score has none."""

    values: dict[str, Any]
    """By participant: the level, or the standardised score."""

    def weights(self, people: Sequence[Trials], level: str) -> Floats:
        """Each person's share in the effect of a level, or of a score."""
        values = [self.values[person.participant] for person in people]
        return np.array([value == level if self.levels else value for value in values], float)


def cells_of(data: Data, column: str) -> "pd.Series[Any]":
    """On each answered trial, by participant. It comes from the trials or else the participants."""
    trials, people = data.trials[data.trials["choice"].notna()], data.participants
    codes = trials["participant"].astype(str)
    if column in trials:
        values = trials[column]
    elif people is not None and column in people:
        values = codes.map(people.set_index("participant")[column])
    else:
        known = dict.fromkeys([*trials.columns, *(() if people is None else people.columns)])
        raise UserError(
            f"--effect: the data have no column '{column:.80}', only {show.listing(known, 60)}."
            + suggestion(column, known, 0.55)
            + " A questionnaire's scores come with an export URL or a share folder, or can be "
            "added to the file as a column." * (people is None)
        )
    return data.without_codes(values.astype(object).set_axis(codes), column).infer_objects()


def is_within(column: str, cells: "pd.Series[Any]") -> bool:
    """Whether it varies over someone's trials. It must then have two levels."""
    if not (cells.groupby(level=0).nunique() > 1).any():
        return False
    if len(levels := sorted(set(map(level_of, cells.dropna().unique())))) > 2:
        raise UserError(
            f"--effect: {column} varies within people, so it must have two levels. It has "
            f"{len(levels)}: {show.listing(levels)}. --split takes more."
        )
    return True


def predictor_of(column: str, values: "pd.Series[Any]") -> Predictor:
    """From the value of each person who is fitted."""
    values = _readable(column, values)
    levels = list(map(level_of, sorted(values.unique().tolist())))
    if len(levels) < 2:
        raise UserError(f"--effect: everyone has the same {column}, {levels[0]:.80}.")
    if is_numeric_dtype(values) and len(levels) > 2:
        if not (scores := values.astype(float)).abs().max() < 1e100:
            raise UserError(f"--effect: {column} holds a number too large to be a score.")
        return Predictor([], dict((scores - scores.mean()) / scores.std()))
    if len(levels) > MOST_LEVELS or 2 < len(levels) == len(values):
        raise UserError(
            f"--effect: {column} has {len(levels)} levels among {show.count(len(values))}. It "
            f"must be a number, or put people into at most {MOST_LEVELS} groups."
        )
    return Predictor(levels, dict(values.map(level_of)))


def _readable(column: str, values: "pd.Series[Any]") -> "pd.Series[Any]":
    """Refuses what would silently turn a score into groups, or one group into two."""
    if is_numeric_dtype(values):
        return values
    texts = values.map(level_of).str.strip()
    numbers = pd.to_numeric(texts, errors="coerce")
    if numbers.notna().all():
        return numbers
    if numbers.nunique() > 2:
        raise UserError(
            f"--effect: {column} holds numbers, but also '{texts[numbers.isna()].iloc[0]:.80}'. "
            "Leave a missing value empty."
        )
    spellings = texts.drop_duplicates()
    if len(alike := spellings[spellings.str.casefold().duplicated(keep=False)]):
        raise UserError(
            f"--effect: levels of {column} differ only in case ({show.listing(alike)}). "
            "Spell each level one way."
        )
    return texts
