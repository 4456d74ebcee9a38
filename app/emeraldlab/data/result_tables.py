"""Writes result tables as CSV, in the manner of the exports."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from tempfile import TemporaryFile

import pandas as pd

from emeraldlab.core.errors import UserError
from emeraldlab.core.files import whole_file
from emeraldlab.core.spreadsheets import csv_line, guard_text
from emeraldlab.data.bundle import find_table

ROWS_AT_ONCE = 20_000
ROOM_FOR_RESULTS = 500_000
RESULT_ENDINGS = (".csv", ".txt", ".svg", ".pdf", ".html")


def write_table(path: Path, table: pd.DataFrame) -> None:
    write_pieces(path, [table])


def write_pieces(path: Path, pieces: Iterable[pd.DataFrame]) -> None:
    """Writes tables with the same columns as one file, whole or not at all."""
    with whole_file(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        for number, piece in enumerate(pieces):
            file.write("" if number else csv_line(map(guard_text, piece.columns)))
            file.writelines(csv_lines(piece))


def refuse_overwriting(source: object, *outputs: Path) -> None:
    """A result must never replace the data that it came from."""
    if isinstance(source, str | Path) and os.path.isfile(source):  # noqa: PTH113
        for output in outputs:
            if output.exists() and output.samefile(source):
                raise UserError(f"{output} holds the data. Write the result somewhere else.")
    elif isinstance(source, str | Path) and os.path.isdir(source):  # noqa: PTH112
        inside = any(output.resolve().parent == Path(source).resolve() for output in outputs)
        if inside and not find_table(Path(source), "trials"):
            raise UserError(f"Every table in {source} is read as data. Write the result elsewhere.")


def check_writable(folder: Path) -> None:
    """Fails before the long work, and leaves no empty folder if other input proves wrong."""
    nearest = next(filter(os.path.lexists, (folder, *folder.absolute().parents)))
    try:
        with TemporaryFile(dir=nearest) as file:
            file.write(bytes(ROOM_FOR_RESULTS))
        for path in folder.iterdir() if nearest == folder else ():
            if path.suffix in RESULT_ENDINGS and not path.is_fifo():
                path.open("ab").close()
    except OSError as error:
        is_ours = error.filename and Path(error.filename).suffix in RESULT_ENDINGS
        place = error.filename if is_ours else f"in {nearest}"
        raise UserError(f"--out: cannot write {place}: {error.strerror}.") from None


def csv_lines(table: pd.DataFrame) -> Iterator[str]:
    for first in range(0, len(table), ROWS_AT_ONCE):
        part = table.iloc[first : first + ROWS_AT_ONCE]
        yield from map(csv_line, zip(*(_cells(column) for _, column in part.items()), strict=True))


def _cells(column: "pd.Series[float]") -> list[str]:
    # Most columns hold few distinct values, and each is spelt out once. A missing one is −1.
    numbers, distinct = pd.factorize(column)
    spelt = [
        repr(value).removesuffix(".0") if isinstance(value, float) else str(guard_text(value))
        for value in distinct.tolist()
    ]
    spelt.append("")
    return [spelt[number] for number in numbers.tolist()]
