"""Table tasks and other labs' files: cues, offers, phases and times, with the fitted agents."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

import emeraldlab
from emeraldlab.data.sources.opening import open_data
from emeraldlab.report.datasets import arrange
from emeraldlab.report.models.agents import GUESSED, OWN, Replay
from emeraldlab.report.models.fits import attach
from emeraldlab.report.task_report import TaskReport
from emeraldlab.study.loading.loader import build_study, load_study
from tests.support.figures import blank_figures

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
MODEL = "delta+softmax"
GREEDY = {"inverse_temperature": 1e6, "learning_rate": 0.37, "reward_offset": 0, "reward_scale": 1}


def replay_of(trials, values, folder):
    emeraldlab.fit(trials, MODEL, params=values, jobs=1, cuts=None, out=folder)
    dataset = arrange(open_data(trials), "test")
    [fits] = attach([folder], [dataset])
    replay = Replay(fits, dataset.groups[0], TaskReport(), np.random.default_rng(0))
    return replay.kind, replay.trials(fits.table)


def lab_file(rng, people=2, length=60):
    """Two cues, pairs of three options, and a phase that shows nothing."""
    count = people * length
    rows = pd.DataFrame({"participant": np.repeat(list("abcd")[:people], length)})
    rows["trial"] = rows.groupby("participant").cumcount() + 1
    rows["cue"], rows["available"] = (
        rng.choice(["x", "y"], count),
        rng.choice(["1+2", "2+3"], count),
    )
    rows["phase"] = np.where(rows["trial"] <= length / 2, "learning", "test")
    rows["feedback"] = np.where(rows["phase"] == "test", "none", "counterfactual")
    # The cue turns the options' order round, and the test does so again, unseen.
    sign = np.where((rows["cue"] == "x") == (rows["phase"] == "learning"), 1, -1)
    for option in (1, 2, 3):
        rows[f"outcome{option}"] = np.where(
            rows["available"].str.contains(str(option)), sign * option, np.nan
        )
    return rows.assign(choice=2, reward=rows["outcome2"])


def test_agents_meet_each_trials_cue_offer_and_feedback(tmp_path):
    kind, agents = replay_of(lab_file(np.random.default_rng(0)), GREEDY, tmp_path)
    test = agents[agents["phase"] == "test"]
    low = test["available"].str[0].astype(int)
    assert kind == OWN and test["choice"].equals(low + (test["cue"] == "x"))


def test_a_split_parameter_changes_within_a_game(tmp_path):
    values = GREEDY | {"inverse_temperature[cue=y]": 1e-6}
    _, agents = replay_of(lab_file(np.random.default_rng(0)), values, tmp_path)
    test = agents[agents["phase"] == "test"]
    higher = (test["choice"] > test["available"].str[0].astype(int)).groupby(test["cue"]).mean()
    assert higher["x"] == 1 and higher["y"] == approx(0.5, abs=0.06)


def test_without_outcomes_an_option_pays_what_it_paid_with_that_cue(tmp_path):
    rows = pd.DataFrame({"participant": "a", "cue": list("xy") * 20, "choice": [1, 1, 2, 2] * 10})
    rows["reward"] = ((rows["cue"] == "x") == (rows["choice"] == 1)).astype(int)
    kind, agents = replay_of(rows, GREEDY, tmp_path)
    assert kind == GUESSED and "outcome1" not in agents
    assert (agents["reward"] == ((agents["cue"] == "x") == (agents["choice"] == 1))).all()


@blank_figures(but="split")
def test_another_labs_file_is_split_by_the_column_that_describes_its_cues(report):
    rng = np.random.default_rng(1)
    rows = pd.DataFrame({"participant": np.repeat(list("abcde"), 24), "cue": [1, 2, 3, 4] * 30})
    rows["valence"] = np.where(rows["cue"] > 2, "win", "lose")
    rows["choice"], rows["reward"] = rng.integers(1, 3, 120), rng.random(120) + (rows["cue"] > 2)
    page = report(rows.assign(hand=rng.choice(["left", "right"], 120)))
    means = rows.groupby(["participant", "valence"])["reward"].mean().unstack()
    assert page.table("split-tests")["t"].tolist() == approx(
        [stats.ttest_rel(means["win"], means["lose"]).statistic]
    )
    assert page.table("split-curves")["x_high"].max() == 6


@blank_figures(but=("phases", "split", "options"))
def test_a_preset_with_a_criterion_gets_its_phases_pairs_and_agents(report, tmp_path):
    study = load_study("probabilistic-selection")
    trials = emeraldlab.simulate(study, MODEL, {"inverse_temperature": 10}, agents=4)
    emeraldlab.fit(trials, MODEL, jobs=1, cuts=None, out=tmp_path, study=study)
    page = report(trials, "--study", "probabilistic-selection", "--fits", tmp_path)
    assert "in each of up to 6 passes, until one has A on 65%" in page.text
    training = trials[trials["phase"] == "training"]
    best = training[training["available"] == "1+2"].groupby("participant")["best"].mean().mean()
    assert page.table("split-training-means", "available").at["A+B", "mean"] == approx(best)
    rates = page.table("options-test-means", "option")
    test = trials[
        (trials["phase"] == "test") & ((trials["offer1"] == "A") | (trials["offer2"] == "A"))
    ]
    assert rates.at["A", "mean"] == approx((test["choice_name"] == "A").mean())
    assert rates.at["A", "fitted_agents"] > 0.7 > 0.3 > rates.at["B", "fitted_agents"]
    assert page.table("split-test-kind-curves")["x_high"].max() == 6


@blank_figures(but="response-times")
def test_response_times_have_their_quantiles_for_people_and_fitted_agents(report, tmp_path):
    study = build_study({"name": "a", "preset": "two-arm", "rounds": 10})
    trials = emeraldlab.simulate(study, "delta+ddm", agents=3)
    emeraldlab.fit(trials, "delta+ddm", jobs=1, cuts=None, out=tmp_path)
    table = report(trials, "--fits", tmp_path).table("response-times", "line", "player")
    medians = trials[trials["best"] == 1].groupby("participant")["rt_ms"].median() / 1000
    people, agents = (table.loc["Best choices", who]["mean"] for who in ("Observed", "delta+ddm"))
    assert people.iloc[2] == approx(medians.mean())
    assert agents.tolist() == approx(people.tolist(), rel=0.12)


@blank_figures(but=("stay", "fitted"))
def test_fitted_planners_show_the_interaction_on_the_stay_plot(report, tmp_path):
    model, values = "two-step+softmax+sticky", {"model_based": 1, "inverse_temperature": 10}
    trials = emeraldlab.simulate("two-step", model, values, agents=6).query("practice == 0")
    emeraldlab.fit(trials, model, jobs=1, cuts=None, out=tmp_path, params=values)
    page = report(trials, "--fits", tmp_path)
    interaction = page.table("stay-effects-means", "measure").loc["Reward × transition"]
    assert 0.2 < interaction["ci_low"] < interaction["fitted_agents"] < interaction["ci_high"]
    assert page.table("stay-rates-means")["fitted_agents"].notna().all()
