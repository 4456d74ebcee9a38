"""A throw-away PostgreSQL server on loopback."""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from functools import cached_property
from itertools import count
from pathlib import Path

import psycopg

from emeraldlab.store.database import Database, database_url
from emeraldlab.store.migrate import migrate
from tests.support.needs import free_port, program, wait_until

_PGBOUNCER = """
[databases]
* = host=127.0.0.1 port={behind} user=lab
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = any
pool_mode = transaction
default_pool_size = 2
server_round_robin = 1
"""


def postgres_programs():
    """The folder that holds initdb, or None."""
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    initdb = debian[-1] if debian else shutil.which("initdb")
    return initdb and Path(initdb).resolve().parent


def make_tables(url):
    database = Database.connect(database_url(url))
    migrate(database)
    database.engine.dispose()


class Postgres:
    def __init__(self, parent=None, options=""):
        self._options = options
        self.programs = postgres_programs()
        self.folder = Path(tempfile.mkdtemp(prefix="emeraldlab-postgres-", dir=parent))
        self.data = self.folder / "data"
        self.port = free_port()
        self._numbers = count(1)
        # PostgreSQL refuses to run as root.
        self._user = "nobody" if hasattr(os, "geteuid") and os.geteuid() == 0 else None
        if self._user:
            shutil.chown(self.folder, self._user)
        self._run("initdb", "-U", "lab", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync")
        self.start()

    def start(self):
        options = f"-p {self.port} -k {self.folder} -c listen_addresses=127.0.0.1 {self._options}"
        self._run("pg_ctl", "start", "-w", "-l", self.folder / "log", "-o", options)

    def stop(self, mode="fast"):
        """The mode `immediate` is a crash."""
        self._run("pg_ctl", "stop", "-w", "-m", mode)

    def close(self):
        if (self.data / "postmaster.pid").exists():
            self.stop("immediate")
        shutil.rmtree(self.folder)

    def url(self, name="postgres"):
        return f"postgresql://lab@127.0.0.1:{self.port}/{name}"

    def new_database(self, migrated=False):
        name = f"test{next(self._numbers)}"
        template = self._migrated if migrated else "template1"
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name} TEMPLATE {template}")
        return self.url(name)

    @cached_property
    def _migrated(self):
        make_tables(url := self.new_database())
        return url.rpartition("/")[2]

    @contextmanager
    def pooled(self, url):
        """The same database through PgBouncer, which lends two connections by the transaction."""
        port, settings = free_port(), self.folder / "pgbouncer.ini"
        settings.write_text(_PGBOUNCER.format(behind=self.port, port=port))
        command = [program("pgbouncer", "Get it with `apt install pgbouncer`."), "-q", settings]
        url = url.replace(f":{self.port}/", f":{port}/")

        def answers():
            with suppress(psycopg.OperationalError), psycopg.connect(url):
                return True

        with subprocess.Popen(command, user=self._user, cwd=self.folder) as bouncer:
            try:
                wait_until(answers, what="PgBouncer")
                yield url
            finally:
                bouncer.kill()

    def _run(self, program, *arguments):
        command = [self.programs / program, "-D", self.data, *arguments]
        subprocess.run(
            command, user=self._user, cwd=self.folder, check=True, stdout=subprocess.DEVNULL
        )
