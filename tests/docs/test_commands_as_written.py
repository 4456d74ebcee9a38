"""Whatever command a page, message or doc names runs as it stands.

Each page's commands run in their order, in a folder of their own. Placeholders and addresses are
filled in, and options that make long work short are added. test_tutorial.py runs the tutorial's.
"""

import re
import shlex
import shutil
import threading
from contextlib import contextmanager
from itertools import count, groupby
from math import log

import pandas as pd
import pytest
from click.testing import CliRunner
from werkzeug.serving import make_server

from emeraldlab.cli import main, serve
from emeraldlab.tasks import registry
from tests.agents.conftest import stand_in  # noqa: F401
from tests.support.client import write_study
from tests.support.figures import blank_figures
from tests.support.named_commands import ROOT, named_commands
from tests.support.needs import free_port
from tests.support.paying import Desk
from tests.support.prolific import running_prolific
from tests.support.server import CREDENTIALS

STUDY = """
    participants = 10
    recruiter = "prolific"
    prolific.completion_code = "DONE1"
    pay = { base = 2, rate = 0.001 }
    task.trials = 24
    conditions.feedback = ["immediate", "counterfactual"]
"""
SHORT = {
    "simulate": "--agents 2",
    "bots": "--number 1",
    "recover": "--agents 2",
    "power": "--agents 15 --studies 10 --sizes 3",
    "replicate": "--agents 10",
    "fit": "--cuts none",
    "--hierarchical": "--model delta+softmax --max-draws 20",
}
PLACEHOLDERS = {
    **dict.fromkeys(("STUDY", "FOLDER", "NAME", "VALUE", "TARGET"), "pilot"),
    **{"DATA": "people.csv", "PRESET": "shift", "M": "wibl", "WHICH": "token", "COMMAND": "fit"},
    **{"BACKUP": "kept.sqlite3", "FILE": "file.csv", "T": "A title", "D": "A game", "N": "5"},
}


def run(words, **env):
    return CliRunner().invoke(main, words, env=env, input="y\n", catch_exceptions=False)


def filled(text, values):
    """What stands in brackets is optional, and `…` stands for a subcommand."""
    text = re.sub(r"\[.*?\]|\.\.\.| [|&>].*", "", text).replace("…", "--help")
    # The lab's study is on Prolific already.
    text = text.replace("prolific draft", "prolific draft --again")
    text = text.replace("http://127.0.0.1:8000", values["SERVER"])
    text = text.replace("http://127.0.0.1:8080/v1", values["ENDPOINT"])
    text = text.replace("credentials VALUE", "credentials WHICH")
    text = text.replace("--endpoint URL", "--endpoint ENDPOINT").replace("fit VALUE", "fit EXPORT")
    words = [values.get(word, word) for word in shlex.split(text, comments=True)[1:]]
    addresses = [word for word in words if "://" in word and words[0] != "check"]
    assert all(each.startswith("http://127.0.0.1:") for each in addresses), text
    if words[0] == "recover" and words[1] in ("pilot", "shift") and "--model" not in words:
        words += ["--model", "delta+softmax"]
    kind = "--hierarchical" if {"--hierarchical", "--retest"} & set(words) else words[0]
    return words + SHORT.get(kind, "").split() * ("--help" not in words)


@contextmanager
def listening(app):
    server = make_server("127.0.0.1", 0, app, threaded=True)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    try:
        yield f"http://127.0.0.1:{server.server_port}"
    finally:
        server.shutdown()


@pytest.fixture
def values(open_app, sqlite_url, tmp_path, monkeypatch, request):
    """A lab in mid-study, whose files are in `desk`."""
    (folder := tmp_path / "desk").mkdir()
    monkeypatch.chdir(folder)
    monkeypatch.setenv("DATABASE_URL", sqlite_url)
    # All of `serve` runs but the listening, which every test with a real server covers.
    monkeypatch.setattr(serve, "run", lambda app, *_: None)
    (endpoint := request.getfixturevalue("stand_in")).logprobs = dict.fromkeys("ABC", log(1 / 3))

    reversal = shutil.copytree(ROOT / "examples" / "reversal", folder / "examples" / "reversal")
    shutil.copytree(reversal / "texts", folder / "texts")
    shutil.copy(reversal / "task.js", folder)
    shutil.copy(ROOT / "examples" / "choices.csv", folder / "examples")
    for text in (folder / "texts").glob("*.md"):
        text.write_text("Choose a door.")
    manual = (ROOT / "docs" / "adaptive-tasks.md").read_text("utf-8")
    (folder / "task.py").write_text(re.search(r"```python\n(.*?)```", manual, re.DOTALL)[1])
    (folder / "pairs").mkdir()
    manual = (ROOT / "docs" / "tasks" / "table.md").read_text("utf-8")
    for name, text in re.findall(r"^`(\S+)`:\n\n```\w+\n(.*?)```", manual, re.DOTALL | re.M):
        (folder / "pairs" / name).write_text(text)
    (folder / "theirs.csv").write_text("subject,choice,reward\n" + "1,left,1\n1,right,0\n" * 9)

    with running_prolific(monkeypatch) as prolific:
        desk = Desk(open_app(write_study(folder, top=STUDY), "shift"), prolific)
        for copy in ("studies/pilot", "mine"):
            shutil.copytree(folder / "pilot", folder / copy)
        people = [desk.finisher(choice=1) for _ in range(4)]
        (folder / "file.csv").write_text(f"Participant id,Age\n{people[0].pid},34\n")
        run(["export", "pilot", "--out", "people.csv"])
        trials = pd.read_csv("people.csv")
        trials["anxiety_score"] = trials.groupby("participant").ngroup()
        for name, rows in {"people": trials, "first": trials, "second": trials[24:]}.items():
            rows.to_csv(f"{name}.csv", index=False)
        run(["backup", "--out", "kept.sqlite3"])
        with listening(desk.http.app) as url:
            yield PLACEHOLDERS | {
                "SERVER": url,
                "URL": f"{url}/s/shift",
                "EXPORT": f"{url}/api/v1/studies/pilot/trials.csv",
                "ENDPOINT": endpoint.url,
                "PROLIFIC_STUDY": desk.listing,
            }


@blank_figures()
def test_every_named_command_runs(values, tmp_path, monkeypatch):
    named = [each for each in dict.fromkeys(named_commands()) if each[0] != "tutorial.md"]
    assert ("login.html", "emeraldlab credentials password") in named and len(named) > 50
    done, failures, numbers = set(), [], count()
    for page, commands in groupby(named, lambda each: each[0]):
        texts = [text for _, text in commands]
        made = [text.split()[-1] for text in texts if text.startswith("emeraldlab init")]
        folder = tmp_path / str(next(numbers))
        shutil.copytree(tmp_path / "desk", folder, ignore=shutil.ignore_patterns(*made))
        monkeypatch.chdir(folder)
        monkeypatch.setattr(registry, "_loaded", {})
        for text in texts:
            # Placeholders of different names may be filled in alike.
            if (command := tuple(filled(text, values))) in done:
                continue
            words = filled(text, values | {"DIR": f"out-{next(numbers)}"})
            env = {"PORT": str(free_port())}
            if words[0] in ("serve", "restore"):
                env["DATABASE_URL"] = f"sqlite:///{tmp_path}/{next(numbers)}.sqlite3"
            if words[0] == "credentials":
                env |= dict.fromkeys(CREDENTIALS)
            # So few draws cannot converge, which is status 3.
            if (result := run(words, **env)).exit_code != 3 * ("--max-draws" in words):
                failures.append(f"{page}: {text}: {result.output[-400:]}")
            # No later command needs what these leave.
            if " DIR" in text or not re.search("--out|init", text):
                done.add(command)
    assert not failures, "\n".join(failures)
