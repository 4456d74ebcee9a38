"""Writes CSV in which no text can become a formula in a spreadsheet."""

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby
from typing import Any, TextIO

import numpy as np
from pydantic_core import to_json

from emeraldlab.core.records import Cell

# A spreadsheet runs a cell that starts with one of these signs. An apostrophe is guarded too, so
# that removing the guard always gives the text back.
_START = r"(?=[\t\r\n]|\s*+[=+\-@'])"
# One that is set to another separator ignores our quotes, and starts a cell after each of these.
_BREAK = r"(?<=[;\t\r\n])"
_INNER_START = r"""(?=[ "']*+[=+\-@])"""
_UNGUARDED = re.compile(rf"^{_START}|{_BREAK}{_INNER_START}")
_GUARD = re.compile(rf"^'{_START}|{_BREAK}'{_INNER_START}")
_NEEDS_QUOTES = re.compile(r'[,;\t"\r\n]')
_PLAIN_WORDS = re.compile(r'(?:"[A-Za-z0-9][A-Za-z0-9_.:-]*+",?)++')


def guard_text(cell: Any) -> Any:
    """Numbers, negative ones too, pass unchanged."""
    return _UNGUARDED.sub("'", cell) if isinstance(cell, str) else cell


def unguard_text(text: str) -> str:
    return _GUARD.sub("", text)


def csv_field(cell: Any) -> str:
    """A guarded cell as CSV, quoted if any usual separator would split it."""
    text = "" if cell is None else str(cell)
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def csv_line(cells: Iterable[Any]) -> str:
    fields = ["" if cell is None else str(cell) for cell in cells]
    if _NEEDS_QUOTES.search("".join(fields)):
        fields = list(map(csv_field, fields))
    return (",".join(fields) or '""') + "\r\n"


def utc_text(seconds: float | None) -> str | None:
    return None if seconds is None else utc_texts([seconds])[0]


def utc_texts(seconds: Sequence[float]) -> list[str]:
    moments = np.rint(np.multiply(seconds, 1e6)).astype("datetime64[us]")
    texts: list[str] = np.datetime_as_string(moments, "ms", "UTC").tolist()
    return texts


def write_csv(file: TextIO, header: Sequence[str], rows: Iterable[Iterable[Cell]]) -> None:
    """Streams rows to a file that was opened with `newline=""`."""
    file.write(csv_line(header))
    file.writelines(csv_line(map(guard_text, row)) for row in rows)


def write_columns(
    file: TextIO,
    header: Sequence[str],
    constants: Mapping[str, Cell],
    columns: Mapping[str, Sequence[Cell]],
) -> None:
    """Appends rows as `write_csv` would, several times as fast. A missing column is left empty."""
    count = len(next(iter(columns.values())))
    texts: list[list[str]] = []
    for varies, names in groupby(header, columns.__contains__):
        if varies:
            texts += (_fields(columns[name]) for name in names)
        else:
            texts.append([",".join(_field(constants.get(name)) for name in names)] * count)
    file.write("\r\n".join(map(",".join, zip(*texts, strict=True))) + "\r\n")


def _fields(cells: Sequence[Cell]) -> list[str]:
    if cells[0] is None and cells.count(None) == len(cells):
        return [""] * len(cells)
    # A JSON array of numbers, or of words that need no quoting, is all but CSV already.
    text = to_json(cells).decode()[1:-1]
    if '"' not in text:
        return text.replace("null", "").split(",")
    if _PLAIN_WORDS.fullmatch(text):
        return text[1:-1].split('","')
    return list(map(_field, cells))


def _field(cell: Cell) -> str:
    return csv_field(guard_text(cell))
