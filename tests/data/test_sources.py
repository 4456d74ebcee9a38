"""Who is analysed, which versions are pooled, and how an export is fetched."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import click
import pandas as pd
import pytest

import emeraldlab
from emeraldlab.cli.options import parameter_option
from emeraldlab.core.errors import UserError
from emeraldlab.data.sources.locations import token_for
from emeraldlab.data.sources.opening import open_data
from emeraldlab.study.loading.loader import build_study
from emeraldlab.tasks import registry
from emeraldlab.tasks.bandit.task import Bandit

PEOPLE = {"a": "finished", "b": "finished", "c": "withdrew", "d": "excluded", "e": "playing"}
TRIALS = pd.DataFrame({"participant": list(PEOPLE), "status": list(PEOPLE.values())}).assign(
    trial=1, s1=1, s2=1, s3=1, choice=1, reward=5, study_version=[1, 1, 2, 1, 1]
)
PARTICIPANTS = "participant,status,exclusion_reason\nd,excluded,a robot\nf,failed_quiz,\n"
EXPORT = "/lab/api/v1/studies/pilot/"


def versions(second):
    studies = [
        build_study({"name": "pilot", "preset": "planets-binary"} | changes)
        for changes in ({}, second)
    ]
    entries = [{"version": n, "study": s.model_dump(mode="json")} for n, s in enumerate(studies, 1)]
    return json.dumps({"name": "pilot", "versions": entries})


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.seen.append((self.path, self.headers["Authorization"]))
        body = self.server.files[self.path.split("?")[0].rsplit("/")[-1]].encode()
        refused = self.path.startswith(EXPORT) and self.headers["Authorization"] != "Bearer secret"
        self.send_response(401 if refused else 200)
        if self.server.missing_bytes is not None:
            self.send_header("Content-Length", str(len(body) + self.server.missing_bytes))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def site(monkeypatch):
    """A stand-in for the export routes that can misbehave."""
    monkeypatch.delenv("EMERALDLAB_API_TOKEN", raising=False)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.seen, server.missing_bytes = [], 0
        server.files = {
            "trials.csv": TRIALS.to_csv(index=False),
            "participants.csv": PARTICIPANTS,
            "study.json": versions({"pay": {"base": 9}}),
        }
        server.origin = f"http://127.0.0.1:{server.server_port}"
        server.url = f"{server.origin}{EXPORT}trials.csv"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def taken(data):
    return "".join(data.trials["participant"])


def test_finishers_are_taken_and_the_rest_named():
    data = open_data(TRIALS)
    assert (taken(data), len(data.all_trials)) == ("ab", 5)
    assert data.left_out == {"c": "withdrew", "d": "excluded", "e": "still playing"}


def test_include_widens_that_and_without_a_status_everyone_counts():
    assert taken(open_data(TRIALS, include=["Excluded, playing"])) == "abde"
    assert taken(open_data(TRIALS, include=["all"], pool_versions=True)) == "abcde"
    assert taken(open_data(TRIALS.drop(columns=["status", "study_version"]))) == "abcde"
    with pytest.raises(UserError, match="Did you mean 'withdrew'"):
        open_data(TRIALS, include=["withdrawn"])


def test_someone_who_missed_every_trial_is_left_out():
    assert open_data(TRIALS.assign(choice=[1, None, 1, 1, 1])).left_out["b"] == "made no choice"


def test_having_nobody_left_is_explained():
    with pytest.raises(UserError, match=r"5 still playing.*--include"):
        open_data(TRIALS.assign(status="playing"))


def test_a_bare_file_with_several_versions_is_not_pooled_silently():
    with pytest.raises(UserError, match=r"versions 1, 2.*--pool-versions"):
        open_data(TRIALS, include=["withdrew"])


def test_an_export_brings_its_participants_and_versions_with_the_same_query(site):
    data = open_data(f"{site.url}?source=bot", token="secret", include=["withdrew"])
    assert [path for path, _ in site.seen] == [f"{EXPORT}{name}?source=bot" for name in site.files]
    assert (taken(data), str(data.versions[2].settings.pay.base)) == ("abc", "9.00")
    assert data.left_out == {"d": "excluded: a robot", "e": "still playing", "f": "failed the quiz"}


def test_versions_whose_task_settings_differ_are_pooled_only_on_request(site):
    site.files["study.json"] = versions({"task": {"noise_sd": 1}})
    with pytest.raises(UserError, match=r"differ in noise_sd\. Give --pool-versions"):
        open_data(site.url, token="secret", include=["all"])
    assert taken(open_data(site.url, token="secret")) == "ab"
    assert (
        taken(open_data(site.url, token="secret", include=["all"], pool_versions=True)) == "abcde"
    )


def test_the_token_may_come_from_the_environment_but_goes_only_to_an_export(site, monkeypatch):
    with pytest.raises(UserError, match="needs the API token"):
        emeraldlab.load(site.url)
    with pytest.raises(UserError, match="refused the API token"):
        emeraldlab.load(site.url, token="wrong")
    monkeypatch.setenv("EMERALDLAB_API_TOKEN", "secret")
    assert len(emeraldlab.load(site.url)) == 5
    assert taken(open_data(f"{site.origin}/public/trials.csv")) == "ab"
    assert site.seen[-1] == ("/public/trials.csv", None)


def test_the_environments_token_is_for_this_computer_or_the_named_server(site, monkeypatch):
    monkeypatch.setenv("EMERALDLAB_API_TOKEN", "secret")
    assert token_for(f"https://lab.example.org{EXPORT}trials.csv") == ""
    monkeypatch.setenv("EMERALDLAB_SERVER", "Lab.example.org/")
    origins = ["https://lab.example.org", "http://lab.example.org", "https://lab.example.org.test"]
    assert [token_for(origin + EXPORT) for origin in origins] == ["secret", "", ""]
    with pytest.raises(UserError, match=r"needs the API token.*EMERALDLAB_SERVER"):
        emeraldlab.load(site.url)
    assert [token for _, token in site.seen] == [None]
    monkeypatch.setenv("EMERALDLAB_SERVER", site.origin)
    assert len(emeraldlab.load(site.url)) == 5


@pytest.mark.parametrize("missing_bytes", [40, None])
def test_a_download_that_may_be_cut_short_fails(site, missing_bytes):
    site.missing_bytes = missing_bytes
    with pytest.raises(UserError, match="cut short"):
        emeraldlab.load(site.url, token="secret")


def test_a_wrong_path_is_named(tmp_path):
    with pytest.raises(UserError, match="no file or folder"):
        emeraldlab.load(tmp_path / "gone.csv")
    with pytest.raises(UserError, match="Name a trials file"):
        emeraldlab.load(tmp_path)


def test_parameters_are_named_finite_numbers():
    command = click.command()(parameter_option(lambda params: params))

    def parse(*pairs):
        return command([f"--param={pair}" for pair in pairs], standalone_mode=False)

    assert parse("beta=0.5", " origin = -1e1") == {"beta": 0.5, "origin": -10}
    assert parse("rate[valence=win]=0.5") == {"rate[valence=win]": 0.5}
    for pairs in (["beta"], ["=1"], ["beta=0,5"], ["beta=nan"], ["beta=1", "beta=2"]):
        with pytest.raises(UserError, match="--param"):
            parse(*pairs)


def test_a_loaded_task_without_defaults_does_not_stop_other_files_being_read(monkeypatch):
    class Needy(Bandit):
        name = "needy"
        door: int

    monkeypatch.setitem(registry._loaded, "needy", Needy)
    trials = pd.DataFrame({"participant": "a", "choice": [1, 2], "reward": [0, 1]})
    assert open_data(trials).task.name == "bandit"
