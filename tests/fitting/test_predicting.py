"""What models learn from, and values worked out by hand."""

from math import exp

import numpy as np
import pandas as pd
import pytest

import emeraldlab
from emeraldlab import UserError
from emeraldlab.data.sources.opening import open_data
from emeraldlab.tasks.planets.task import Planets
from emeraldlab.tasks.shift.task import Shift
from tests.support.models import PAPER_MODELS, bandit_file

NEEDED = r"^(participant|trial|s\d|option\d_.*|choice|reward|feedback|delay|outcome\d)$"


def played(name, **settings):
    planets = PAPER_MODELS[name].task == "planets"
    task = Planets(context="continuous", **settings) if planets else Shift(**settings)
    return emeraldlab.simulate(task, name, agents=1, seed=3).filter(regex=NEEDED)


def beliefs(trials, name, **params):
    return emeraldlab.predict(trials, name, params).filter(regex=r"^(mean|variance|p)\d$")


@pytest.mark.parametrize("name", PAPER_MODELS)
def test_hidden_rewards_within_a_delayed_block_change_no_prediction(name):
    trials = played(name, trials=25, feedback="delayed", delay=5)
    moved = trials.assign(reward=trials["reward"] + np.tile([3, -1, 0, -4, 2], 5), outcome1=-7)
    unchanged = beliefs(moved, name)
    pd.testing.assert_frame_equal(beliefs(trials, name), unchanged, check_exact=True)

    trials.loc[0, "reward"] += 1
    changed = (beliefs(trials, name) - unchanged).abs().max(axis="columns") > 0
    assert not changed[:5].any()
    assert changed[5:].any()


@pytest.mark.parametrize("name", ["kalman+ucb", "gp-rbf+poi", "drl", "wibl"])
def test_forgone_outcomes_count_only_where_they_were_shown(name):
    for feedback, matters in (("immediate", False), ("counterfactual", True)):
        trials = played(name, trials=12, feedback=feedback)
        other = trials.assign(outcome1=trials["outcome1"] + (trials["choice"] != 1))
        assert beliefs(trials, name).equals(beliefs(other, name)) != matters


@pytest.mark.parametrize("feedback", ["immediate", "delayed"])
@pytest.mark.parametrize("name", ["kalman+ucb", "gp-linear+exi", "wrl", "wibl"])
def test_each_game_starts_afresh_however_its_trials_are_numbered(name, feedback):
    one = played(name, trials=13, feedback=feedback, delay=4)
    expected = pd.concat([beliefs(one, name)] * 2, ignore_index=True)
    for offset in (0, 13):
        both = pd.concat([one.assign(game=1), one.assign(game=2, trial=one["trial"] + offset)])
        pd.testing.assert_frame_equal(beliefs(both, name), expected)


def planet_trials(choices, rewards, **more):
    cells = {"participant": "a", "trial": range(1, len(choices) + 1), "s1": 1, "s2": 1, "s3": 1}
    return pd.DataFrame(cells | {"choice": choices, "reward": rewards} | more)


def test_a_missed_trial_is_not_scored_or_learnt_but_time_passes():
    trials = planet_trials([1, None, 2], [60, None, 50])
    params = {"noise_variance": 1010, "innovation_variance": 10}
    found = emeraldlab.predict(trials, "kalman+ucb", params)
    assert found["trial"].tolist() == [1, 3]
    assert found.loc[1, ["mean1", "variance1", "variance2"]].tolist() == [5, 505 + 20, 1030]
    pd.testing.assert_frame_equal(found, emeraldlab.predict(trials.dropna(), "kalman+ucb", params))


def test_a_block_whose_last_trial_was_missed_still_teaches_its_mean():
    trials = planet_trials([1, 2, None, 3], [90, 70, None, 0], feedback="delayed", delay=3)
    found = beliefs(trials, "mean-tracker+ucb", noise_variance=1000)
    assert found.filter(like="mean").to_numpy().tolist() == [[0] * 4, [0] * 4, [15, 15, 0, 0]]


def test_dropping_a_games_missed_first_trial_moves_no_delayed_block():
    one = planet_trials([None, 1, 1, 1, 1], [None, 60, 70, 99, 50], feedback="delayed", delay=3)
    both = pd.concat([one.assign(game=1), one.assign(game=2)])
    pd.testing.assert_frame_equal(beliefs(both.dropna(), "kalman+ucb"), beliefs(both, "kalman+ucb"))


def test_whoever_is_left_out_is_named():
    trials = planet_trials([1], [50], status="finished")
    with pytest.warns(UserWarning, match=r"Left out b \(withdrew\)"):
        beliefs(
            pd.concat([trials, trials.assign(participant="b", status="withdrew")]), "kalman+ucb"
        )


def shift_trials(choices, rewards, **more):
    """Options 1 to 3 are always (a, x), (b, y) and (c, z), but for the last trial's colours."""
    trials = pd.DataFrame({"choice": choices, "reward": rewards} | more)
    for number, (shape, colour, last) in enumerate(zip("abc", "xyz", "yxz", strict=True), 1):
        trials[f"option{number}_shape"] = shape
        trials[f"option{number}_colour"] = [colour] * (len(trials) - 1) + [last]
    return trials.assign(participant="a", trial=trials.index + 1)


@pytest.mark.parametrize(
    ("name", "second", "third"),
    [
        ("frl", 0.5 + 0.5, 0.75),
        ("frl-shared", 0.5 + 0.5, 0.5),
        ("wrl", 0.5 + 0.5, 0.75),
    ],
)
def test_reinforcement_learners_by_hand(name, second, third):
    params = {"learning_rate": 0.5, "retention": 0.5}
    means = beliefs(shift_trials([1, 1, 2, 1], [1, 1, 0, 0]), name, **params)["mean1"]
    # Shape a ends at `third`, is halved while unchosen, and then stands beside colour y at 0.
    assert means.tolist() == pytest.approx([0, second, 2 * third, third / 2])


def test_weights_follow_rewards_and_attention_follows_errors():
    params = {"learning_rate": 0.5, "attention_rate": 0.25}
    trials = shift_trials([1, 1, 1], [0.6, 0, 0])
    assert beliefs(trials, "wrl", **params)["mean1"][1] == pytest.approx(2 * 0.9 * 0.3)

    # After a reward of 1, shape a with the fresh colour y pays 1: errors 0.5 and 1.
    trials = pd.concat([shift_trials([1, 1], [1, 1]), shift_trials([1], [0]).assign(trial=3)])
    shape, colour = -0.25 * 0.75 - 0.25 * 0.25, -0.25 * 0.75 - 0.25
    weight = 2 * exp(4 * shape) / (exp(4 * shape) + exp(4 * colour))
    found = beliefs(trials, "drl", attention_gain=4, **params)["mean1"][2]
    assert found == pytest.approx(weight * 0.75 + (2 - weight) * 0.5)


def test_counterfactual_feedback_teaches_every_option_without_decay():
    outcomes = {"outcome1": 1, "outcome2": 0.5, "outcome3": 0}
    trials = shift_trials([1, 1, 1], [1, 1, 1], feedback="counterfactual", **outcomes)
    found = beliefs(trials, "frl", learning_rate=0.5, retention=0)
    assert found.loc[1, ["mean1", "mean2", "mean3"]].tolist() == [1, 0.5, 0]


def test_the_prior_instance_is_as_old_as_the_trial_and_matches_every_option():
    trials = shift_trials([1, None, 1, 1], [1, None, 1, 1])
    found = beliefs(trials, "ibl", prior_utility=0, blend_temperature=1, decay=1)
    assert found.loc[0, ["mean1", "mean2"]].tolist() == [0, 0]
    assert found["mean1"][1] == pytest.approx((1 / 2) / (1 / 2 + 1 / 3))
    assert found["mean2"][1] == pytest.approx((exp(-2) / 2) / (exp(-2) / 2 + 1 / 3))
    assert found["variance1"].isna().all()


def test_conditions_with_different_dimensions_share_a_file():
    parts = [played("drl", trials=9, dimensions=own) for own in (["shape"], ["colour", "texture"])]
    parts[1]["participant"] = "z"
    expected = pd.concat([beliefs(part, "drl") for part in parts], ignore_index=True)
    pd.testing.assert_frame_equal(beliefs(pd.concat(parts), "drl"), expected)


@pytest.mark.parametrize(
    ("model", "params", "message"),
    [
        ("gp-rbf+ubc", {}, r"There is no rule or add-on 'ubc'. Did you mean 'ucb'"),
        ("wibl", {}, "wibl cannot play the task 'planets', which would have to offer features"),
        ("kalman+ucb", {"temprature": 1}, "Did you mean 'temperature'"),
        ("kalman+pmu", {"temperature": 1}, "has no parameter 'temperature'"),
        ("kalman+ucb", {"temperature": 0}, "temperature: expected 1e-09 to"),
        ("kalman+ucb", {"beta": float("nan")}, "expected a finite number"),
        ("kalman+ucb", {"beta": "1"}, "expected a finite number"),
        ("missing.py", {}, "There is no file"),
    ],
)
def test_mistakes_are_named(model, params, message):
    with pytest.raises(UserError, match=message):
        emeraldlab.predict(open_data(planet_trials([1], [50])), model, params)


def test_a_likelihood_refuses_activation_noise():
    with pytest.raises(UserError, match="noise must be 0"):
        beliefs(shift_trials([1], [1]), "ibl", noise=0.25)


def test_a_held_out_game_is_predicted_by_a_fit_to_the_others():
    table, name = bandit_file(games=4, trials=30), "delta+softmax+sticky"
    fixed = {"reward_offset": 0}
    held_out = emeraldlab.fit(table, name, params=fixed, jobs=1).predictions
    assert len(held_out) == len(table.query("forced == 0").dropna())
    for game in (1, 3, 4):
        others = emeraldlab.fit(
            table[table["game"] != game], name, params=fixed, cuts=None
        ).fits.iloc[0]
        params = fixed | dict(others[others["fitted"].split()])
        found = emeraldlab.predict(table[table["game"] == game], name, params)["log_likelihood"]
        np.testing.assert_allclose(
            held_out[held_out["game"] == game]["log_likelihood"], found, atol=0.01
        )
    with pytest.raises(UserError, match="more than one game"):
        emeraldlab.fit(table[table["game"] == 1], name, cuts="games")
