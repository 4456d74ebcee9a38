"""Whether the database can store the next trial, and whether it will last."""

import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from sqlalchemy import delete, insert

from emeraldlab.store.database import FAILURES, Database, describe_failure, ephemeral_host
from emeraldlab.store.tables import write_checks

# More than a trial needs, since a full SQLite file may still have room for one small row.
_FILLING = "." * 64_000
LOW_DISK_BYTES = 500_000_000

_FLEETING = {"tmpfs": "in memory", "ramfs": "in memory", "overlay": "on a container's own disk"}


def check_write(database: Database) -> None:
    """Raises unless a write commits. It leaves nothing behind."""
    with database.write() as connection:
        connection.execute(insert(write_checks), {"filling": _FILLING})
        connection.execute(delete(write_checks))


def storage_warning(database: Database) -> str | None:
    """What the researcher must be told. A PostgreSQL server's disk is out of sight."""
    free = shutil.disk_usage(database.file.parent).free if database.file else None
    room = "" if free is None else f" The disk that holds {database} has {free / 1e6:,.0f} MB free."
    try:
        check_write(database)
    except FAILURES as error:
        return (
            f"The database takes no writes ({describe_failure(error)}).{room} Participants' pages "
            "wait and retry, and nothing stored is lost. Make room, and they carry on."
        )
    if free is not None and free < LOW_DISK_BYTES:
        return f"The disk is nearly full.{room} Make room: trials stop when it runs out."
    return None


def risk_of_loss(file: Path | None) -> str | None:
    """A warning, or None where nothing points to a risk, as with PostgreSQL."""
    if file is None:
        return None
    mount, kind = _mount_of(file)
    if file.is_relative_to(Path(tempfile.gettempdir()).resolve()):
        place = "in the temporary folder"
    elif kind in _FLEETING:
        place = _FLEETING[kind]
    elif (host := ephemeral_host()) and mount == Path("/"):
        place = f"on the disk that {host} wipes"
    else:
        return None
    return (
        f"The database is a file {place}, and may not survive a restart. Whoever runs the server "
        "should set DATABASE_URL to PostgreSQL, or to a file on a disk that lasts."
    )


def _mount_of(file: Path) -> tuple[Path, str]:
    mounts = {Path("/"): ""}
    with suppress(OSError):
        for line in Path("/proc/mounts").read_text(errors="replace").splitlines():
            _, place, kind, *_ = line.split()
            mounts[Path(place)] = kind
    return next(((each, mounts[each]) for each in file.parents if each in mounts), (Path("/"), ""))
