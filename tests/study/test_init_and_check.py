import re

import pytest
from click.testing import CliRunner

from emeraldlab.cli import main
from emeraldlab.recruiters.registry import RECRUITERS
from emeraldlab.study.loading.loader import load_study
from emeraldlab.study.loading.outline import PRESETS
from emeraldlab.study.schema.settings import StudySettings
from emeraldlab.study.summary import Summary


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture
def folder(tmp_path):
    assert run("init", "shift", tmp_path / "pilot").exit_code == 0
    return tmp_path / "pilot"


def append(folder, text):
    with (folder / "study.toml").open("a", encoding="utf-8") as file:
        file.write(text)


def edit(path, pattern, replacement):
    text, count = re.subn(pattern, replacement, path.read_text("utf-8"), flags=re.MULTILINE)
    assert count
    path.write_text(text, "utf-8")


@pytest.mark.parametrize("preset", PRESETS)
def test_a_new_folder_is_the_preset_even_with_every_shown_value_switched_on(
    tmp_path, preset, monkeypatch
):
    monkeypatch.setattr("emeraldlab.study.summary.MAX_SCHEDULES", 24)
    folder = tmp_path / preset
    assert run("init", preset, folder).exit_code == 0
    study = load_study(preset)
    assert load_study(folder) == study
    assert run("check", folder).output == run("check", preset).output

    kept_off = r"prolific\.|mturk\.|.*# an example"
    edit(folder / "study.toml", rf"^# (?!{kept_off})", "")
    assert load_study(folder).model_dump() == study.model_dump()


def test_every_setting_is_there_with_its_description(folder):
    text = (folder / "study.toml").read_text("utf-8")
    prose = " ".join(text.replace("## ", "").split())
    study = load_study(folder)
    task = next(iter(study.tasks.values()))
    tables = {"task": task, "pay": study.settings.pay, "flags": study.settings.flags}
    models = {f"{name}.": type(table) for name, table in tables.items()}
    models |= {f"{name}.": kind for name, kind in RECRUITERS.items()} | {"": StudySettings}
    for prefix, model in models.items():
        for key, field in model.model_fields.items():
            if prefix or key not in (*tables, "quiz", "survey"):
                assert re.search(rf"^(# )?{prefix}{key} = ", text, re.MULTILINE), key
                assert " ".join(field.description.split()) in prose


@pytest.mark.parametrize("recruiter", RECRUITERS)
def test_the_examples_are_valid_settings(folder, recruiter):
    edit(folder / "study.toml", rf"^# (?={recruiter}\.|participants)", "")
    append(folder, f'recruiter = "{recruiter}"')
    assert load_study(folder).settings.participants == 60


def test_keys_and_tables_can_be_appended(folder):
    append(folder, "participants = 12\nquiz = []\n[task]\ntrials = 20\n[pay]\nbase = 3\n")
    append(folder, '[conditions]\nshift = ["extra"]\n[[survey]]\nid = "a"\nprompt = "Why?"\n')
    study = load_study(folder)
    (task,) = study.tasks.values()
    assert (task.trials, task.shift_trial, task.shift) == (20, 10, "extra")
    assert (study.settings.participants, study.main.quiz) == (12, [])
    assert [question.id for question in study.settings.survey] == ["a"]


def test_edited_texts_labels_and_questions_count(folder):
    edit(folder / "questions.toml", "What is your aim", "Was ist Ihr Ziel")
    edit(folder / "labels.toml", "Choose a picture", "Wählen Sie")
    edit(folder / "debrief.md", "What this study is about", "Worum es geht")
    study = load_study(folder)
    assert study.main.quiz[0].prompt == "Was ist Ihr Ziel?"
    assert study.main.labels["theme"]["prompt"] == "Wählen Sie"
    assert "Worum es geht" in study.main.debrief


@pytest.mark.parametrize(("place", "name"), [("My pilot (2)", "My-pilot-2"), ("研究", "study")])
def test_the_name_comes_from_the_folder(tmp_path, place, name):
    run("init", "shift", tmp_path / "deep" / place)
    assert load_study(tmp_path / "deep" / place).name == name


def test_nothing_is_overwritten_or_half_written(tmp_path):
    (tmp_path / "consent.md").write_text("Approved.")
    result = run("init", "shift", tmp_path)
    assert result.exit_code == 1
    assert "already has consent.md" in result.output
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {
        "consent.md": "Approved."
    }


def test_an_unknown_preset_writes_nothing(tmp_path):
    result = run("init", "planets-lineer", tmp_path / "new")
    assert result.exit_code == 1
    assert "Did you mean 'planets-linear'" in result.output
    assert not (tmp_path / "new").exists()


@pytest.mark.parametrize(
    ("preset", "by_chance", "at_best"),
    [
        ("planets-binary", 0.50, 0.725),
        ("planets-binary-as-run", 0.50, 0.90),
        ("shift", 5 / 12, 0.75),
    ],
)
def test_expected_bonuses_follow_from_the_tasks_means(preset, by_chance, at_best):
    summary = Summary(load_study(preset))
    assert float(summary.bonus_by_chance) == pytest.approx(by_chance, abs=0.011)
    assert float(summary.bonus_at_best) == pytest.approx(at_best, abs=0.011)
    assert summary.hourly_base >= summary.hourly_minimum


def test_check_gives_departures_warnings_and_what_to_paste(folder):
    append(folder, 'participants = 7\nrecruiter = "prolific"\nquiz_attempts = 1\nquiz = []\n')
    append(folder, 'survey = []\ntask.trials = 200\nprolific.completion_code = "C0DE"\n')
    append(folder, 'pay = { base = 1.19, currency = "GBP", cap = 0.2 }')
    output = run("check", folder, "--url", "https://lab.example.org/bandit/").output
    for line in (
        "feedback=delayed shift=extra: 200 trials",
        "about 12 minutes",
        "trials is 200; the paper has 100.",
        "https://lab.example.org/bandit/s/pilot?PROLIFIC_PID={{%PROLIFIC_PID%}}&",
        ": C0DE",
        "5.95 GBP an hour, below Prolific's minimum of 6.00",
        "at least 1.20.",
        "cannot be split evenly",
        "already reach pay.cap",
        "still the template",
    ):
        assert line in output


@pytest.mark.parametrize(
    ("text", "arguments", "message"),
    [
        ("trails = 3", [], "trails: unknown key"),
        ('models = ["gone.py"]', [], "gone.py"),
        ("", ["--url", "lab.example.org"], "--url: expected an address"),
    ],
)
def test_check_fails_with_the_cause(folder, text, arguments, message):
    append(folder, text)
    result = run("check", folder, *arguments)
    assert result.exit_code == 1
    assert message in result.output


def test_each_example_that_init_writes_is_valid_once_its_comment_sign_is_removed(folder):
    written = (folder / "study.toml").read_text("utf-8")
    examples = re.findall(r"^# (.*)  # an example$", written, re.MULTILINE)
    assert any(example.startswith("follows") for example in examples)
    for example in examples:
        if not example.startswith("prolific."):  # These need the recruiter too.
            (folder / "study.toml").write_text(f"{written}{example}\n", "utf-8")
            load_study(str(folder))
