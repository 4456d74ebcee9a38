"""Background analyses of a user's own task, whose file lets a test hold them up or break them."""

import csv
import io
import json
import shutil
import sys
import zipfile
from pathlib import Path

import psutil
import pytest
from sqlalchemy import func, select

from emeraldlab.lab.records import job_records
from emeraldlab.store.tables import job_files, jobs
from tests.support.admin import Researcher, page_of, visible_text
from tests.support.client import Participant
from tests.support.jobs import fork_jobs
from tests.support.needs import wait_until
from tests.support.sessions import Sitter, write_session

ROOT = Path(__file__).parents[3]
ANALYSIS = "/admin/studies/pilot/analysis"
# The other tests here do the same work on SQLite.
ON_POSTGRESQL = pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)
FORKED = pytest.mark.usefixtures("forked_jobs")
STUDY = """
name = "pilot"
models = ["model.py"]
quiz = []
survey = []
[task]
type = "task.py"
trials = 12
"""
GATE = """
import json, os, sys, time
import emeraldlab

if sys.argv[1:2] == ["report"]:
    from emeraldlab.report import figures

    # No test here looks at a figure, so they are saved blank.
    figures.Figure.draw = figures.ConstrainedLayoutEngine.execute = lambda *_: None
    figures.FORMATS, here = ("svg",), Path(__file__).parent
    facts = {"pid": os.getpid(), "package": emeraldlab.__file__, "arguments": sys.argv}
    (here / "draft").write_text(json.dumps(facts))
    (here / "draft").replace(here / "started")
    print("progress 3/7", file=sys.stderr, flush=True)
    deadline = time.monotonic() + 300
    while (here / "hold").exists() and time.monotonic() < deadline:
        time.sleep(0.05)
    if (here / "break").exists():
        sys.exit("Error: The doors are <stuck>.")
"""


@pytest.fixture
def study(tmp_path):
    folder = Path(shutil.copytree(ROOT / "examples" / "reversal", tmp_path / "pilot"))
    (folder / "study.toml").write_text(STUDY)
    with (folder / "task.py").open("a") as file:
        file.write(GATE)
    yield folder
    (folder / "hold").unlink(missing_ok=True)


@pytest.fixture
def forked_jobs(monkeypatch):
    """For tests of what a job computes. Those of its processes have them started anew."""
    fork_jobs(monkeypatch)


def wait_for(admin, words):
    def shown():
        text = admin.read(ANALYSIS)
        assert words in text or " running " in text, text
        return words in text and text

    return wait_until(shown, seconds=600, what=words)


def start_held(admin, study, **form):
    """Starts a report, and gives its command's process and facts once that waits at the gate."""
    (study / "hold").touch()
    (study / "started").unlink(missing_ok=True)
    assert admin.post(ANALYSIS, **form).status_code == 200
    wait_until((study / "started").exists, seconds=600, what="the command")
    facts = json.loads((study / "started").read_text())
    return psutil.Process(facts["pid"]), facts


def count_files(lab):
    with lab.read() as connection:
        return connection.scalar(select(func.count()).select_from(job_files))


@ON_POSTGRESQL
@FORKED
def test_fits_and_report_reach_every_server_and_go_with_an_erasure(open_app, study, database_url):
    admin = Researcher(open_app(study, database_url=database_url))
    assert "No person has made a choice" in admin.post(ANALYSIS).text
    people = [Participant(admin.http, "pilot", f"p{n}").play() for n in range(3)]
    admin.post(ANALYSIS, fit="yes")
    wait_for(admin, "Report and fits done")

    elsewhere = Researcher(open_app("shift", database_url=database_url))
    report = elsewhere.get(f"{ANALYSIS}/1/files/report/index.html")
    assert "rescorla-wagner" in report.text
    assert report.headers["Content-Security-Policy"].startswith("sandbox allow-downloads;")
    archive = zipfile.ZipFile(io.BytesIO(elsewhere.get(f"{ANALYSIS}/1/files/results.zip").content))
    assert archive.read("report/index.html") == report.content
    assert all(person.code.encode() in archive.read("fits/fits.csv") for person in people)
    assert elsewhere.get("/admin/studies/shift/analysis/1/files/results.zip").status_code == 404
    assert elsewhere.get(f"{ANALYSIS}/1/files/report/other.html").status_code == 404

    def erase(person):
        return visible_text(admin.post(f"{page_of(person)}/erasure", confirm="yes"))

    assert "0 stored analyses" in erase(Participant(admin.http, "pilot", "came later"))
    assert "1 stored analysis" in erase(people[0])
    assert count_files(admin.http.lab) == 0
    assert "have since been deleted" in admin.read(ANALYSIS)
    assert elsewhere.get(f"{ANALYSIS}/1/files/report/index.html").status_code == 404


@FORKED
def test_a_hierarchical_fit_takes_effects_as_typed(open_app, study):
    admin = Researcher(open_app(study))
    Participant(admin.http, "pilot", "p").play()
    assert "such as learning_rate=condition" in admin.post(ANALYSIS, effects="--out x").text
    admin.post(ANALYSIS, effects="learning_rate = mood,")
    text = wait_for(admin, "Report and hierarchical fits failed")
    assert "with learning_rate=mood" in text and "no column 'mood'" in text


@ON_POSTGRESQL
def test_a_job_shows_progress_lets_trials_pass_and_can_be_cancelled(open_app, study, database_url):
    admin = Researcher(open_app(study, database_url=database_url))
    Participant(admin.http, "pilot", "bot", source="bot").play(5)
    command, facts = start_held(admin, study, source="bot", everyone="yes", pool_versions="yes")
    scratch = Path(command.cwd())
    assert command.nice() == min(psutil.Process().nice() + 10, 19)
    assert "--include all --pool-versions" in " ".join(facts["arguments"])
    wait_for(admin, "Writing the report: 3 of 7")
    Participant(admin.http, "pilot", "meanwhile").play()
    assert "An analysis of pilot is running" in admin.post(ANALYSIS).text

    assert "Report cancelled" in visible_text(admin.post(f"{ANALYSIS}/1/cancellation"))
    wait_until(lambda: not command.is_running() and not scratch.exists())


def test_a_failure_shows_its_message(open_app, study):
    admin = Researcher(open_app(study))
    Participant(admin.http, "pilot", "someone").play()
    (study / "break").touch()
    admin.post(ANALYSIS)
    assert "UTC The doors are <stuck>." in wait_for(admin, "Report failed")


def test_a_job_outlives_a_server_that_knows_the_package_only_through_wsgi(serve, study, tmp_path):
    shutil.copy(ROOT / "wsgi.py", tmp_path)
    shutil.copy(ROOT / "gunicorn.conf.py", tmp_path)
    (tmp_path / "app").symlink_to(ROOT / "app")
    server = serve(
        workers=1,
        env={"EMERALDLAB_STUDIES": str(study)},
        command=["sh", "-c", 'exec "$0" -m gunicorn -b 127.0.0.1:$PORT wsgi:app', sys.executable],
    )
    admin = Researcher(server.http)
    Participant(server.http, "pilot", "someone").play()
    _, facts = start_held(admin, study)
    assert Path(facts["package"]).is_relative_to(tmp_path / "app")
    server.restart()
    (study / "hold").unlink()
    wait_for(admin, "Report done")
    assert admin.get(f"{ANALYSIS}/1/files/report/index.html").status_code == 200
    assert "Report deleted" in visible_text(admin.post(f"{ANALYSIS}/1/deletion"))
    assert admin.get(f"{ANALYSIS}/1/files/report/index.html").status_code == 404


def test_a_job_that_died_with_its_machine_is_reported_and_blocks_no_other(serve, open_app, study):
    server = serve(study, workers=1)
    Participant(server.http, "pilot", "someone").play()
    command, _ = start_held(Researcher(server.http), study)
    scratch, runner = Path(command.cwd()), command.parent()
    server.kill()
    for process in (runner, command):
        process.kill()

    admin = Researcher(open_app(study))
    with admin.http.lab.write() as connection:
        connection.execute(
            jobs.update().values(alive_at=jobs.c.alive_at - job_records.SILENCE_SECONDS)
        )
    assert "Report interrupted" in admin.read(ANALYSIS)
    assert scratch.exists()
    assert "2. Report running" in visible_text(admin.post(ANALYSIS))
    assert not scratch.exists()
    admin.post(f"{ANALYSIS}/2/cancellation")


@FORKED
def test_an_analysis_takes_every_part_or_the_one_chosen(open_app, study):
    task = 'task = { type = "task.py", trials = 12 }\nquiz = []\n'
    parts = "".join(f'[[part]]\nname = "{name}"\n{task}' for name in ("first", "second"))
    (study / "study.toml").write_text(
        f'name = "pilot"\nmodels = ["model.py"]\nsurvey = []\n{parts}'
    )
    admin = Researcher(open_app(study))
    for n in range(2):
        Participant(admin.http, "pilot", f"person {n}").play()
    admin.post(ANALYSIS, fit="yes")
    wait_for(admin, "Report and fits done")
    archive = zipfile.ZipFile(io.BytesIO(admin.get(f"{ANALYSIS}/1/files/results.zip").content))
    assert {"fits/first/fits.csv", "fits/second/fits.csv"} <= set(archive.namelist())

    _, facts = start_held(admin, study, part="second")
    assert "--part second" in " ".join(facts["arguments"])
    assert "Report of second cancelled" in visible_text(admin.post(f"{ANALYSIS}/2/cancellation"))


@FORKED
def test_every_part_is_checked_before_any_is_fitted(open_app, tmp_path):
    part = '[[part]]\nname = "{}"\npreset = "{}"\nrounds = 1\ntask.trials = 12\nquiz = []\n'
    parts = part.format("first", "two-step") + part.format("second", "two-arm")
    conditions = '[conditions]\n"first.common_chance" = [0.7, 0.8]\n'
    text = f'name = "pilot"\nsurvey = []\n{conditions}{parts}'
    admin = Researcher(open_app(write_session(tmp_path, text, {})))
    for n in range(6):
        Sitter(admin.http, "pilot", f"person {n}").until(phase="done")
    admin.post(ANALYSIS, effects="model_based=condition")
    text = wait_for(admin, "Report and hierarchical fits failed")
    assert "Nothing was fitted. In the part second:" in text and "--" not in text


@FORKED
def test_a_retest_needs_both_studies_and_goes_with_a_deletion_in_the_first(open_app, study):
    first = Path(shutil.copytree(study, study.with_name("before")))
    (first / "study.toml").write_text(STUDY.replace("pilot", "before"))
    (study / "study.toml").write_text(f'{STUDY}[follows]\nstudy = "before"')
    admin = Researcher(open_app(first, study))
    people = [Participant(admin.http, "before", f"person {n}").play() for n in range(6)]
    for n in range(5):
        Participant(admin.http, "pilot", f"person {n}").play()
    jo = admin.colleague("Jo", studies=["pilot"])
    assert "together with before" in admin.read(ANALYSIS)
    assert "together with before" not in jo.read(ANALYSIS)
    assert jo.post(ANALYSIS, retest="yes").status_code == 404

    admin.post(ANALYSIS, retest="yes")
    wait_for(admin, "Report and hierarchical fits done")
    effects = f"{ANALYSIS}/1/files/fits/group_effects.csv"
    rows = list(csv.DictReader(admin.get(effects).text.splitlines()))
    assert rows and all(row["column"] == "visit" and row["correlation"] for row in rows)
    assert jo.get(effects).status_code == 404
    people[5].post("withdrawal", delete_data=True)
    assert admin.get(effects).status_code == 404 and count_files(admin.http.lab) == 0
