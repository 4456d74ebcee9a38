"""What `share` writes: valid Psych-DS, with nothing that names a person or a platform."""

import csv
import hashlib
import json
import re

import pandas as pd
import pytest
from click.testing import CliRunner
from sqlalchemy import insert, select, update

import emeraldlab
from emeraldlab.cli import main
from emeraldlab.data.sources.opening import open_data
from emeraldlab.store.tables import demographics, identities, sessions
from emeraldlab.study.loading.loader import load_study
from tests.support.client import Participant, write_study
from tests.support.figures import blank_figures

NAME = "my-pilot_2"
TABLES = """
    [task]
    trials = 12
    [link]
    completion_code = "SECRETCODE"
    finish_url = "https://school.example/credit?credit_token=SECRETTOKEN&survey_code={id}"
    embed_in = ["https://secretsite.example"]
    [[survey]]
    id = "comments"
    prompt = "Anything else?"
    [[survey]]
    id = "mood"
    prompt = "Your mood?"
    options = { 1 = "Bad", null = "None", 3 = "Good" }
"""
CLOCK_TIME = r"\d\d:\d\d:\d\d"


@pytest.fixture
def study(tmp_path):
    folder = write_study(tmp_path, NAME, top="quiz = []", tables=TABLES, forms=True)
    (folder / "debrief.md").write_text("Merci. Your code is SECRETCODE.")
    return folder


@pytest.fixture
def people(study, open_app, database_url, monkeypatch):
    """A finisher, an excluded finisher, a drop-out, someone whose data is deleted, and a bot."""
    monkeypatch.setenv("DATABASE_URL", database_url)
    http = open_app(study, database_url=database_url)
    people = [Participant(http, NAME, f"secretid{number}").play(3) for number in range(4)]
    for person in (*people[:2], Participant(http, NAME, "bot", source="bot")):
        answers = {
            "comments": "=I am Zoë, ID:SecretID0,\nand a friend of secretid1",
            "mood": "null",
        }
        assert person.play().post("survey", answers=answers).status_code == 200
    assert people[3].post("withdrawal", delete_data=True).status_code == 200
    with http.lab.write() as connection:
        second = sessions.c.code == people[1].code
        connection.execute(update(sessions).where(second).values(exclusion_reason="Zoë's twin"))
        session = connection.scalar(select(sessions.c.id).where(second))
        row = {"session_id": session, "field": "country", "value": "Tuvalu"}
        connection.execute(insert(demographics).values(row))
    return people


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture
def share(tmp_path, people):
    def share(*options):
        out = tmp_path / f"shared{''.join(options)}"
        result = run("share", NAME, "--out", out, *options)
        assert result.exit_code == 0, result.output
        return out

    return share


def files(folder):
    paths = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def all_text(folder):
    return b"".join(files(folder).values()).decode()


def test_the_bundle_keeps_the_rules_of_psych_ds(share):
    for out in (share(), share("--free-text", "--demographics", "--exact-times")):
        description = json.loads((out / "dataset_description.json").read_bytes())
        assert description["@context"] == "https://schema.org/"
        assert (description["@type"], description["name"]) == ("Dataset", NAME)
        assert description["description"]
        columns = set()
        tables = list((out / "data").iterdir())
        assert len(tables) == 2
        assert all(path.name in (out / "README.md").read_text("utf-8") for path in tables)
        for path in tables:
            pair = r"(study|description)-[a-zA-Z0-9]+"
            assert re.fullmatch(rf"{pair}(_{pair})*_data\.csv", path.name)
            with path.open(encoding="utf-8", newline="") as file:
                header, *rows = csv.reader(file)
            assert len(set(header)) == len(header)
            assert {len(row) for row in rows} == {len(header)}
            columns |= set(header)
        listed = [variable["name"] for variable in description["variableMeasured"]]
        assert sorted(listed) == sorted(columns)
        assert set(pd.read_csv(out / "codebook.csv")["column"]) == columns

        contents = files(out)
        sums = dict(
            line.split("  ")[::-1] for line in contents.pop("SHA256SUMS").decode().splitlines()
        )
        assert sums == {name: hashlib.sha256(data).hexdigest() for name, data in contents.items()}


def test_nothing_private_is_shared_unless_asked_and_ids_and_codes_never(share, people):
    probes = {"--free-text": "Zoë", "--demographics": "Tuvalu", "--exact-times": CLOCK_TIME}
    for option in (None, *probes):
        text = all_text(share(*filter(None, [option])))
        assert "secret" not in text.lower()
        assert people[3].code not in text
        assert [key for key, probe in probes.items() if re.search(probe, text)] == (
            [option] if option else []
        )
        if option == "--free-text":
            assert "'=I am Zoë, ID:[removed],\nand a friend of [removed]" in text


def test_a_purged_id_is_still_removed_from_free_text(share, study, open_app, database_url):
    with open_app(study, database_url=database_url).lab.write() as connection:
        connection.execute(update(identities).values(platform_id=None, visit_id=None))
    assert "ID:[removed],\nand a friend of [removed]" in all_text(share("--free-text"))


@pytest.mark.parametrize("rows", [0, 1])
@blank_figures()
def test_a_bundle_whose_participants_were_cut_still_gives_a_report(share, tmp_path, rows):
    (path,) = share().glob("data/*participants*")
    path.write_bytes(b"".join(path.read_bytes().splitlines(keepends=True)[: rows + 1]))
    assert run("report", path.parents[1], "--out", tmp_path / "report").exit_code == 0


def test_analyses_read_the_bundle_as_the_export(share, people, study, tmp_path):
    out = share()
    run("export", NAME, "--out", tmp_path / "trials.csv")
    exported = emeraldlab.load(tmp_path / "trials.csv")
    pd.testing.assert_frame_equal(emeraldlab.load(out), exported.drop(columns="time_utc"))

    data = open_data(out)
    assert set(data.trials["participant"]) == {people[0].code}
    assert data.left_out == {people[1].code: "excluded", people[2].code: "still playing"}
    assert data.participants["survey_mood"].dropna().tolist() == ["null", "null"]
    # A new column must be judged fit to publish before it joins this list.
    assert " ".join(data.participants.columns[data.participants.columns.get_loc("ending") :]) == (
        "ending phase trials_done score bonus currency device duration_s quiz_attempts flags "
        "data_deleted survey_mood"
    )

    original, again = load_study(study), load_study(out / "materials" / "version-1")
    for copy in (data.versions[1], again):
        assert (copy.conditions, copy.main.labels) == (original.conditions, original.main.labels)
        assert copy.settings.model_dump() == original.settings.model_dump()
        assert (copy.consent, copy.main.instructions) == (
            original.consent,
            original.main.instructions,
        )
        assert copy.main.debrief == "Merci. Your code is [removed]."


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_bots_are_shared_on_request_and_fit_reads_the_bundle(share, tmp_path):
    out = share("--source", "bot")
    assert set(emeraldlab.load(out)["source"]) == {"bot"}
    result = run("fit", out, "--model", "frl", "--jobs", 1, "--out", tmp_path / "fits")
    assert result.exit_code == 0, result.output
    assert len(pd.read_csv(tmp_path / "fits" / "fits.csv")) == 1


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_a_refusal_leaves_everything_as_it_was(people, tmp_path):
    out = tmp_path / "place" / "out"
    assert "--source bot" in run("share", NAME, "--out", out, "--source", "preview").output
    assert run("share", "other", "--out", out).exit_code == 1
    assert list(out.parent.iterdir()) == []
    out.mkdir()
    assert run("share", NAME, "--out", out).exit_code == 0
    before = files(out)
    assert "not empty" in run("share", NAME, "--out", out, "--free-text").output
    assert files(out) == before
