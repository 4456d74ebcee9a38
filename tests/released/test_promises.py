"""Programs written against a release keep working, and what it stored opens whole.

`record.py` wrote the folders beside this file, each with the released code.
"""

import csv
import json
import shutil
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest
from alembic import command
from alembic.config import Config
from sqlalchemy import MetaData, create_engine, func, inspect, select

from emeraldlab.core.paths import MIGRATIONS
from emeraldlab.store.database import database_url as parse_url
from tests.released import scripts, surface
from tests.released.visits import carry_on, carry_on_one_task, run, web_client
from tests.support.admin import Researcher, log_in, visible_text, visitor
from tests.support.client import consent
from tests.support.editor import Author
from tests.support.figures import blank_figures
from tests.support.server import PASSWORD
from tests.support.sessions import Sitter

RELEASES = FIRST, SECOND = [Path(__file__).parent / name for name in scripts.BY_RELEASE]
FACTS = {release: json.loads((release / "facts.json").read_text()) for release in RELEASES}
each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.name)


def studies_of(release):
    return sorted(folder.name for folder in (release / "exports").iterdir())


def released_sqlite(file, release=FIRST):
    with closing(sqlite3.connect(file)) as database:
        database.executescript((release / "database.sql").read_text())
        # Or the open sessions would count as timed out, which they were not when recorded.
        soon = time.time() + 600
        database.executescript(f"UPDATE sessions SET idle_at = {soon} WHERE ending IS NULL")
    return f"sqlite:///{file}"


def copy_to_postgresql(source_url, url):
    """The release's own migrations make the tables, and its rows fill them."""
    source, target = create_engine(source_url), create_engine(parse_url(url))
    with source.connect() as reading, target.begin() as writing:
        config = Config(attributes={"connection": writing})
        config.set_main_option("script_location", str(MIGRATIONS))
        command.upgrade(config, reading.exec_driver_sql("SELECT * FROM alembic_version").scalar())
        tables = MetaData()
        # PostgreSQL has partitions besides.
        tables.reflect(
            writing, only=list({*inspect(source).get_table_names()} - {"alembic_version"})
        )
        for table in tables.sorted_tables:
            if rows := reading.execute(select(table)).mappings().all():
                writing.execute(table.insert(), list(map(dict, rows)))
                if (column := table.autoincrement_column) is not None:
                    sequence = func.pg_get_serial_sequence(table.name, column.name)
                    writing.execute(select(func.setval(sequence, func.max(column))))
    source.dispose()
    target.dispose()
    return url


@pytest.fixture(params=["sqlite", "postgresql", "a backup"])
def upgraded(request, release, tmp_path, monkeypatch, rough_bonus):
    """Today's server, started on the release's database and study folders."""
    url = released_sqlite(tmp_path / "released.sqlite3", release)
    if request.param == "postgresql":
        url = copy_to_postgresql(url, request.getfixturevalue("postgres").new_database())
    elif request.param == "a backup":
        monkeypatch.setenv("DATABASE_URL", url := f"sqlite:///{tmp_path / 'restored.sqlite3'}")
        run("restore", tmp_path / "released.sqlite3")
    http = web_client([release / "studies" / name for name in studies_of(release)], url)
    yield http
    http.app.extensions["emeraldlab"].engine.dispose()


def within(old, new):
    """`new` with only the keys that `old` has, since a later release may add some."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {key: within(old[key], new[key]) for key in old if key in new}
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return list(map(within, old, new))
    return new


def rows_of(text):
    return list(csv.DictReader(text.splitlines()))


def assert_same_but_for_fixes(then, today, place):
    """What the changelog lists as corrected is all that may differ."""
    # A trial that was left between its steps was in no export.
    today = [row for row in today if not _is_left_between_steps(row)]
    for row in then:
        # `best` counts only the options on offer.
        if row.get("forced") == "1" and row["choice"]:
            row["best"] = "1"
        # A battery's score added different units. It now has one for each part.
        if "score" in row and "score" not in today[0]:
            (own,) = (each for each in today if each["participant"] == row["participant"])
            parts = (float(own[name]) for name in own if name.startswith("score_"))
            assert sum(parts) == pytest.approx(float(row.pop("score"))), place
    assert within(then, today) == then, place


def _is_left_between_steps(row):
    is_two_step = row["task"] == "two-step" and row.get("choice")
    return is_two_step and not (row["choice2"] or row.get("missed_after_ms"))


def assert_exports_are_whole(owner, release):
    for name in studies_of(release):
        for file in ("trials.csv", "participants.csv"):
            today = rows_of(owner.get(f"/api/v1/studies/{name}/{file}").text)
            then = rows_of((release / "exports" / name / file).read_text())
            assert_same_but_for_fixes(then, today, (name, file))
        for page in ("", "/participants", "/setup", "/payments", "/ethics"):
            assert owner.get(f"/admin/studies/{name}{page}").status_code == 200, (name, page)
    assert "paid" in visible_text(owner.get("/admin/studies/pilot/payments/batches/1"))
    bearer = {"Authorization": f"Bearer {FACTS[release]['token']}"}
    export = visitor(owner.http.app).get("/api/v1/studies/pilot/trials.csv", headers=bearer)
    assert export.status_code == 200


def assert_choices_have_their_positions_and_forced_ones_none(upgraded, release):
    with upgraded.app.extensions["emeraldlab"].read() as connection:
        columns = "code, trial, free_choice, position"
        query = f"SELECT {columns} FROM choices JOIN sessions ON id = session_id"
        stored = {(code, n): rest for code, n, *rest in connection.exec_driver_sql(query)}
    for name in studies_of(release):
        for row in rows_of((release / "exports" / name / "trials.csv").read_text()):
            is_free = row["choice"] and row.get("forced") != "1"
            expected = [int(row[key]) if is_free else None for key in ("choice", "position")]
            assert stored[row["participant"], int(row["trial"])] == expected


@pytest.mark.parametrize("release", [FIRST], ids=[FIRST.name])
def test_the_first_database_opens_whole_and_its_sessions_finish_as_they_began(upgraded, release):
    assert_choices_have_their_positions_and_forced_ones_none(upgraded, release)
    facts = FACTS[release]
    owner = Researcher(upgraded, facts["password"])
    assert_exports_are_whole(owner, release)
    assert owner.get("/admin/studies/mine/payments/batches/1.csv").text == facts["batch"]

    for who, token in facts["sessions"].items():
        name = "reversal" if who == "own task" else "pilot"
        document = json.loads((release / "exports" / name / "study.json").read_text())
        replies = carry_on_one_task(upgraded, token, document)
        assert within(facts["replies"][who], replies) == facts["replies"][who], who

    # An ID this short no longer opens its session by itself, and still cannot enrol again.
    arrivals = {"finisher-1": 409, "finisher-2": 409, "FINISHER-2 ": 409, "someone new": 201}
    for pid, status in arrivals.items():
        assert consent(upgraded, "pilot", {"pid": pid}).status_code == status, pid


@pytest.mark.parametrize("release", [SECOND], ids=[SECOND.name])
def test_a_battery_in_mid_play_a_draft_and_accounts_open_whole(upgraded, release):
    assert_choices_have_their_positions_and_forced_ones_none(upgraded, release)
    facts = FACTS[release]
    owner = Researcher(upgraded, facts["password"])
    assert_exports_are_whole(owner, release)
    assert owner.get("/admin/studies/slots/payments/batches/1.csv").text == facts["batch"]

    for who, token in facts["sessions"].items():
        replies = carry_on(upgraded, token)
        assert within(facts["replies"][who], replies) == facts["replies"][who], who

    draft = {name: data.decode() for name, data in Author(owner, "drafted").files().items()}
    assert draft == facts["draft"]
    assert Sitter(upgraded, "drafted", "someone new").state["phase"] == "quiz"

    colleague = visitor(upgraded.app)
    for name, status in {"pilot": 200, "slots": 404}.items():
        export = colleague.get(f"/api/v1/studies/{name}/trials.csv", headers=facts["colleague"])
        assert export.status_code == status
    assert log_in(colleague, PASSWORD, "colleague").status_code == 303

    for pid in ("FINISHER-0", " Finisher-1"):
        assert consent(upgraded, "slots", {"pid": pid}).status_code == 409, pid

    # A study with one schedule for everyone gives newcomers the one that the others had.
    newcomer = Sitter(upgraded, "slots", "someone new").until(phase="done")
    rows = rows_of(owner.get("/api/v1/studies/slots/trials.csv").text)
    assert sum(row["participant"] == newcomer.code for row in rows) == 12
    assert len({(row["trial"], row["outcome1"], row["outcome2"]) for row in rows}) == 12


@each_release
def test_a_released_version_is_exported_with_all_that_it_had(release, tmp_path, monkeypatch):
    monkeypatch.setenv("DATABASE_URL", released_sqlite(tmp_path / "released.sqlite3", release))
    for name in studies_of(release):
        run("export", name, "--table", "study", "--out", tmp_path / "study.json")
        then = json.loads((release / "exports" / name / "study.json").read_text())
        assert within(then, json.loads((tmp_path / "study.json").read_text())) == then


@each_release
@pytest.mark.filterwarnings("ignore:Left out")
def test_a_released_script_gives_the_same_tables(release, tmp_path):
    scripts.BY_RELEASE[release.name](release, tmp_path)
    recorded = sorted((release / "results").rglob("*.csv"))
    assert len(recorded) > 7
    for file in recorded:
        name = file.relative_to(release / "results")
        then, today = pd.read_csv(file), pd.read_csv(tmp_path / name)[pd.read_csv(file).columns]
        if "fit" in str(name):
            # A search may end elsewhere on a ridge, but promises the height to 0.01.
            scores = then.columns.intersection(["participant", "model", "trial", "bic"])
            pd.testing.assert_frame_equal(today[scores], then[scores], atol=0.02, obj=str(name))
        else:
            pd.testing.assert_frame_equal(today, then, rtol=1e-7, obj=str(name))


@pytest.mark.parametrize(
    ("release", "fits", "model"),
    [(FIRST, "fits", "frl"), (SECOND, "fits", "delta"), (SECOND, "group-fits", "delta")],
)
@blank_figures()
def test_a_released_share_folder_and_its_fits_make_a_report(release, fits, model, tmp_path):
    fits = shutil.copytree(release / fits, tmp_path / "fits")
    run("report", release / "shared", "--fits", fits, "--out", tmp_path / "report")
    assert model in (tmp_path / "report" / "index.html").read_text()


def test_no_released_name_has_gone_and_no_released_migration_has_changed(open_app):
    today = set(surface.describe(open_app("shift").app))
    for facts in FACTS.values():
        # No caller can see what a function calls its **keywords.
        assert set(facts["surface"]) - today - {"fit(layout)", "predict(layout)"} == set()
        assert facts["migrations"].items() <= surface.migrations().items()
