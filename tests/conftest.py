"""Real parts for every test: both databases, gunicorn and Chromium."""

import gc
import os
import shutil
from pathlib import Path

import httpx
import pytest
from hypothesis import HealthCheck, settings
from sqlalchemy import make_url

from emeraldlab.report import figures
from emeraldlab.study import summary
from tests.support.databases import Postgres, make_tables, postgres_programs
from tests.support.needs import missing
from tests.support.server import CREDENTIALS, Server
from tests.support.shortcuts import take_shortcuts

pytest_plugins = ["tests.support.lab_fixtures"]

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

# No test may reach a developer's own database or account.
for variable in list(os.environ):
    if variable.startswith(("EMERALDLAB_", "PROLIFIC_")) and variable != "EMERALDLAB_NO_SKIPS":
        del os.environ[variable]
for variable in ("DATABASE_URL", "SECRET_KEY", "PORT"):
    os.environ.pop(variable, None)
# The tests already fill the cores, so a command starts workers only where a test gives --jobs.
os.environ.update(LOKY_MAX_CPU_COUNT="1", OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
take_shortcuts()


def pytest_configure():
    """Python's usual pace of collecting garbage would take a good part of the tests' time."""
    gc.set_threshold(100_000, 10, 10)


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    """One more than the cores, since a test often waits for its browser or its server."""
    return os.cpu_count() + 1


def pytest_collection_finish():
    gc.freeze()


@pytest.fixture(scope="module", autouse=True)
def figure_formats(request):
    """PDFs are slow to draw, so only a module with `READS_PDF` gets them."""
    with pytest.MonkeyPatch.context() as patch:
        if not hasattr(request.module, "READS_PDF"):
            patch.setattr(figures, "FORMATS", ("svg",))
        yield


@pytest.fixture(scope="session")
def postgres():
    if not postgres_programs():
        missing("PostgreSQL", "Get it with `apt install postgresql` or `brew install postgresql`.")
    # Hundreds of databases are slow to make and delete on a disk. The fault runs keep to one.
    memory = Path("/dev/shm")
    has_room = memory.is_dir() and shutil.disk_usage(memory).free > 8e9
    # Autovacuum would visit each of them every minute, long after its test.
    server = Postgres(memory if has_room else None, "-c autovacuum=off")
    yield server
    server.close()


@pytest.fixture
def sqlite_url(tmp_path):
    return f"sqlite:///{tmp_path / 'lab.sqlite3'}"


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request, sqlite_url):
    """A database of each kind in turn, with no rows."""
    if request.param == "sqlite":
        return sqlite_url
    return request.getfixturevalue("postgres").new_database(migrated=True)


@pytest.fixture(scope="session")
def migrated_file(tmp_path_factory):
    file = tmp_path_factory.mktemp("migrated") / "lab.sqlite3"
    make_tables(f"sqlite:///{file}")
    return file


@pytest.fixture
def fill_sqlite(sqlite_url, migrated_file):
    """Gives the test's usual SQLite file its tables. One at another address starts empty."""

    def fill(url):
        if url == sqlite_url and not (file := Path(make_url(url).database)).exists():
            shutil.copy(migrated_file, file)

    return fill


@pytest.fixture
def serve(tmp_path, fill_sqlite):
    """Starts gunicorn: serve(*studies, database_url=None, workers=2, env=None) gives a Server.

    With `forked=False` it is a new process, with no `shortcuts` and no SQLite file made for it.
    """
    servers = []

    def start(*studies, wait=True, forked=True, **options):
        servers.append(Server(tmp_path, studies, forked=forked, **options))
        if servers[-1].forked:
            fill_sqlite(servers[-1].database_url)
        return servers[-1].start(wait)

    yield start
    for server in servers:
        server.close()


@pytest.fixture
def rough_bonus(monkeypatch):
    """The full estimate of the bonus would be half the cost of a study's first page."""
    monkeypatch.setattr(summary, "MAX_SCHEDULES", 24)


@pytest.fixture
def open_app(sqlite_url, monkeypatch, fill_sqlite, rough_bonus):
    """Quicker than `serve`: an httpx client of the app in this process, with `.app`, `.lab`."""
    from emeraldlab.web.factory import create_app

    for name, value in CREDENTIALS.items():
        monkeypatch.setenv(name, value)
    clients = []

    def start(*studies, database_url=sqlite_url):
        fill_sqlite(database_url)
        app = create_app(studies, database_url)
        client = httpx.Client(transport=httpx.WSGITransport(app=app), base_url="http://127.0.0.1")
        client.app, client.lab = app, app.extensions["emeraldlab"]
        clients.append(client)
        return client

    yield start
    for client in clients:
        client.lab.engine.dispose()


CHROMIUM_FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--disable-sync",
    # Nothing but loopback resolves, so no test can reach another host.
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
]
THRIFT = [
    "--disable-gpu",
    "--disable-software-rasterizer",
    "--in-process-gpu",
    "--enable-features=NetworkServiceInProcess2",
    # With no memory for tiles, pages are laid out and take input as ever, but get no pixels.
    "--force-gpu-mem-available-mb=0",
]
"""Saves a quarter of Chromium's time. A test that takes a screenshot must do without."""


def chromium_program(browser_type, *preferred):
    """The Chromium on PATH, or else Playwright's own."""
    names = (*preferred, "chromium", "chromium-browser", "google-chrome")
    program = next(filter(None, map(shutil.which, (*names, browser_type.executable_path))), None)
    if not program:
        missing(
            "Chromium",
            "Get it with `apt install chromium` or `.venv/bin/playwright install chromium`.",
        )
    return program


@pytest.fixture(scope="session")
def chromium():
    """A Playwright browser, whose screenshots are blank."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        # The headless shell builds no window for each context, which halves these tests' time.
        program = chromium_program(playwright.chromium, "chromium-headless-shell")
        browser = playwright.chromium.launch(executable_path=program, args=CHROMIUM_FLAGS + THRIFT)
        yield browser
        browser.close()
