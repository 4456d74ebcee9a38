"""Finds a file's header row, and our names for its columns."""

import csv
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TextIO

from emeraldlab.core.errors import UserError, suggestion

SEPARATORS = ",;\t|"
MAX_ROWS_ABOVE_HEADER = 100
MAX_HEADER_LENGTH = 100_000
MAX_COLUMNS = 2_000
SYNONYMS = {
    "participant": ("subjID", "subject", "subject_id", "participant_id", "subj"),
    "choice": ("deck",),
    "reward": ("outcome",),
    "rt_ms": ("rt",),
}
"""The first that a file has stands in where it lacks our name."""

BY_OPTION = r"(outcome|expected|stake)\d+"


class NoHeader(UserError):
    """The file is no table of trials at all, or not under the names looked for."""


def spelling(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower()).replace("color", "colour")


def is_it(column: str, present: Collection[str]) -> str:
    return suggestion(column, present).replace("Did you mean", "Is it")


@dataclass(frozen=True)
class Names:
    text_columns: Collection[str]
    other_columns: Collection[str] = ()
    theirs: Mapping[str, str | None] = field(default_factory=dict)
    """What the file calls a column, by our name for it. None: the file has no such column."""

    key: str = "participant"
    """The column that tells the header from a title above it."""

    def find_header(self, file: TextIO, name: str) -> tuple[int, str, list[str]]:
        """Its row number, the separator and its cells."""
        seen: list[str] = []
        for row in range(1, MAX_ROWS_ABOVE_HEADER + 2):
            line = file.readline(MAX_HEADER_LENGTH)
            for separator in SEPARATORS:
                cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
                filled = [cell for cell in cells if cell.strip()]
                if self._is_header(filled):
                    return row, separator, cells
                seen = max(seen, filled, key=len)
        if not seen:
            raise NoHeader(f"{name} is empty.")
        wanted = self.theirs.get(self.key) or self.key
        raise NoHeader(
            f"{name} has no header row with the column '{wanted:.60}', or with choice and reward."
            f"{is_it(wanted, seen[:MAX_COLUMNS])} Name your own columns as in "
            "--column participant=subject. They may be separated by commas, semicolons, tabs or "
            f"bars. Its widest row: {', '.join(seen):.600}."
        )

    def _is_header(self, cells: Sequence[str]) -> bool:
        spelt = set(map(spelling, cells))

        def has(ours: str) -> bool:
            names = (ours, self.theirs.get(ours) or ours, *SYNONYMS.get(ours, ()))
            return not spelt.isdisjoint(map(spelling, names))

        return (len(cells) > 2 and has(self.key)) or (has("choice") and has("reward"))

    def of(self, header: Sequence[str], name: str) -> list[str]:
        """A distinct name for each cell of the header."""
        if len(header) > MAX_COLUMNS:
            raise UserError(f"{name} has more columns than the limit of {MAX_COLUMNS:,}.")
        exact = {*self.text_columns, *self.other_columns}
        ours = {spelling(column): column for column in exact}
        renamed = self._renamed(header, name)
        names: list[str] = []
        for number, cell in enumerate(header, 1):
            spelt = spelling(cell)
            column = ours.get(spelt, spelt if re.fullmatch(BY_OPTION, spelt) else cell.strip())
            column = cell if cell in exact else column
            if number in renamed:
                column = renamed[number]
            elif column in self.theirs or column in renamed.values():
                column = f"{column}_{number}"
            if column in names and column in exact:
                first, both = names.index(column) + 1, f"are both '{column}'. Keep one."
                raise UserError(f"{name}: columns {first} and {number} {both}")
            while not column or column in names:
                column = f"{column or 'unnamed'}_{number}"
            names.append(column)
        return names

    def _renamed(self, header: Sequence[str], name: str) -> dict[int, str]:
        """Our name for each column, from 1, that goes by another."""
        given = {ours: theirs for ours, theirs in self.theirs.items() if theirs}
        free = set(map(spelling, header)) - set(map(spelling, given.values()))
        for ours, synonyms in SYNONYMS.items():
            present = [synonym for synonym in synonyms if spelling(synonym) in free]
            if present and ours not in self.theirs and spelling(ours) not in free:
                given[ours] = present[0]
        renamed: dict[int, str] = {}
        for ours, theirs in given.items():
            cells = list(enumerate(header, 1))
            found = [n for n, cell in cells if cell.strip() == theirs]
            found = found or [n for n, cell in cells if spelling(cell) == spelling(theirs)]
            if len(found) > 1:
                raise UserError(f"{name} has {len(found)} columns '{theirs:.60}'. Keep one.")
            if found and (other := renamed.setdefault(found[0], ours)) != ours:
                raise UserError(f"--column: '{theirs:.60}' cannot be both {other} and {ours}.")
        return renamed
