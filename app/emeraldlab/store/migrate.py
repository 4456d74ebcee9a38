"""Brings a database's tables up to this release, and copies one into another of either kind."""

from contextlib import suppress
from pathlib import Path
from stat import S_IWGRP

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import func, insert, select

from emeraldlab.core.errors import UserError
from emeraldlab.core.paths import MIGRATIONS
from emeraldlab.store.database import Database
from emeraldlab.store.tables import metadata

_ROWS_AT_A_TIME = 2_000
_REVISIONS = [*(step.revision for step in ScriptDirectory(str(MIGRATIONS)).walk_revisions()), None]


def is_set_up(database: Database) -> bool:
    """Whether a server has ever started on it. Asking creates no file."""
    if database.file and not database.file.exists():
        return False
    with database.read() as connection:
        return MigrationContext.configure(connection).get_current_revision() is not None


def migrate(database: Database) -> None:
    if database.file:
        _make_private(database.file)
    with database.write_alone() as connection:
        if (now := MigrationContext.configure(connection).get_current_revision()) not in _REVISIONS:
            raise UserError(
                f"{database} was written by a newer emeraldlab or by another program. "
                "Upgrade emeraldlab, or point DATABASE_URL elsewhere."
            )
        if now != _REVISIONS[0]:
            config = Config(attributes={"connection": connection})
            config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
            command.upgrade(config, "head")


def _make_private(file: Path) -> None:
    """It holds IDs and keys. A group that was given the right to write it keeps its rights."""
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    # SQLite names what is wrong with a file that cannot be made. Its log takes this file's mode.
    with suppress(OSError):
        file.touch(0o600, exist_ok=False)
    for each in (file, *(Path(f"{file}-{ending}") for ending in ("wal", "shm"))):
        with suppress(OSError):
            mode = each.stat().st_mode
            each.chmod(mode & (0o770 if mode & S_IWGRP else 0o700))


def copy_database(source: Database, target: Database) -> None:
    """The copy is of one moment, and arrives whole or not at all."""
    migrate(target)
    with source.snapshot() as reading, target.write_alone() as writing:
        for table in metadata.sorted_tables:
            if writing.execute(select(table).limit(1)).first():
                raise UserError(
                    f"{target} already holds data, and nothing is ever overwritten. "
                    "Point DATABASE_URL at a new, empty database."
                )
            rows = reading.execute(select(table).execution_options(yield_per=_ROWS_AT_A_TIME))
            for part in rows.mappings().partitions():
                writing.execute(insert(table), [dict(row) for row in part])
            if not target.file and (column := table.autoincrement_column) is not None:
                # PostgreSQL's sequences do not notice rows that bring their own IDs.
                sequence = func.pg_get_serial_sequence(table.name, column.name)
                writing.execute(select(func.setval(sequence, func.max(column))))
