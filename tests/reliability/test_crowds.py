"""Crowds, stalled clients and busy researchers. Each obstacle is held open while others play."""

import socket
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from http.client import HTTPConnection

import httpx
from sqlalchemy import event, update

from emeraldlab.core.limits import NEW_SESSION_BURST
from emeraldlab.lab.researcher.backup import back_up
from emeraldlab.store.scrubbing import scrub
from emeraldlab.store.tables import sessions
from tests.support.admin import Researcher
from tests.support.client import BEARER, Participant, consent, download, write_study

SHORT = "[task]\ntrials = 10"
STALLS = {
    "silent": "",
    "in the headers": "POST {path}/choices HTTP/1.1\r\nHost: x\r\nContent-Le",
    "in the body": 'POST {path}/choices HTTP/1.1\r\nHost: x\r\nContent-Length: 60\r\n\r\n{{"trial"',
    "never hanging up": "GET /healthz HTTP/1.1\r\nHost: x\r\nConnection: close\r\n\r\n",
}


def stall(server, how, person):
    client = socket.create_connection(("127.0.0.1", server.port), timeout=60)
    client.sendall(STALLS[how].format(path=person.path).encode())
    return client


def test_forty_stalled_connections_of_each_kind_stop_nobody(serve, tmp_path):
    """Waiting 2 s for each that never hangs up would outlast the worker's own timeout."""
    server = serve(write_study(tmp_path, tables=SHORT), workers=1)
    person = Participant(server.http, "pilot", "ada")
    with ExitStack() as stack:
        for how in STALLS:
            for _ in range(40):
                stack.enter_context(stall(server, how, person))
        assert person.play().state["phase"] == "done"
        with httpx.Client(base_url=server.url, timeout=60, trust_env=False) as newcomer:
            assert Participant(newcomer, "pilot", "bo").play().state["phase"] == "done"
    assert server.log.read_text().count("Booting worker") == 1


def test_a_client_that_falls_silent_is_let_go(serve, tmp_path):
    impatient = (
        "from emeraldlab.web import gunicorn_config as c; c.SILENCE_SECONDS = 1;"
        "from emeraldlab.cli import main; main()"
    )
    server = serve(write_study(tmp_path), script=impatient)
    person = Participant(server.http, "pilot", "ada")
    with (
        stall(server, "in the headers", person) as one,
        stall(server, "in the body", person) as two,
    ):
        assert one.recv(100) == b""
        assert two.recv(100).startswith(b"HTTP/1.1 400")
    assert person.play(1).state["trial"] == 2
    assert "Traceback" not in server.log.read_text()


def test_a_lecture_hall_behind_one_address_gets_in_at_once(serve, tmp_path, database_url):
    server = serve(write_study(tmp_path, tables=SHORT), database_url=database_url, workers=1)
    hall = [HTTPConnection("127.0.0.1", server.port, timeout=120) for _ in range(300)]
    statuses, waiting = Counter(), dict(enumerate(hall))
    for _ in range(5):
        for seat, client in waiting.items():
            body = f'{{"consent": true, "params": {{"pid": "seat{seat}"}}}}'
            client.request("POST", "/api/v1/studies/pilot/sessions", body)
        for seat, client in list(waiting.items()):
            response = client.getresponse()
            response.read()
            # A machine that takes over 20 s asks the last ones to try again, as the page then does.
            if response.status != 503:
                statuses[response.status] += 1
                waiting.pop(seat).close()
    assert statuses == {201: 300}
    people = download(server.http, "pilot", "participants.csv")
    assert list(Counter(row["condition"] for row in people).values()) == [50] * 6


def test_past_the_limit_only_that_address_is_refused_and_play_goes_on(
    open_app, tmp_path, monkeypatch
):
    # The bucket must not refill while a slow machine empties it.
    monkeypatch.setattr("emeraldlab.web.factory.NEW_SESSIONS_PER_SECOND", 1e-6)
    http = open_app(write_study(tmp_path, tables=SHORT))
    person = Participant(http, "pilot", "ada")
    tries = [consent(http, "pilot", {"pid": ""}) for _ in range(NEW_SESSION_BURST - 1)]
    assert 429 not in {answer.status_code for answer in tries}

    refused = consent(http, "pilot", {"pid": "bo"})
    assert (refused.status_code, refused.json()["error"]["code"]) == (429, "rate_limited")
    assert "Retry-After" in refused.headers
    assert len(download(http, "pilot", "participants.csv")) == 1
    assert person.play().state["phase"] == "done"
    assert consent(http, "pilot", {}, source="bot").status_code == 201
    elsewhere = httpx.WSGITransport(http.app, remote_addr="127.0.0.2")
    with httpx.Client(transport=elsewhere, base_url=http.base_url) as neighbour:
        assert consent(neighbour, "pilot", {"pid": "bo"}).status_code == 201


def test_a_choice_passes_a_queue_of_consents(open_app, tmp_path, postgres):
    """More of them than the pool has connections, all waiting for the study's row."""
    http = open_app(
        write_study(tmp_path, tables=SHORT), database_url=postgres.new_database(migrated=True)
    )
    person = Participant(http, "pilot", "ada")
    with ThreadPoolExecutor(30) as pool, http.lab.write_study(http.lab.served["pilot"].study_id):
        queue = [pool.submit(consent, http, "pilot", {"pid": f"p{n}"}) for n in range(30)]
        assert person.play().state["phase"] == "done"
        assert not any(waiting.done() for waiting in queue)
    assert {waiting.result().status_code for waiting in queue} == {201}


def test_no_trial_waits_for_a_download_a_dashboard_or_a_backup(
    serve, open_app, tmp_path, database_url
):
    """A choice is made after each query of theirs. One that had to wait would never return."""
    study = write_study(tmp_path, tables="[task]\ntrials = 1000")
    server = serve(study, database_url=database_url, workers=1)
    person = Participant(server.http, "pilot", "ada").play(3)
    office = open_app(study, database_url=database_url)
    researcher = Researcher(office)

    @event.listens_for(office.lab.engine, "after_cursor_execute")
    def play_meanwhile(_connection, _cursor, statement, *_):
        if statement.startswith("SELECT"):
            person.choose()

    for work in (
        lambda: download(office, "pilot"),
        lambda: researcher.read("/admin/studies/pilot"),
        lambda: back_up(office.lab, tmp_path / "backup.sqlite3"),
    ):
        before = len(person.seen)
        work()
        assert len(person.seen) > before + 2
    assert len(download(server.http, "pilot")) == len(person.seen)


def test_a_download_that_nobody_reads_holds_nothing_in_the_database(serve, open_app, tmp_path):
    study = write_study(tmp_path, tables=SHORT)
    server, database = serve(study, workers=1), open_app(study).lab
    person = Participant(server.http, "pilot", "ada")
    with database.write() as connection:
        # Far more than the sockets' buffers take.
        connection.execute(update(sessions).values(exclusion_reason="x" * 10_000_000))
    with closing(HTTPConnection("127.0.0.1", server.port, timeout=60)) as slow:
        slow.request("GET", "/api/v1/studies/pilot/participants.csv", headers=BEARER)
        response = slow.getresponse()
        with database.write() as connection:
            connection.execute(update(sessions).values(exclusion_reason=None))
        assert person.play().state["phase"] == "done"
        # This succeeds only if no snapshot is open.
        assert scrub(database, [sessions])
        assert len(response.read()) == int(response.headers["Content-Length"]) > 10_000_000
