"""Awkward data and models end in a sound fit or a plain warning."""

import re

import numpy as np
import pandas as pd
import pytest

from emeraldlab import Model, Parameter, Prediction, UserError
from emeraldlab.fitting.hierarchy.verdicts import verdict
from tests.support import groups

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
MODEL = "delta+softmax"


def alike(people):
    return groups.played(groups.bandit(25), MODEL, np.tile([0, 0.5], (people, 1)), games=3)


def cautions(result):
    return dict(zip(result.cautions["kind"], result.cautions["text"], strict=True))


class Mirror(Model):
    """A released kind of model, in which `lean` and −`lean` are the same."""

    name, task = "mirror", "bandit"
    parameters = (Parameter("lean", "Its square is the liking for option 1.", 0, (-1, 1)),)

    def predict(self, trial, observation):
        first = 0.5 + 0.5 * self.values["lean"] ** 2
        return Prediction([first, 1 - first])

    def learn(self, trial, observation, choice, feedback):
        pass


class Stubborn(Mirror):
    name = "stubborn"

    def predict(self, trial, observation):
        return Prediction([1, 0])


def leaning(people, trials):
    choices = np.tile([1, 1, 1, 2], people * trials // 4)
    return pd.DataFrame(
        {"participant": np.arange(people).repeat(trials), "choice": choices, "reward": 1}
    )


@pytest.mark.parametrize("people", [1, 3])
def test_few_people_leave_the_group_uncertain(people):
    result = groups.fit_quietly(alike(people), MODEL)
    assert result.group["converged"].all()
    assert f"only {people} participant" in cautions(result)["few_people"]
    assert (result.group["sigma_sd"] > 0.15).all()
    assert (result.fits["learning_rate_high"] - result.fits["learning_rate_low"] > 0.25).all()


def test_identical_people_give_a_small_sigma_and_are_not_told_apart():
    result = groups.fit_quietly(alike(20), MODEL)
    assert result.group["converged"].all() and result.group["sigma"][1] < 0.06
    assert "inverse_temperature" in cautions(result)["people_alike"]


def test_someone_who_always_chooses_alike_is_named():
    trials = alike(8)
    trials.loc[trials["participant"] == "p0003", "choice"] = 2
    trials = trials[["participant", "game", "trial", "choice", "reward"]]
    result = groups.fit_quietly(trials, f"{MODEL}+sticky", max_draws=500)
    assert "p0003" in cautions(result)["always_alike"]
    assert result.fits["stickiness"].idxmax() == 3 and result.fits["log_evidence"].notna().all()


def test_a_parameter_without_effect_keeps_its_prior_and_is_named():
    # With rewards of 0 nothing is ever learnt.
    result = groups.fit_quietly(leaning(8, 20).assign(reward=0), f"{MODEL}+sticky")
    assert "learning_rate and inverse_temperature" in cautions(result)["not_identified"]
    assert "leave some estimates open" in verdict(result.group, result.cautions)
    assert list(result.group["mu_sd"][:2]) == pytest.approx([1, 1], abs=0.1)


def test_two_modes_are_never_averaged_in_silence():
    result = groups.fit_quietly(leaning(3, 24), Mirror, priors={"sigma": 0.1}, max_draws=100)
    assert re.search(r"lean -?0.\d+ or -?0.\d+, with 5\d% of", cautions(result)["two_answers"])
    # At the mean of the two modes it would only be guessing.
    assert result.fits["log_evidence"].min() > 24 * np.log(0.5) + 2


def test_a_model_that_rules_a_choice_out_is_left_out_and_the_others_are_compared():
    result = groups.fit_quietly(leaning(2, 4), [Stubborn, "random"])
    assert list(result.comparison["model"]) == ["random"]
    assert "no chance at all" in cautions(result)["impossible"]
    with pytest.raises(UserError, match="No model could be fitted"):
        groups.fit_quietly(leaning(2, 4), Stubborn)
