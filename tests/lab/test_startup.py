"""Migrations, credentials, and what a server exposes and logs."""

import re
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from emeraldlab.cli import main
from emeraldlab.core.errors import UserError
from tests.support.client import Participant, consent, download, write_study
from tests.support.needs import free_port
from tests.support.server import CREDENTIALS
from tests.support.storage import contents, refusing_choices

ROOT = Path(__file__).parents[2]
GENERATED = dict.fromkeys(CREDENTIALS, "")


@pytest.mark.parametrize("kind", ["sqlite", "postgresql"])
def test_servers_that_start_together_agree_on_one_version_and_one_token(serve, kind, request):
    """The database has no tables yet, so they race to migrate it too."""
    address = None
    if kind == "postgresql":
        empty = request.getfixturevalue("postgres").new_database()
        address = empty.replace("postgresql://", "postgres://")
    options = {"database_url": address, "workers": 1, "env": GENERATED, "wait": False}
    # Forked servers would share a seed for hashing, and so the order of every set.
    options["forked"] = False
    servers = [server.wait() for server in [serve("shift", **options) for _ in range(3)]]
    printed = "".join(server.log.read_text() for server in servers)
    assert printed.count("API token: not shown") == 1
    assert not re.search(r"el_\S{20}|[0-9a-f]{20}", printed)
    token = servers[2].run("credentials", "token").stdout.strip()
    for server in servers:
        headers = {"Authorization": f"Bearer {token}"}
        study = server.http.get("/api/v1/studies/shift/study.json", headers=headers).json()
        assert len(study["versions"]) == 1

    renewed = servers[0].run("credentials", "token").stdout.strip()
    for candidate, status in ((token, 401), (renewed, 200)):
        headers = {"Authorization": f"Bearer {candidate}"}
        response = servers[1].http.get("/api/v1/studies/shift/trials.csv", headers=headers)
        assert response.status_code == status


def test_the_password_and_token_are_printed_once_and_stored_hashed(
    open_app, monkeypatch, capsys, tmp_path
):
    for name in CREDENTIALS:
        monkeypatch.delenv(name)
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    lab = open_app("shift", database_url=(new := f"sqlite:///{tmp_path}/new.sqlite3")).lab
    printed = capsys.readouterr().out
    password, token = re.findall(r"(?:Admin password|API token): (\S+)", printed)
    assert "new and empty" in printed
    assert lab.credentials.is_password(password) and not lab.credentials.is_password("")
    assert not re.search(f"{password}|{token}", str(contents(lab)))
    open_app("shift", database_url=new)
    assert not re.search(
        "password|token|new and empty", capsys.readouterr().out.split("sqlite3")[1]
    )


def test_a_password_in_the_environment_must_be_hard_to_guess_too(open_app, monkeypatch):
    monkeypatch.setenv("EMERALDLAB_ADMIN_PASSWORD", "1234567890")
    with pytest.raises(UserError, match="EMERALDLAB_ADMIN_PASSWORD: That password is easy"):
        open_app("shift")


@pytest.mark.parametrize("arguments", [["export", "shift", "--out", "x.csv"], ["backup"]])
def test_a_command_in_the_wrong_folder_creates_no_database(tmp_path, monkeypatch, arguments):
    monkeypatch.chdir(tmp_path)
    result = CliRunner().invoke(main, arguments)
    assert result.exit_code == 1 and "no emeraldlab data" in result.output
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("environment", "cause"),
    [
        ({"DYNO": "web.1"}, "wipes the disk"),
        ({"DATABASE_URL": "mysql://lab"}, "DATABASE_URL must look like"),
        ({"DATABASE_URL": f"postgres://lab:hunter2@127.0.0.1:{free_port()}/lab"}, "Cannot use"),
    ],
    ids=["wiped disk", "other database", "no server"],
)
def test_a_database_that_cannot_keep_trials_is_refused(tmp_path, monkeypatch, environment, cause):
    monkeypatch.chdir(tmp_path)
    result = CliRunner().invoke(main, ["serve", "--port", str(free_port())], env=environment)
    assert result.exit_code == 1 and cause in result.output and "hunter2" not in result.output


def test_a_port_in_use_is_reported_before_anything_is_created(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = CliRunner().invoke(main, ["serve", "--port", str(taken.getsockname()[1])])
    assert result.exit_code == 1 and "Cannot listen" in result.output
    assert list(tmp_path.iterdir()) == []


def test_serving_a_real_study_exposes_it_alone(open_app, tmp_path):
    assert "/s/planets-linear" in open_app().get("/").text
    http = open_app(write_study(tmp_path, "secret-pilot"))
    assert not re.search("secret-pilot|/s/", http.get("/").text)
    assert (
        http.get("/s/shift").status_code == consent(http, "shift", {"pid": "a"}).status_code == 404
    )


def test_health_and_the_api_follow_the_database(serve, tmp_path, postgres):
    http = serve(write_study(tmp_path), database_url=postgres.new_database(migrated=True)).http
    person = Participant(http, "pilot", "a").play(2)
    postgres.stop()
    try:
        assert http.get("/healthz").status_code == http.get(person.path).status_code == 503
    finally:
        postgres.start()
    assert http.get("/healthz").status_code == 200
    assert person.play(1).state["trial"] == 4


def test_logs_hold_no_address_id_or_token(serve, open_app, tmp_path, database_url):
    study = write_study(tmp_path)
    server = serve(study, database_url=database_url)
    started = len(server.log.read_text())
    server.http.get("/s/pilot?pid=private-id")
    person = Participant(server.http, "pilot", "private-id").play(1)
    with refusing_choices(open_app(study, database_url=database_url).lab):
        person.post("choices", trial=2, choice=1, rt_ms=1)
    with socket.create_connection(("127.0.0.1", server.port)) as connection:
        connection.sendall(f"GET {person.path}?pid=private-id NONSENSE\r\n\r\n".encode())
        assert b"400" in connection.recv(100)
    logged = server.log.read_text()[started:]
    assert "The database failed" in logged and "Invalid request" in logged
    assert not re.search(f"127.0.0.1|private-id|{person.token}", logged)


def test_the_server_imports_no_analysis_library(sqlite_url):
    program = (
        "import sys, wsgi; client = wsgi.app.test_client(); client.get('/s/shift');"
        "body = {'consent': True, 'params': {'pid': 'a'}};"
        "assert client.post('/api/v1/studies/shift/sessions', json=body).status_code == 201;"
        "print(sorted({'flask', 'numba', 'pandas', 'scipy', 'matplotlib'} & set(sys.modules)))"
    )
    environment = {"DATABASE_URL": sqlite_url}
    output = subprocess.check_output([sys.executable, "-c", program], cwd=ROOT, env=environment)
    assert output.splitlines()[-1] == b"['flask']"


def test_help_imports_nothing_heavy():
    program = (
        "import sys; from emeraldlab.cli import main; main(['--help'], standalone_mode=False);"
        "print(sorted({'click', 'flask', 'numpy', 'pydantic', 'sqlalchemy'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", program]).splitlines()[-1] == b"['click']"


def test_waitress_serves_a_study(serve, tmp_path):
    program = (
        "import os; from emeraldlab.web import factory, server;"
        "server.run_waitress(factory.create_app(['pilot']), '127.0.0.1', int(os.environ['PORT']))"
    )
    write_study(tmp_path, tables="[task]\ntrials = 5")
    http = serve(script=program).http
    assert Participant(http, "pilot", "a").play().state["phase"] == "done"
    assert len(download(http, "pilot")) == 5


def test_a_fork_that_fails_at_a_process_limit_is_logged(tmp_path):
    no_forks = (
        "import os\n"
        "def fork(): raise BlockingIOError(11, 'Resource temporarily unavailable')\n"
        "os.fork = fork\n"
        "from emeraldlab.cli import main; main()"
    )
    command = [sys.executable, "-c", no_forks, "serve", "shift", "--port", str(free_port())]
    ended = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert ended.returncode != 0
    assert "Resource temporarily unavailable" in ended.stderr
