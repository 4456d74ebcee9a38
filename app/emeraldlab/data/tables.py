"""Reads a table however a spreadsheet saved it, keeping the file's own row numbers."""

import csv
import re
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from io import StringIO
from pathlib import Path
from typing import Any, NoReturn, TextIO

import numpy as np
import pandas as pd

from emeraldlab.core.errors import UserError
from emeraldlab.data.reading.headers import MAX_HEADER_LENGTH, Names, is_it, spelling

MISSING = ["", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "None", "#N/A", "<NA>"]
ROWS_SAMPLED = 1_000
ROWS_PER_FILE = 10**10
CELLS_AT_ONCE = 500_000
CHARACTERS_AT_ONCE = 2**20
BEYOND_HEADER = ""
DECIMAL_COMMA = r"-?\d+,\d+"


@dataclass(frozen=True)
class Table:
    rows: pd.DataFrame
    """Indexed by row number: as a spreadsheet counts them, or from 1 for a DataFrame."""

    name: str
    separator: str = ","
    has_decimal_commas: bool = False
    """In any column as it was saved, before some became numbers."""

    files: Sequence[str] = ()
    """Where several were joined, their names. The index then grows by ROWS_PER_FILE with each."""

    headings: Mapping[str, str] = field(default_factory=dict)
    """What the file calls each column."""

    notes: list[str] = field(default_factory=list)
    """What the researcher should know about how it was read."""

    @property
    def is_export(self) -> bool:
        """Whether it was written here, so that nothing in it needs to be guessed."""
        return "study_version" in self.rows

    def column(self, name: str, flag: str) -> str:
        """Our name for a column that the user names, as the file does or as we do."""
        headings = {spelling(theirs): ours for ours, theirs in self.headings.items()}
        known = {spelling(ours): ours for ours in self.rows.columns} | headings
        column = name if name in self.rows else known.get(spelling(name), "")
        if column not in self.rows:
            present = list(self.rows.columns)
            raise UserError(
                f"{flag}: {self.name} has no column '{name:.60}'.{is_it(name, present)} "
                f"Its columns: {', '.join(present):.600}."
            )
        return column

    def place(self, row: Any) -> str:
        file, number = divmod(int(row), ROWS_PER_FILE)
        return f"{self.files[file]}, row {number}" if self.files else f"row {number}"

    def fail(self, row: int | pd.Series, column: str, problem: str) -> NoReturn:
        """At a row, or the first of those that are marked."""
        row = first_row(row) if isinstance(row, pd.Series) else row
        place = self.place(row) if self.files else f"{self.name}, {self.place(row)}"
        raise UserError(f"{place}, column {column}: {problem}")

    def refuse(self, wrong: pd.Series, column: str, expected: str, hint: str = "") -> None:
        """Raises for the first wrong row, if there is one."""
        if not wrong.any():
            return
        row, others = first_row(wrong), int(wrong.sum()) - 1
        cell = self.rows[column][row]
        shown = f"{cell:.15g}" if isinstance(cell, float) else str(cell)
        found = "but the value is missing" if pd.isna(cell) else f"not '{shown:.60}'"
        more = f" The same goes for {others:,} more row{'s' * (others > 1)}." if others else ""
        self.fail(row, column, f"expected {expected}, {found}.{hint}{more}")


def first_row(marked: "pd.Series[bool]") -> int:
    return int(marked.index[int(marked.argmax())])


def read_table(path: Path, name: str, naming: Names) -> Table:
    """A file with a row for each trial or participant. Known text columns stay text."""
    with open_text(path, name) as file:
        return joined(list(read_runs(file, name, naming)), name)


@contextmanager
def open_text(path: Path, name: str) -> Iterator[TextIO]:
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            yield file
    except UnicodeDecodeError:
        raise UserError(f"{name} is not UTF-8 text. Save it again as 'CSV UTF-8'.") from None


def read_runs(file: TextIO, name: str, naming: Names) -> Iterator[Table]:
    """A table for each header in the file: files that were joined need not agree in columns."""
    header_row, separator, header = naming.find_header(file, name)
    # Elsewhere a point may stand between thousands.
    decimal_points = separator == "," and not _quotes_decimal_commas(file)
    text = naming.text_columns
    for cells, body in _by_header(file, separator, header):
        names = naming.of(cells, name)
        lines = _count_lines(body, name, header_row, separator, cells)
        options: dict[str, Any] = {
            "sep": separator,
            "dtype": {column: str for column in names if column in text or not decimal_points},
            "na_values": {c: [""] if c in text else MISSING for c in (*names, BEYOND_HEADER)},
        }
        rows = _read_rows(body, name, header_row, names, lines, **options)
        header_row += len(rows) + 1
        top = () if decimal_points else rows.head(ROWS_SAMPLED).astype(str).items()
        has_commas = any(cell.str.fullmatch(DECIMAL_COMMA, na=False).any() for _, cell in top)
        headings = dict(zip(names, cells, strict=True))
        yield Table(_without_blanks(rows), name, separator, has_commas, headings=headings)


def joined(tables: Sequence[Table], name: str) -> Table:
    if len(tables) == 1:
        return tables[0]
    pieces = [t.rows.set_axis(t.rows.index + n * ROWS_PER_FILE) for n, t in enumerate(tables)]
    return Table(
        pd.concat([piece for piece in pieces if len(piece)] or pieces[:1]),
        name,
        tables[0].separator if len({table.separator for table in tables}) == 1 else ",",
        any(table.has_decimal_commas for table in tables),
        [table.name for table in tables],
        {ours: theirs for table in tables for ours, theirs in table.headings.items()},
        list(dict.fromkeys(note for table in tables for note in table.notes)),
    )


def frame_table(frame: pd.DataFrame, naming: Names) -> Table:
    """A caller's DataFrame, which is left unchanged."""
    name = "The DataFrame"
    if any(frame.index.names) and not set(frame.index.names) & set(frame.columns):
        frame = frame.reset_index()
    header = [str(column) for column in frame.columns]
    names = naming.of(header, name)
    rows = frame.set_axis(names, axis="columns").set_axis(pd.RangeIndex(1, len(frame) + 1))
    return Table(_without_blanks(rows), name, headings=dict(zip(names, header, strict=True)))


def _by_header(file: TextIO, separator: str, header: list[str]) -> Iterator[tuple[Any, TextIO]]:
    """Each header, and the text below it. Only a file with several is held in memory."""
    names = {spelling(cell) for cell in header} - {""}
    words = [cell.strip().lower() for cell in header if cell.strip()]
    mark = next((word for word in words if word in ("participant", "choice")), max(words, key=len))

    def as_header(line: str) -> list[str] | None:
        if mark not in line.lower() or len(line) > MAX_HEADER_LENGTH:
            return None
        cells = next(csv.reader([line.lstrip("\ufeff")], delimiter=separator), [])
        spelt = set(map(spelling, cells)) - {""}
        return cells if len(spelt & names) > max(1, min(len(spelt), len(names)) / 2) else None

    start = file.tell()
    is_single = not any(map(as_header, file))
    file.seek(start)
    lines: list[str] = []
    for line in () if is_single else file:
        if cells := as_header(line):
            yield header, StringIO("".join(lines), newline="")
            header, lines = cells, []
        else:
            lines.append(line)
    yield header, file if is_single else StringIO("".join(lines), newline="")


def _quotes_decimal_commas(file: TextIO) -> bool:
    start = file.tell()
    top = file.read(CHARACTERS_AT_ONCE)
    file.seek(start)
    return re.search(rf'(?:^|,) *"{DECIMAL_COMMA}"', top, re.MULTILINE) is not None


def _count_lines(file: TextIO, name: str, top: int, separator: str, header: list[str]) -> int:
    """At least as many as there are rows. It refuses damage that pandas would pass in silence:
    a NUL, at which it cuts a cell, and a last row that was cut off, which it fills up."""
    start, line, last, returns = file.tell(), top + 1, "", 0
    advice = "Export or copy it again."
    while block := file.read(CHARACTERS_AT_ONCE):
        before, found, _ = block.partition("\0")
        line += before.count("\n")
        returns += block.count("\r") - block.count("\r\n")
        if found:
            problem = "there is a NUL character, so the file is damaged."
            raise UserError(f"{name}, line {line}: {problem} {advice}")
        last = (last + block).rpartition("\n")[2].rpartition("\r")[2][-MAX_HEADER_LENGTH:]
    file.seek(start)
    columns = max(number for number, cell in enumerate(header, 1) if cell.strip())
    # With an odd quotation mark, the row began on an earlier line.
    if last.strip() and last.count('"') % 2 == 0 and last.count(separator) + 1 < columns:
        raise UserError(f"{name}, line {line}: the file ends in the middle of a row. {advice}")
    return line - top + returns


def _read_rows(
    file: TextIO, name: str, header_row: int, names: list[str], lines: int, **options: Any
) -> pd.DataFrame:
    options |= {"names": [*names, BEYOND_HEADER], "chunksize": CELLS_AT_ONCE // (len(names) + 1)}
    options |= {"index_col": False, "keep_default_na": False, "skip_blank_lines": False}
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("error", pd.errors.ParserWarning)
            with pd.read_csv(file, skipinitialspace=True, low_memory=False, **options) as chunks:
                rows = _stacked((_whole(chunk, name, header_row) for chunk in chunks), lines)
    except pd.errors.ParserWarning:
        raise _too_many_cells(name, header_row + 1) from None
    except pd.errors.ParserError as error:
        if found := re.search(r"fields in line (\d+)", str(error)):
            raise _too_many_cells(name, header_row + int(found[1])) from None
        if found := re.search(r"inside string starting at row (\d+)", str(error)):
            row = header_row + int(found[1]) + 1
            raise UserError(f"{name}, row {row}: a quotation mark is never closed.") from None
        raise UserError(f"{name} cannot be read as a table: {error}") from None
    rows.index += header_row + 1
    return rows.reindex(columns=names) if rows.empty else rows


def _whole(chunk: pd.DataFrame, name: str, header_row: int) -> pd.DataFrame:
    if (overlong := chunk.pop(BEYOND_HEADER).notna()).any():
        raise _too_many_cells(name, header_row + 1 + first_row(overlong))
    return chunk


def _stacked(chunks: Iterable[pd.DataFrame], most_rows: int) -> pd.DataFrame:
    """Fills each column in place, since joining the chunks would hold every cell twice."""
    columns: dict[Any, Any] = {}
    mixed, done = set(), 0
    for chunk in chunks:
        for name, cells in chunk.items():
            values = np.asarray(cells)
            if name not in columns:
                columns[name] = np.empty(most_rows, values.dtype)
            if values.dtype != (kind := columns[name].dtype):
                both_numbers = {values.dtype.kind, kind.kind} <= set("if")
                columns[name] = columns[name].astype(float if both_numbers else object, copy=False)
            if not isinstance(cells.dtype, pd.StringDtype):
                mixed.add(name)
            columns[name][done : done + len(values)] = values
        done += len(chunk)
    kinds = {name: values.dtype if name in mixed else str for name, values in columns.items()}
    filled = {c: pd.Series(columns[c][:done], dtype=kinds[c], copy=False) for c in columns}
    return pd.DataFrame(filled, copy=False)


def _too_many_cells(name: str, row: int) -> UserError:
    return UserError(
        f"{name}, row {row}: there are more cells than the header has columns. "
        "A value that holds the separator, such as a decimal comma, needs quotation marks."
    )


def _without_blanks(rows: pd.DataFrame) -> pd.DataFrame:
    """Drops blank rows, and blank columns without a name."""
    for column in rows.filter(regex=r"^unnamed_\d+$").columns:
        if rows[column].isna().all():
            del rows[column]
    if not len(rows.columns):
        return rows
    first = rows.iloc[:, 0]
    spaces = [cell for cell in first.dropna().unique() if not str(cell).strip()]
    suspects = rows[first.isna() | first.isin(spaces)]
    blank = [not "".join(map(str, row)).strip() for row in suspects.to_numpy(object, na_value="")]
    return rows.drop(index=suspects.index[blank]) if any(blank) else rows
