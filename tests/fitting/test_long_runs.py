"""Workers, a cluster, Ctrl-C, and users' own models on each of them."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from distributed import LocalCluster

import emeraldlab
from emeraldlab import UserError
from emeraldlab.agents import parallel
from emeraldlab.agents.model_lookup import one_model, several_models
from emeraldlab.core import progress
from emeraldlab.fitting import run as fitting
from emeraldlab.fitting.maximum_likelihood import run as separately
from emeraldlab.fitting.resuming import UNFINISHED
from emeraldlab.tasks.shift.task import Shift
from tests.support.needs import free_port, wait_until

EXAMPLE = Path(__file__).parents[2] / "examples" / "reversal"
STICKY = """
from emeraldlab import Model, Parameter, Prediction

class Sticky(Model):
    name, task, last = "sticky", "shift", None
    parameters = (Parameter("stay", "Chance of the last choice.", 0.5, (0, 1)),)

    def predict(self, trial, observation):
        stay = self.values["stay"] if self.last else 1 / 3
        return Prediction([stay if n == self.last else (1 - stay) / 2 for n in (1, 2, 3)])

    def learn(self, trial, observation, choice, feedback):
        self.last = choice
"""


@pytest.fixture
def sticky(tmp_path):
    (tmp_path / "sticky.py").write_text(STICKY)
    return tmp_path / "sticky.py"


@pytest.fixture(scope="module")
def trials():
    return emeraldlab.simulate(Shift(trials=30), "frl", agents=3)


@pytest.fixture(scope="module")
def scheduler():
    settings = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, threads_per_worker=1, **settings) as cluster:
        yield cluster.scheduler_address


def assert_same(first, second):
    for table in fitting.TABLES:
        pd.testing.assert_frame_equal(
            getattr(first, table), getattr(second, table), check_exact=True
        )


def test_results_are_the_same_on_one_core_on_two_and_on_a_cluster(
    trials, sticky, scheduler, monkeypatch
):
    monkeypatch.setattr(parallel, "QUEUED_ON_CLUSTER", 2)
    alone = emeraldlab.fit(trials, ["wrl", sticky], seed=7, jobs=1)
    assert_same(alone, emeraldlab.fit(trials, ["wrl", sticky], seed=7, jobs=2))
    assert_same(alone, emeraldlab.fit(trials, ["wrl", sticky], seed=7, scheduler=scheduler))

    repeats = trials.groupby("participant")["choice"].agg(lambda own: (own.diff() == 0).sum() / 29)
    assert alone.fits["stay"].dropna().tolist() == pytest.approx(repeats.tolist(), abs=2e-3)


def test_workers_load_the_task_and_model_that_a_study_names(tmp_path, scheduler):
    study = shutil.copytree(EXAMPLE, tmp_path / "reversal")
    trials = emeraldlab.simulate(study, "rescorla-wagner", agents=2)
    alone = emeraldlab.fit(trials, study=study, cuts=None, jobs=1)
    assert alone.comparison["model"].tolist() == ["rescorla-wagner"]
    assert_same(alone, emeraldlab.fit(trials, study=study, cuts=None, jobs=2))
    assert_same(alone, emeraldlab.fit(trials, study=study, cuts=None, scheduler=scheduler))


def test_an_absent_cluster_is_named(trials, monkeypatch):
    monkeypatch.setattr(parallel, "CONNECT_SECONDS", 0.3)
    with pytest.raises(UserError, match="No Dask scheduler answered"):
        emeraldlab.fit(trials, "frl", scheduler=f"tcp://127.0.0.1:{free_port()}")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("(1 - stay) / 2", "stay", "expected 3 probabilities that sum to 1"),
        ('values["stay"]', 'values["stya"]', r"sticky.py, line 9: KeyError: 'stya'"),
        ('"sticky"', '"frl"', "belongs to a built-in model"),
        ('"stay"', '"bic"', "'bic' is taken"),
        ("(0, 1)),)", "(0, 1)))", "a tuple of Parameter"),
        ("(0, 1)", "(1, 0)", "expected 1 to be below 0"),
    ],
)
def test_a_fault_in_a_users_model_is_named_even_from_a_worker(trials, sticky, old, new, message):
    sticky.write_text(STICKY.replace(old, new))
    with pytest.raises(UserError, match=message):
        emeraldlab.fit(trials, sticky, jobs=2 if "stya" in new else 1)


def test_a_file_may_hold_several_models(sticky):
    sticky.write_text(f"{STICKY}\nclass Other(Sticky):\n    name = 'other'\n")
    assert [model.name for model in several_models(sticky, "shift")] == ["sticky", "other"]
    assert one_model(f"{sticky}:other", "shift").name == "other"
    with pytest.raises(UserError, match="Pick one"):
        one_model(sticky, "shift")


@pytest.fixture
def fits_made(monkeypatch):
    """Counts fits, and stops the first run as Ctrl-C would after two of them."""
    made, estimate = [], separately.estimate

    def counted(job):
        made.append(job)
        if len(made) == 3:
            raise KeyboardInterrupt
        return estimate(job)

    monkeypatch.setattr(separately, "estimate", counted)
    return made


@pytest.mark.parametrize(
    ("change", "refitted"),
    [
        *[("nothing", 1), ("a choice", 2), ("the feedback", 3), ("the code", 3)],
        *[("seed", 3), ("cuts", 3), ("bounds", 3), ("params", 3)],
    ],
)
def test_a_run_resumes_only_from_fits_of_the_same_data_and_settings(
    trials, sticky, tmp_path, fits_made, change, refitted
):
    out, settings, trials = tmp_path / "fits", {"jobs": 1, "cuts": [9]}, trials.copy()
    with pytest.raises(KeyboardInterrupt):
        emeraldlab.fit(trials, sticky, out=out, **settings)
    assert [file.name for file in out.iterdir()] == [UNFINISHED]
    with (out / UNFINISHED).open("a") as file:
        file.write('\n["cut off", [-3')

    others = {"seed": 1, "cuts": [8], "bounds": {"stay": (0, 0.9)}, "params": {"stay": 0.4}}
    if change in others:
        settings[change] = others[change]
    elif change == "a choice":
        trials.loc[0, "choice"] = trials.loc[0, "choice"] % 3 + 1
    elif change == "the feedback":
        trials["feedback"] = "delayed"
    elif change == "the code":
        sticky.write_text(STICKY.replace("= choice", "= choice % 3 + 1"))
    resumed = emeraldlab.fit(trials, sticky, out=out, **settings)
    assert len(fits_made) - 3 == refitted
    assert_same(resumed, emeraldlab.fit(trials, sticky, **settings))
    assert not (out / UNFINISHED).exists()


def test_ctrl_c_stops_the_workers_quietly_and_the_same_command_resumes(trials, sticky, tmp_path):
    # The last person's fit waits in its worker for a file, so the run cannot end before the signal.
    held = "trial == 30 and multiprocessing.parent_process() and not os.path.exists('go')"
    waiting = f"while {held}: time.sleep(0.05)\n        self.last ="
    sticky.write_text("import multiprocessing, os, time\n" + STICKY.replace("self.last =", waiting))
    last = trials["participant"] == trials["participant"].max()
    trials[last | (trials["trial"] < 30)].to_csv(tmp_path / "trials.csv", index=False)
    arguments = "-m emeraldlab fit trials.csv --model sticky.py --jobs 2 --out fits"
    command, saved = [sys.executable, *arguments.split()], tmp_path / "fits" / UNFINISHED
    options = {"cwd": tmp_path, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(
        command,
        start_new_session=True,
        # A test run in the background would otherwise pass on that it ignores Ctrl-C.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        **options,
    ) as process:
        try:
            wait_until(lambda: saved.exists() and saved.read_text().count("\n") == 2, 300)
        finally:
            os.killpg(process.pid, signal.SIGINT)
        errors = process.communicate(timeout=120)[1]
    assert process.returncode == 130
    *progress, blank, stopped = errors.splitlines()
    assert all(line.startswith("progress") for line in progress), errors
    assert (blank, "resumes" in stopped) == ("", True)

    (tmp_path / "go").touch()
    again = subprocess.run(command, check=True, **options)
    assert again.stderr.splitlines() == ["progress 2/3 Fitting", "progress 3/3 Fitting"]


@pytest.mark.parametrize(
    ("settings", "doing"), [({}, "Fitting"), ({"hierarchical": True}, "Sampling delta+softmax")]
)
def test_a_log_shows_compiling_and_then_the_time_left(settings, doing, monkeypatch, capsys):
    monkeypatch.setattr(progress, "SECONDS_BETWEEN_LINES", 0)
    people = emeraldlab.simulate("two-arm", "delta+softmax", agents=5)
    emeraldlab.fit(people, "delta+softmax", jobs=1, progress=True, **settings)
    lines = capsys.readouterr().err.splitlines()
    assert lines[0] == "progress 0/1 Compiling or loading the models" and any(
        f"{doing}, about" in each for each in lines
    )
    done, total = lines[-1].split()[1].split("/")
    assert done == total
