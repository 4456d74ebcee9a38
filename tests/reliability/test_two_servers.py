"""Two servers on one PostgreSQL, behind nginx with no sticky sessions."""

import csv
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

from sqlalchemy import func, select, update

from emeraldlab.store.tables import sessions
from tests.support.admin import Researcher
from tests.support.client import Participant, consent, download, write_study
from tests.support.needs import wait_until
from tests.support.nginx import Nginx

PLACES = 18
TABLES = "[task]\ntrials = 12\ndelay = 5\n[pay]\nrate = 0.1\ncap = 5"


class Retrying:
    """As the page does, for nginx answers 502 until it has found which server is there."""

    def __init__(self, http):
        self.http = http

    def post(self, *arguments, **options):
        def answered():
            response = self.http.post(*arguments, **options)
            return response.status_code != 502 and response

        return wait_until(answered, what="a server behind nginx")


def together(action, items):
    with ThreadPoolExecutor(len(items)) as pool:
        return list(pool.map(action, items))


def test_people_move_between_servers_and_balance_and_pay_stay_exact(serve, tmp_path, postgres):
    study = write_study(tmp_path, top=f"participants = {PLACES}", tables=TABLES)
    options = {"database_url": postgres.new_database(), "env": {"EMERALDLAB_PROXIES": "1"}}
    servers = [serve(study, workers=1, wait=False, **options) for _ in range(2)]
    with Nginx(tmp_path, [server.wait() for server in servers]) as proxy:
        ids = [f"person{number}" for number in range(PLACES + 12)]
        replies = together(lambda pid: consent(proxy.http, "pilot", {"pid": pid}), ids)
        assert Counter(reply.status_code for reply in replies) == {201: PLACES, 409: 12}
        admitted = [pid for pid, reply in zip(ids, replies, strict=True) if reply.is_success]
        people = {pid: Participant(Retrying(proxy.http), "pilot", pid) for pid in admitted}

        # With each server away in turn, everyone has played on both, in one delayed block too.
        for server in servers:
            together(lambda person: person.play(1), people.values())
            server.kill()
            together(lambda person: person.play(2), people.values())
            server.restart()
        together(lambda person: person.play(), people.values())

        researcher = Researcher(proxy.http)
        together(lambda _: researcher.post("/admin/studies/pilot/payments/batches"), range(6))
        lists = [researcher.get(f"/admin/studies/pilot/payments/batches/{n}.csv") for n in (1, 2)]
        rows = download(proxy.http, "pilot")
        servers[0].env["SSL_CERT_FILE"] = str(proxy.certificate)
        rehearsal = servers[0].run("bots", f"{proxy.url}/s/pilot", "-n", 6)

    assert sorted(Counter(row["condition"] for row in rows).values()) == [3 * 12] * 6
    shown = {}
    for pid, person in people.items():
        own = [row for row in rows if row["participant"] == person.code]
        stored = [(int(row["trial"]), int(row["choice"])) for row in own]
        assert stored == [(trial, choice) for trial, choice, _ in person.seen]
        earned = sum(Decimal(row["reward"]) for row in own)
        assert Decimal(str(person.state["score"])) == earned
        shown[pid] = Decimal(person.state["ending"]["bonus"])
        assert abs(shown[pid] - max(earned / 10, 0)) <= Decimal("0.005")
    assert [answer.status_code for answer in lists] == [200, 404]
    paid = [(pid, Decimal(bonus)) for pid, bonus in csv.reader(lists[0].text.splitlines()[1:])]
    assert sorted(paid) == sorted(entry for entry in shown.items() if entry[1])
    assert rehearsal.returncode == 0, rehearsal.stderr
    assert f"{proxy.url}/api/v1/studies/pilot/trials.csv?source=bot" in rehearsal.stdout


def test_a_choice_that_waited_for_another_server_gets_its_own_trial(open_app, tmp_path, postgres):
    """The other server commits trial 1 while this one waits, with trial 2, for the row."""
    study = write_study(tmp_path, preset="planets-linear")
    http = open_app(study, database_url=postgres.new_database(migrated=True))
    person, database = Participant(http, "pilot", "ada"), http.lab

    def someone_waits():
        with database.read() as connection:
            locks = func.pg_lock_status().table_valued("granted")
            return connection.scalar(select(func.bool_or(~locks.c.granted)))

    with ThreadPoolExecutor(1) as pool, database.write() as connection:
        connection.execute(update(sessions).values(trials_done=1))
        waiting = pool.submit(person.post, "choices", trial=2, choice=1, rt_ms=400)
        wait_until(someone_waits)
    reply = waiting.result().json()
    person.choose()
    second, third = download(http, "pilot")
    assert reply["feedback"] == {"reward": int(second["outcome1"])}
    assert reply["state"]["observation"]["context"] == [int(third[f"s{n}"]) for n in (1, 2, 3)]
