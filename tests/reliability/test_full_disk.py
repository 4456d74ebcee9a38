"""With no room, nothing is lost, and every message names the place that is full."""

import resource
import shutil
import subprocess
import sys
from pathlib import Path

import psutil
import psycopg
import pytest

from tests.support.admin import Researcher
from tests.support.client import BEARER, Participant, download, write_study
from tests.support.needs import missing

RELEASE = Path(__file__).parents[1] / "released" / "0.1.0"


# Under such a limit Python 3.11 saves bytecode cut short, which breaks every later import. So
# these processes save none.


def limit_files(server, size):
    if not hasattr(resource, "prlimit"):
        missing("A way to limit a running process's files", "Linux has one.")
    main = psutil.Process(server.process.pid)
    for process in (main, *main.children()):
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))


def run_within(size, *arguments, **options):
    return subprocess.run(
        [sys.executable, "-B", "-m", "emeraldlab", *map(str, arguments)],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size)),
        capture_output=True,
        text=True,
        **options,
    )


def test_a_database_that_cannot_grow_is_unhealthy_and_says_so_until_it_can(serve, tmp_path):
    study = write_study(tmp_path, tables="[task]\ntrials = 400")
    server = serve(study, workers=1, env={"PYTHONDONTWRITEBYTECODE": "1"}, forked=False)
    http, person = server.http, Participant(server.http, "pilot", "a").play(60)
    limit_files(server, (tmp_path / "lab.sqlite3-wal").stat().st_size + 100_000)
    while person.post("choices", trial=person.state["trial"], choice=1, rt_ms=1).is_success:
        pass
    assert http.get("/healthz").status_code == 503
    assert len(download(http, "pilot")) == person.state["trial"] - 1

    copied = run_within(100_000, "backup", "--out", "copy", cwd=tmp_path, env=server.env)
    assert "Cannot write copy" in copied.stderr and "lab.sqlite3" not in copied.stderr
    assert not list(tmp_path.glob("*copy*"))

    limit_files(server, 5_000)
    refused = http.get("/api/v1/studies/pilot/trials.csv", headers=BEARER)
    assert (refused.status_code, refused.json()["error"]["code"]) == (503, "no_room")
    researcher = Researcher(http)
    assert "The database takes no writes" in researcher.read("/admin/studies/pilot")

    limit_files(server, resource.RLIM_INFINITY)
    assert http.get("/healthz").status_code == 200
    assert "no writes" not in researcher.read("/admin/studies/pilot")
    assert person.play(1).state["trial"] == len(download(http, "pilot")) + 1


def test_a_postgresql_that_its_host_made_read_only_is_unhealthy(open_app, postgres):
    url = postgres.new_database(migrated=True)
    http = open_app("shift", database_url=url)
    with psycopg.connect(url, autocommit=True) as connection:
        name = connection.info.dbname
        connection.execute(f"ALTER DATABASE {name} SET default_transaction_read_only = on")
    http.lab.engine.dispose()
    assert http.get("/healthz").status_code == 503
    assert "read-only transaction" in Researcher(http).read("/admin")


def test_the_admin_warns_before_the_disk_is_full(open_app, monkeypatch, tmp_path):
    researcher, usage = Researcher(open_app("shift")), shutil.disk_usage(tmp_path)
    for free, warned in (10**10, False), (10**8, True):
        monkeypatch.setattr(shutil, "disk_usage", lambda _, free=free: usage._replace(free=free))
        assert ("nearly full" in researcher.read("/admin")) == warned


@pytest.mark.parametrize("command", ["fit", "predict"])
def test_a_command_with_no_room_names_the_place(command, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    data = RELEASE / "exports" / "reversal" / "trials.csv", "--study", RELEASE / "studies/reversal"
    result = run_within(
        100, command, *data, "--model", "rescorla-wagner", "--out", tmp_path / "results"
    )
    assert result.returncode == 1 and "Traceback" not in result.stderr
    assert f" {tmp_path}" in result.stderr.splitlines()[-1]
