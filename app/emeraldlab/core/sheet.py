"""Reads a small list as people save it from a spreadsheet, and finds each mistake's cell."""

import csv
import io
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import islice, zip_longest
from math import inf
from typing import Any, ClassVar, Self, TypeVar
from zipfile import ZipFile

from pydantic_core import CoreSchema, core_schema

from emeraldlab.core.attachments import FILE_NAME, Content, DataFile, Reader, read_here
from emeraldlab.core.errors import UserError, suggestion

MAX_ROWS = 20_000
MAX_CELLS = 1_000_000
MAX_TITLE_ROWS = 50
MAX_UNPACKED_BYTES = 50_000_000
MISTAKES_TOLD = 20

_YES = ("true", "yes", "y", "1", "1.0", "x", "wahr", "ja", "vrai", "oui", "verdadero", "sí")
_NO = ("false", "no", "n", "0", "0.0", "-", "falsch", "nein", "faux", "non", "falso")
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d{1,3})?", re.IGNORECASE)
_MAYBE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}([.,])\d{3}")

Grid = list[list[str]]
Value = TypeVar("Value")


def column_key(title: str) -> str:
    """`Loss chance.A` and `loss_chance.a` are one column."""
    return re.sub(r"[\s-]+", "_", re.sub(r"\s*\.\s*", ".", title.strip().lower()))


@dataclass
class Sheet:
    """Its rows note their mistakes and carry on, so that `check` can tell them all at once."""

    name: str
    grid: Grid
    header_row: int = 1
    """0 where the header is not written anywhere, so that the rows count from 1."""

    separator: str = ","
    mistakes: set[tuple[int, str, str]] = field(default_factory=set)
    """The row as the spreadsheet counts them, the column's title as written, and the problem."""

    def __post_init__(self) -> None:
        self.header = self.grid[max(self.header_row - 1, 0)]
        self.titles = {column_key(title): title for title in self.header if title}
        """By key, in order."""

    @classmethod
    def read(cls, data: bytes, name: str, known: Collection[str]) -> "Sheet":
        """A CSV or Excel file. Its header is the row with most of the `known` keys."""
        is_excel = data.startswith(b"PK\x03\x04")
        readings = _worksheets(data, name) if is_excel else separations(data, name)
        found = {
            way: max((len({*map(column_key, row)} & {*known}), -n) for n, row in top)
            for way, rows in readings.items()
            if (top := list(enumerate(islice(rows(), MAX_TITLE_ROWS), 1)))
        }
        ways = sorted((way for way in found if found[way][0]), key=lambda way: -found[way][0])
        if not ways:
            raise UserError(f"{name} has no header row. Its columns may be: {', '.join(known)}.")
        if is_excel and len(ways) > 1 and found[ways[0]][0] == found[ways[1]][0]:
            raise UserError(f"{name}: the sheets {ways[0]} and {ways[1]} could both be meant.")
        grid, cells = [], 0
        for row in readings[ways[0]]():
            grid.append(row)
            if len(grid) > MAX_ROWS or (cells := cells + len(row)) > MAX_CELLS:
                raise UserError(f"{name} has over {MAX_ROWS:,} rows or {MAX_CELLS:,} cells.")
        if grid[-1] and not is_excel:
            raise UserError(f"{name}, row {len(grid)}: a quotation mark is never closed.")
        return cls(name, grid, -found[ways[0]][1], "," if is_excel else ways[0])

    @classmethod
    def of_tables(cls, tables: Sequence[Mapping[str, Any]], name: str) -> "Sheet":
        """An array of tables in a study file, as the sheet that says the same."""
        rows = [dict(_flattened(table)) for table in tables]
        titles = list(dict.fromkeys(title for row in rows for title in row))
        return cls(name, [titles, *([row.get(title, "") for title in titles] for row in rows)], 0)

    def rows(self) -> list["Row"]:
        """Those under the header that hold anything, apart from the header again."""
        keys, rows = list(map(column_key, self.header)), []
        for key in self.titles:
            if keys.count(key) > 1:
                self.wrong(key, "two columns have this title. Keep one.")
        for number, cells in enumerate(self.grid[self.header_row or 1 :], self.header_row + 1):
            if any(cells) and list(map(column_key, cells)) != keys:
                pairs = zip_longest(keys, cells, fillvalue="")
                rows.append(row := Row(self, number, {key: cell for key, cell in pairs if cell}))
                if row.cells.pop("", None):
                    advice = "Text that holds the separator needs quotation marks."
                    row.wrong("", f"a cell has no title above it. {advice}")
        if not rows:
            raise UserError(f"{self.name} has no rows under its header.")
        return rows

    def wrong(self, key: str, problem: str, row: int | None = None) -> None:
        """Without a row, the column's title is at fault. With an empty key, the whole row is."""
        self.mistakes.add((row or max(self.header_row, 1), self.titles.get(key, key), problem))

    def allow_only(self, known: Collection[str]) -> None:
        for key in [key for key in self.titles if key not in known]:
            self.wrong(key, f"unknown column.{suggestion(key, known)} Known: {', '.join(known)}.")

    def check(self, *others: "Sheet") -> None:
        """Raises with the mistakes noted so far, in this sheet and the others."""
        lines = [
            f"{sheet.name}, row {row}{f', column {column:.60}' * bool(column)}: {problem}"
            for sheet in (self, *others)
            for row, column, problem in sorted(sheet.mistakes)
        ]
        if len(lines) > MISTAKES_TOLD:
            lines[MISTAKES_TOLD:] = [f"And {len(lines) - MISTAKES_TOLD:,} more."]
        if lines:
            raise UserError("\n".join(lines))


@dataclass
class Row:
    """Each method gives the default for an empty cell, and for a wrong one, which it notes."""

    sheet: Sheet
    number: int
    cells: dict[str, str]
    """The filled ones, by key."""

    def wrong(self, key: str, problem: str) -> None:
        self.sheet.wrong(key, problem, self.number)

    def text(self, key: str, default: str = "") -> str:
        return self.cells.get(key, default)

    def one_of(self, key: str, words: Sequence[str], default: str = "") -> str:
        if (word := self.text(key).lower()) in words:
            return word
        return self._expected(key, f"one of {', '.join(words)}", default, suggestion(word, words))

    def flag(self, key: str, default: bool = False) -> bool:
        word = self.text(key).lower()
        return word in _YES if word in _YES + _NO else self._expected(key, "yes or no", default)

    def amount(
        self, key: str, default: float, low: float = -inf, high: float = inf, whole: bool = False
    ) -> float:
        """With a decimal point or comma. One that cannot pass 1 may be a percentage."""
        text = self.text(key).replace("−", "-")
        digits = text.removesuffix("%").rstrip() if high == 1 else text
        mark = _MAYBE_THOUSANDS.fullmatch(digits)
        if mark and (mark[1] == "," or self.sheet.separator == ";"):
            ways = f"{digits.replace(mark[1], '')} or {digits}0"
            return self._expected(key, f"{ways}, which can be read in only one way", default)
        if _NUMBER.fullmatch(digits):
            value = round(float(digits.replace(",", ".")) / (1 if digits == text else 100), 12)
            if low <= value <= high and (value.is_integer() or not whole):
                return int(value) if value.is_integer() else value
        kind = f"a {'whole ' * whole}number from {low:,.0f} to {high:,.0f}"
        return self._expected(key, kind + ", such as 0.8 or 80%" * (high == 1), default)

    def _expected(self, key: str, kind: str, default: Value, hint: str = "") -> Value:
        if key in self.cells:
            self.wrong(key, f"expected {kind}, not {self.cells[key]!r:.60}.{hint}")
        return default


Readings = dict[str, Callable[[], Iterator[list[str]]]]


def separations(data: bytes, name: str) -> Readings:
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise UserError(f"{name} is not UTF-8 text. Save it as CSV UTF-8, or as .xlsx.") from None

    def rows(separator: str) -> Iterator[list[str]]:
        # An empty last line shows whether a quotation mark has swallowed the later rows.
        lines = io.StringIO(text + "\n\n", newline="")
        try:
            yield from map(_cells, csv.reader(lines, delimiter=separator, skipinitialspace=True))
        except csv.Error:
            raise UserError(f"{name}: a cell never ends, as after a stray quotation mark") from None

    return {separator: partial(rows, separator) for separator in ",;\t|"}


def _worksheets(data: bytes, name: str) -> Readings:
    from openpyxl import load_workbook

    try:
        if sum(part.file_size for part in ZipFile(io.BytesIO(data)).filelist) > MAX_UNPACKED_BYTES:
            raise ValueError(f"it unpacks to over {MAX_UNPACKED_BYTES:,} bytes")
        book = load_workbook(io.BytesIO(data), data_only=True)
    except Exception as error:
        raise UserError(f"{name} cannot be read as an Excel file: {error}.") from None
    return {sheet.title: partial(_worksheet_rows, sheet) for sheet in book}


def _worksheet_rows(sheet: Any) -> Iterator[list[str]]:
    """A value that is merged over several rows holds for each of them."""
    for span in list(sheet.merged_cells.ranges):
        sheet.unmerge_cells(span.coord)
        for row in range(span.min_row, min(span.max_row, MAX_ROWS) + 1):
            sheet.cell(row, span.min_col, sheet.cell(span.min_row, span.min_col).value)
    return map(_cells, sheet.iter_rows(values_only=True))


def _cells(values: Iterable[Any]) -> list[str]:
    cells = ["" if value is None else str(value).strip() for value in values]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _flattened(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in table.items():
        if isinstance(value, Mapping):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield prefix + key, "+".join(_cells(value if isinstance(value, list) else [value]))


class SheetFile(DataFile):
    """It brings along the files that its cells name, so that they are frozen with the study."""

    columns: ClassVar[tuple[str, ...]]
    file_columns: ClassVar[Mapping[str, type[DataFile]]] = {}

    tables: list[dict[str, Any]] | None = None
    named: dict[tuple[str, str], DataFile | str]
    """By column and cell: the file, or why it could not be read."""

    def __repr__(self) -> str:
        return f"{super().__repr__()}{list(self.named.values())}"

    def sheet(self) -> Sheet:
        if self.tables is None:
            return Sheet.read(self.data, self, self.columns)
        return Sheet.of_tables(self.tables, self)

    def file(self, row: Row, column: str) -> Any:
        """The file that a cell names, or None."""
        if isinstance(found := self.named.get((column, row.text(column))), DataFile):
            return found
        return row.wrong(column, found) if found else None

    @classmethod
    def read(cls, name: str, reader: Reader) -> Self:
        return super().read(name, reader)._with_files(reader)

    @classmethod
    def of_tables(cls, tables: list[dict[str, Any]], name: str, reader: Reader = read_here) -> Self:
        file = cls(name)
        file.tables, file.content = tables, Content.of(repr(tables).encode())
        return file._with_files(reader)

    def _with_files(self, reader: Reader) -> Self:
        self.named = {}
        for row in self.sheet().rows():
            for column, kind in self.file_columns.items():
                if (name := row.text(column)) and (column, name) not in self.named:
                    try:
                        self.named[column, name] = kind.read(name, reader)
                    except UserError as error:
                        self.named[column, name] = str(error)
        return self

    @classmethod
    def __get_pydantic_core_schema__(cls, *_: Any) -> CoreSchema:
        def attach(value: Any, as_text: Any, info: Any) -> SheetFile:
            reader = info.context or read_here
            if isinstance(value, list) and all(isinstance(row, dict) for row in value):
                return cls.of_tables(value, info.field_name, reader)
            return value if isinstance(value, cls) else cls.read(as_text(value), reader)

        written = core_schema.plain_serializer_function_ser_schema(lambda f: f.tables or str(f))
        name = FILE_NAME.copy()
        return core_schema.with_info_wrap_validator_function(attach, name, serialization=written)
