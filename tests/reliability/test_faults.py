"""A short version of `python -m benchmarks faults`, and a server that freezes."""

from collections import Counter

import pytest
from sqlalchemy.exc import DBAPIError

from benchmarks.fault_run import DATABASES, fault_run
from emeraldlab.lab.records.sessions import find_session
from emeraldlab.store import database
from tests.support.client import Participant, write_study

BOTS = 20


@pytest.mark.parametrize("kind", DATABASES)
def test_every_kind_of_fault_loses_nothing_and_everyone_finishes(
    kind, tmp_path, request, monkeypatch
):
    monkeypatch.setattr("benchmarks.fault_run.BOTS", BOTS)
    if kind == "PostgreSQL":
        # Skips where it is missing. The run starts one of its own to break.
        request.getfixturevalue("postgres")
    outcome = fault_run(kind, tmp_path, number=6, seed=1)
    assert outcome.problems == []
    assert outcome.faults.total() == 6
    assert len(outcome.visits) >= BOTS
    assert sum(visit.retries for visit in outcome.visits) > 0
    assert {"secret-deck", "secret-wait"} <= {row["choice_name"] for row in outcome.table_trials}
    lengths = Counter((row["participant"], row["game"]) for row in outcome.table_trials)
    assert len(set(lengths.values())) > 1, "no criterion ended a phase early"


def test_a_server_that_freezes_in_a_write_does_not_lock_its_people_out(
    open_app, tmp_path, postgres, monkeypatch
):
    study, address = write_study(tmp_path), postgres.new_database(migrated=True)
    frozen, other = (open_app(study, database_url=address) for _ in range(2))
    person = Participant(other, "pilot", "ada")
    monkeypatch.setattr(database, "ABANDONED_WRITE_SECONDS", 1)
    with pytest.raises(DBAPIError), frozen.lab.write():
        monkeypatch.setattr(database, "ABANDONED_WRITE_SECONDS", 20)
        find_session(frozen.lab, person.token, lock=True)
        person.choose()
    assert person.state["trial"] == 2
