"""Where the database is, and transactions that are alike on SQLite and PostgreSQL."""

import os
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any, Self, TypeVar, cast

from sqlalchemy import URL, Connection, CursorResult, Engine, create_engine, event, make_url
from sqlalchemy.engine import ExceptionContext
from sqlalchemy.exc import ArgumentError, DBAPIError
from sqlalchemy.exc import TimeoutError as DatabaseTimeout

from emeraldlab.core.errors import UserError

PATIENCE_SECONDS = 20
Item = TypeVar("Item")
Rows = CursorResult[*tuple[Any, ...]]
WAIT_SECONDS = 5
_EXPECTED = "DATABASE_URL must look like postgresql://user:password@host/name or sqlite:///file."
# A host that vanishes without a reset would otherwise hang a worker's trials for many minutes.
_POSTGRESQL_TIMEOUTS = {
    "connect_timeout": WAIT_SECONDS,
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "keepalives_count": 3,
    "tcp_user_timeout": 25_000,
}
# Variables by which hosts that wipe the disk on every restart give themselves away.
_EPHEMERAL_HOSTS = {
    "DYNO": "Heroku",
    "RENDER": "Render",
    "K_SERVICE": "Cloud Run",
    "FLY_APP_NAME": "Fly.io",
    "RAILWAY_ENVIRONMENT_NAME": "Railway",
}
FAILURES = (DBAPIError, DatabaseTimeout)
"""What is raised while the database is away or refuses."""
_SQLITE_SETUP = (
    "PRAGMA synchronous = FULL",
    # On macOS a plain fsync stops at the drive's cache.
    "PRAGMA fullfsync = ON",
    "PRAGMA foreign_keys = ON",
    "PRAGMA secure_delete = ON",
)
ABANDONED_WRITE_SECONDS = 20
"""After this, PostgreSQL frees the rows that a frozen or unplugged server had locked."""
# Each setting lasts one transaction: behind a pooler, the next may run on another connection.
_LOCK_TIMEOUT = f"SET LOCAL lock_timeout = '{2 * WAIT_SECONDS}s'"
_POSTGRESQL_SNAPSHOT = f"BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; {_LOCK_TIMEOUT}"
_POSTGRESQL_WRITE = (
    f"BEGIN ISOLATION LEVEL READ COMMITTED; {_LOCK_TIMEOUT};"
    " SET LOCAL idle_in_transaction_session_timeout = '{}s';"
    " SELECT set_config('synchronous_commit', 'on', true)"
    " WHERE current_setting('synchronous_commit') = 'off'"
)
_SETUP_LOCK_KEY = 0x656D6572616C64


@contextmanager
def turn_at(gate: "threading.Lock | threading.Semaphore") -> Iterator[None]:
    if not gate.acquire(timeout=PATIENCE_SECONDS):
        raise DatabaseTimeout("Another write is taking too long.")
    try:
        yield
    finally:
        gate.release()


def in_steps(items: Sequence[Item], size: int) -> Iterator[Sequence[Item]]:
    """Cuts a long write into short ones, and gives waiting trials their turn between them."""
    for start in range(0, len(items), size):
        time.sleep(0.01 if start else 0)
        yield items[start : start + size]


class WriterLock:
    """Queues a SQLite file's writers. Its own waiting polls, and starves some for seconds."""

    def __init__(self, database: Path) -> None:
        self._path = f"{database}-lock"
        self._threads = threading.Lock()

    @contextmanager
    def held(self) -> Iterator[None]:
        with turn_at(self._threads):
            descriptor = os.open(self._path, os.O_WRONLY | os.O_CREAT, 0o660)
            try:
                # Windows serves from one process. The system frees the lock of a killed one.
                if sys.platform != "win32":
                    import fcntl

                    fcntl.flock(descriptor, fcntl.LOCK_EX)
                yield
            finally:
                os.close(descriptor)


def database_url(address: str | None = None) -> URL:
    """The address given, else DATABASE_URL, else SQLite under the working folder."""
    address = address or os.environ.get("DATABASE_URL")
    if not address:
        if host := ephemeral_host():
            raise UserError(
                f"This looks like {host}, which wipes the disk on every restart: trials in the "
                "default SQLite file would be lost. Set DATABASE_URL to a PostgreSQL database, "
                "or to sqlite:////path/on/a/persistent/volume."
            )
        return sqlite_url(Path("instance", "emeraldlab.sqlite3"))
    try:
        url = make_url(address)
    except (ArgumentError, ValueError):
        raise UserError(_EXPECTED) from None
    if url.get_backend_name() in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() == "sqlite" and url.database and url.database != ":memory:":
        return sqlite_url(Path(url.database))
    raise UserError(_EXPECTED)


def sqlite_url(file: Path) -> URL:
    return URL.create("sqlite", database=str(file.resolve()))


def sqlite_file(url: URL) -> Path | None:
    return Path(url.database) if url.drivername == "sqlite" and url.database else None


def engine_options(url: URL) -> dict[str, Any]:
    # `Database` begins each transaction itself, so that a lone read needs none.
    common = {"isolation_level": "AUTOCOMMIT", "hide_parameters": True, "pool_timeout": 15}
    if sqlite_file(url):
        return common | {"max_overflow": -1, "connect_args": {"timeout": WAIT_SECONDS}}
    # A prepared statement belongs to one server connection, which a pooler lends to others.
    arguments = _POSTGRESQL_TIMEOUTS | {"prepare_threshold": None}
    return common | {"pool_pre_ping": True, "connect_args": arguments}


def ephemeral_host() -> str | None:
    return next((host for name, host in _EPHEMERAL_HOSTS.items() if name in os.environ), None)


def describe_failure(error: Exception) -> str:
    """The driver's first line. Later ones may quote a row, so they stay out of logs."""
    return str(getattr(error, "orig", error)).partition("\n")[0]


class _Thread(threading.local):
    transaction: Connection | None = None


class Database:
    """A statement runs in the transaction that its thread has open. A lone read needs none."""

    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self.file = sqlite_file(engine.url)
        self._thread = _Thread()
        self._writers = WriterLock(self.file) if self.file else None
        # Ordinary writes queue here, so that few stand between an urgent one and the database.
        self._ordinary = threading.Semaphore(1 if self.file else 4)
        event.listen(engine, "handle_error", self._sign)
        if self.file:
            event.listen(engine, "connect", _set_up_sqlite)

    @classmethod
    def connect(cls, url: URL) -> Self:
        return cls(create_engine(url, **engine_options(url)))

    def __str__(self) -> str:
        url = self.engine.url
        return str(self.file or f"PostgreSQL database {url.database} on {url.host or 'this host'}")

    def refuse_overwrite(self, output: Path) -> None:
        if self.file and output.resolve() == self.file.resolve():
            raise UserError(f"{output} is the database itself. Choose another file.")

    @property
    def connection(self) -> Connection:
        """The open transaction's."""
        assert self._thread.transaction, "This needs a transaction."
        return self._thread.transaction

    def execute(self, statement: Any, parameters: Any = None) -> Rows:
        if self._thread.transaction or not statement.is_select:
            return self.connection.execute(statement, parameters)
        with self.read() as connection:
            return cast(Rows, connection.execute(statement, parameters).freeze()())

    def scalar(self, statement: Any, parameters: Any = None) -> Any:
        return self.execute(statement, parameters).scalar()

    def scalars(self, statement: Any) -> list[Any]:
        return list(self.execute(statement).scalars())

    def read(self) -> Connection:
        """A connection outside every transaction. Use it in a `with`."""
        return self.engine.connect()

    def snapshot(self) -> AbstractContextManager[Connection]:
        """For reads of one moment. No writer waits for it. It joins an open transaction."""
        if self._thread.transaction:
            return nullcontext(self.connection)
        return self._transaction("BEGIN" if self.file else _POSTGRESQL_SNAPSHOT)

    @contextmanager
    def write(self, urgent: bool = False) -> Iterator[Connection]:
        """A transaction that is on disk when the block ends, or undone if it raises.

        SQLite runs one at a time. On PostgreSQL, lock what you read with `with_for_update()`.
        An urgent write passes the queue: choices must not wait for a crowd that is consenting.
        """
        begin = (
            "BEGIN IMMEDIATE" if self.file else _POSTGRESQL_WRITE.format(ABANDONED_WRITE_SECONDS)
        )
        queue = nullcontext() if urgent else turn_at(self._ordinary)
        with queue, self.turn_to_write(), self._transaction(begin) as connection:
            yield connection

    @contextmanager
    def write_alone(self) -> Iterator[Connection]:
        """A write that waits for every other such write, for servers that start together."""
        if self.file:
            with self.turn_to_write(), self.read() as connection:
                connection.exec_driver_sql("PRAGMA journal_mode = WAL")
        with self.write() as connection:
            if not self.file:
                connection.exec_driver_sql("SET LOCAL lock_timeout = 0")
                connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_SETUP_LOCK_KEY})")
            yield connection

    def turn_to_write(self) -> AbstractContextManager[None]:
        return self._writers.held() if self._writers else nullcontext()

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[Connection]:
        with self.engine.connect() as connection:
            connection.exec_driver_sql(begin)
            outer, self._thread.transaction = self._thread.transaction, connection
            try:
                yield connection
            finally:
                self._thread.transaction = outer
            connection.commit()

    def _sign(self, failure: ExceptionContext) -> None:
        """A copy uses two databases at once, and its message must blame the right one."""
        if failure.sqlalchemy_exception:
            failure.sqlalchemy_exception.add_note(str(self))

    def raised(self, error: Exception) -> bool:
        return str(self) in getattr(error, "__notes__", ())


def _set_up_sqlite(driver_connection: Any, _record: Any) -> None:
    for statement in _SQLITE_SETUP:
        driver_connection.execute(statement)
