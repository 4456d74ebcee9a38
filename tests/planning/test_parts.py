"""`power` and `recover` on one part of a session, with its rounds and paired tests."""

import pandas as pd
import pytest
from numpy.random import default_rng
from scipy import stats

from emeraldlab.models.registry import model_type
from emeraldlab.planning.population import populations
from emeraldlab.study.loading.loader import load_study
from tests.support.figures import blank_figures

BATTERY = """
name = "battery"
pay = { base = 1.00, cap = 50.00 }

[[part]]
name = "near"
preset = "two-arm"
rounds = 4
rate = 0
within.noise_sd = [1, 60]

[[part]]
name = "other"
preset = "probabilistic-reversal"
rate = 0.10
"""
QUICK = "--sizes 5,20 --agents 200 --studies 200"


@pytest.fixture
def battery(tmp_path):
    (tmp_path / "study.toml").write_text(BATTERY)
    return tmp_path


def test_a_study_of_several_parts_must_name_one(run, battery):
    for command in ("power", "recover"):
        assert "several parts: near, other. Name one with --part" in run(command, battery, status=1)


def test_power_has_a_paired_test_and_pays_for_the_whole_session(run, battery, out):
    printed = run("power", battery, f"--part near --measure best {QUICK}")
    curves = pd.read_csv(out / "power.csv").set_index(["test", "n"]).sort_index()
    assert curves.at[("within", 20), "name"] == "noise_sd 60 against 1"
    d, edge = pd.read_csv(out / "effects.csv")["d"].iloc[-1], stats.t.isf(0.025, 19)
    assert d < -0.3
    expected = stats.nct.cdf(-edge, 19, d * 20**0.5)
    assert curves.at[("within", 20), "power"] == pytest.approx(expected, abs=0.12)
    # 80 trials that pay 0.10 with a chance halfway between .5 and .7.
    assert curves.at[("within", 20), "bonus"] == pytest.approx(20 * 4.8, rel=0.03)
    assert "other parts count halfway" in printed


@blank_figures()
def test_random_agents_give_a_paired_test_its_false_positive_rate(run, battery, out):
    run("power", battery, "--part near --model random --sizes 20 --agents 600")
    power = pd.read_csv(out / "power.csv").set_index("test")["power"]
    assert power["within"] == pytest.approx(0.05, abs=0.03)


@blank_figures()
def test_an_assumption_may_hold_in_some_of_each_agents_games(run, study, out):
    scoped = "--param horizon=6:inverse_temperature=0.001 --param horizon=1:inverse_temperature=5"
    run("power", study("horizon", "rounds = 16"), f"--sizes 10 --agents 60 --studies 20 {scoped}")
    effects = pd.read_csv(out / "effects.csv").set_index("measure")
    # Guessers take the lower mean half the time, and firm choosers seldom.
    assert 0.3 < effects.at["random", "effect"] < 0.55


@blank_figures()
def test_recover_plays_every_round_of_the_part(run, battery, out):
    run("recover", battery, "--part near --model random --agents 2")
    found = pd.read_csv(out / "agents.csv")["log_likelihood"]
    assert found.tolist() == pytest.approx([-40 * 0.693147] * 2)


def test_agents_get_their_own_tasks_defaults():
    study = load_study("restless")
    (people,) = populations(
        study, [model_type("delta+softmax", load_study("two-arm").tasks["default"])]
    )
    assert people.draw(1, default_rng(0))[0]["reward_offset"] == 50


def test_power_finds_a_result_that_it_could_not_replace_before_it_simulates(run, out):
    (out / "power.csv").mkdir(parents=True)
    assert "cannot write" in run("power", "shift", "--agents 1", status=1)
