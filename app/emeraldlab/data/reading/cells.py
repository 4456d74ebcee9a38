"""Turns a table's cells into text or numbers. Each distinct cell is converted once."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_bool_dtype, is_numeric_dtype

from emeraldlab.core.errors import UserError
from emeraldlab.core.spreadsheets import unguard_text
from emeraldlab.data.tables import MISSING, Table

TRUTH = {"true": "1", "false": "0"}
SPACED_THOUSANDS = "(?<=\\d)[ \u00a0\u202f'’](?=\\d{3}(?!\\d))"

UNCLEAR_MARK = (
    " In this column its mark could be for decimals or for thousands. Save the file with one"
    " decimal mark and no thousands separator."
)


def as_text(cells: pd.Series, *, lower: bool = False) -> pd.Series:
    """Trimmed text, with empty cells missing."""
    if isinstance(cells.dtype, pd.StringDtype) and not lower and _is_tidy(cells):
        return cells
    codes, distinct = _distinct_text(cells)
    text = distinct.map(unguard_text, na_action="ignore").astype(distinct.dtype)
    return _spread((text.str.lower() if lower else text).where(text != ""), codes, cells)


def as_numbers(table: Table, column: str, hint: str = "") -> pd.Series:
    """Finite numbers, with empty cells missing. Raises for any other cell."""
    cells = table.rows[column]
    if is_numeric_dtype(cells) and not is_bool_dtype(cells):
        numbers = cells if isinstance(cells.dtype, np.dtype) else cells.astype(float)
    else:
        codes, distinct = _distinct_text(cells)
        text = distinct.where(~distinct.isin(MISSING)).str.replace("−", "-")
        parsed = pd.to_numeric(_with_decimal_points(table, column, text, codes), errors="coerce")
        table.refuse(_rows_of(text.notna() & parsed.isna(), codes, cells), column, "a number", hint)
        numbers = _spread(parsed, codes, cells)
    if (abs(values := numbers.to_numpy()) == np.inf).any():
        table.refuse(numbers.abs() == np.inf, column, "a finite number")
    # A column has the same type whether or not blank rows made pandas read it as floats.
    if values.dtype.kind == "f" and ((values == np.rint(values)) & (abs(values) < 2**53)).all():
        return numbers.astype("int64")
    return numbers


def as_amounts(table: Table, column: str, hint: str = "") -> pd.Series:
    """As `as_numbers`, with true and false for 1 and 0."""
    cells = table.rows[column]
    if is_bool_dtype(cells) or not is_numeric_dtype(cells):
        cells = map_text(cells, lambda text: TRUTH.get(text.lower(), text))
    return as_numbers(replace(table, rows=cells.to_frame(column)), column, hint)


def map_text(cells: pd.Series, change: Callable[[str], Any]) -> pd.Series:
    """What a function makes of each cell's text. Empty cells stay missing."""
    codes, distinct = _distinct_text(cells)
    return _spread(distinct.where(distinct != "").map(change, na_action="ignore"), codes, cells)


def as_numbers_or_text(table: Table, column: str) -> pd.Series:
    """For a column that no analysis depends on: numbers if every cell is one."""
    cells = table.rows[column]
    if is_bool_dtype(cells):
        return cells
    with suppress(UserError):
        # One cell spares a column of a million timestamps the full attempt.
        as_numbers(Table(table.rows[[column]].dropna().head(1), table.name, ";"), column)
        return as_numbers(table, column)
    return as_text(cells)


def _is_tidy(cells: pd.Series) -> bool:
    words = (word for word in set(np.asarray(cells)) if isinstance(word, str))
    return all(word and "'" not in word and word == word.strip() for word in words)


def _distinct_text(cells: pd.Series) -> tuple[Any, pd.Series]:
    codes, distinct = pd.factorize(cells)
    words = [
        str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell).strip()
        for cell in distinct.tolist()
    ]
    return codes, pd.Series(words, dtype=str)


def _spread(distinct: pd.Series, codes: Any, cells: pd.Series) -> pd.Series:
    return pd.Series(distinct.array.take(codes, allow_fill=True), index=cells.index)


def _rows_of(marked: pd.Series, codes: Any, cells: pd.Series) -> pd.Series:
    return pd.Series(np.isin(codes, np.flatnonzero(marked)), index=cells.index)


def _with_decimal_points(table: Table, column: str, text: pd.Series, codes: Any) -> pd.Series:
    """Either mark may be for decimals or thousands: whichever fits the whole column."""
    text = text.str.replace(SPACED_THOUSANDS, "", regex=True)
    with_points = text.str.fullmatch(_number_pattern(decimal=".", thousands=","), na=False)
    with_commas = text.str.fullmatch(_number_pattern(decimal=",", thousands="."), na=False)
    numbers = with_points | with_commas
    points_fit, commas_fit = bool(with_points[numbers].all()), bool(with_commas[numbers].all())
    marked = numbers & text.str.contains("[.,]", na=False)
    has_commas = text[numbers].str.contains(",").any()
    if points_fit and commas_fit and marked.any():
        # Every mark stands before three digits, as in 1,200 or 1.200.
        if table.separator == ";" and has_commas:
            points_fit = False
        elif not (has_commas or table.has_decimal_commas):
            commas_fit = False
    unclear = _rows_of(marked & (points_fit == commas_fit), codes, table.rows[column])
    table.refuse(unclear, column, "a number", UNCLEAR_MARK)
    plain = text.str.replace(",", "") if points_fit else text.str.replace(".", "")
    return plain.str.replace(",", ".").where(numbers)


def _number_pattern(decimal: str, thousands: str) -> str:
    whole = rf"(?:[1-9]\d{{0,2}}(?:[{thousands}]\d{{3}})+|\d*)"
    return rf"[+-]?{whole}(?:[{decimal}]\d*)?(?:[eE][+-]?\d+)?"
